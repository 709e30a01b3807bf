"""The array operations that the hand-written peers need, in NumPy, PyTorch and JAX."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

# An array of whichever library is in use.
Array: TypeAlias = Any
State = Sequence[Array]
Step = Callable[[State, Array], State]
Run = Callable[[State], State]

EPSILON = 1e-4


class Unsupported(Exception):
    """The peer has no way to run this workload."""


class Numpy:
    def __init__(self) -> None:
        self.xp: Any = np
        self.rng = np.random.default_rng(0)

    def array(self, x: Array, dtype: type = np.float32) -> Array:
        return np.array(x, dtype)

    def narrow(self, x: Array) -> Array:
        """Converts to the type that products use, so that it can be done once for many."""
        return x

    def dot(self, a: Array, b: Array) -> Array:
        return a @ b

    def sigmoid(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * x)

    def softplus(self, x: Array) -> Array:
        return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))

    def log_normaliser(self, field: Array) -> Array:
        """Of independent bits along the last axis."""
        return self.softplus(field).sum(-1)

    def log_sum_exp(self, x: Array) -> Array:
        """Over the last axis, which is kept."""
        top = self.xp.amax(x, -1)[..., None]
        return top + self.xp.log(self.xp.exp(x - top).sum(-1))[..., None]

    def softmax(self, x: Array) -> Array:
        return self.xp.exp(x - self.log_sum_exp(x))

    def uniform(self, like: Array) -> Array:
        return self.rng.random(like.shape, np.float32)

    def normal(self, like: Array) -> Array:
        return self.rng.standard_normal(like.shape, np.float32)

    def less(self, a: Array, b: Array) -> Array:
        return (a < b).astype(np.float32)

    def draw(self, p: Array) -> Array:
        return self.less(self.uniform(p), p)

    def nonzero(self, x: Array, most: int) -> Array:
        """Indices for `take` and `add_rows`."""
        return np.flatnonzero(x > 0)

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x.take(indices, axis)

    def add_rows(self, x: Array, indices: Array, rows: Array) -> Array:
        x[indices] += rows
        return x

    def adam(self, state: State, gradient: Array, count: Array, rate: Array, l2: float) -> State:
        """One step up `gradient`, in place if it can be, for (values, means, squares)."""
        x, mean, square = state
        root = (1 - 0.999**count) ** 0.5
        gradient -= l2 * x
        mean *= 0.9
        mean += 0.1 * gradient
        gradient *= gradient
        gradient *= 0.001
        square *= 0.999
        square += gradient
        x += mean / (self.xp.sqrt(square) + EPSILON * root) * (rate * root / (1 - 0.9**count))
        return x, mean, square

    def repeat(self, count: int, body: Step, state: State) -> State:
        for i in range(count):
            state = body(state, i)
        return state

    def calls(self, step: Step, batches: Sequence[Array]) -> Run:
        """A pass in which each batch is a call of its own."""

        def run(state: State) -> State:
            for batch in batches:
                state = step(state, batch)
            return state

        return run

    def epoch(self, step: Step, state: State, batches: Sequence[Array]) -> Run:
        """A pass over the batches, compiled as a whole where the library can."""
        return self.calls(step, batches)


class Torch(Numpy):
    def __init__(self, device: str, bf16: bool, graph: bool) -> None:
        import torch

        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = True
        self.xp, self.device, self.bf16, self.graph = torch, device, bf16, graph

    def array(self, x: Array, dtype: type = np.float32) -> Array:
        return self.xp.tensor(np.array(x, dtype), device=self.device)

    def narrow(self, x: Array) -> Array:
        return x.bfloat16() if self.bf16 else x

    def dot(self, a: Array, b: Array) -> Array:
        return (self.narrow(a) @ self.narrow(b)).float()

    def sigmoid(self, x: Array) -> Array:
        return self.xp.sigmoid(x)

    def softplus(self, x: Array) -> Array:
        return self.xp.nn.functional.softplus(x)

    def log_normaliser(self, field: Array) -> Array:
        if self.device == "cuda":
            return super().log_normaliser(field)
        # Several times quicker than the built-in softplus.
        return field.clamp_min(0).sub_(field.abs().sigmoid_().log_()).sum(-1)

    def softmax(self, x: Array) -> Array:
        return x.softmax(-1)

    def uniform(self, like: Array) -> Array:
        return self.xp.rand_like(like)

    def normal(self, like: Array) -> Array:
        return self.xp.randn_like(like)

    def less(self, a: Array, b: Array) -> Array:
        return (a < b).float()

    def draw(self, p: Array) -> Array:
        return self.xp.bernoulli(p) if self.device == "cuda" else self.xp.rand_like(p).lt_(p)

    def nonzero(self, x: Array, most: int) -> Array:
        if self.graph:
            raise Unsupported
        return x.nonzero()[:, 0]

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x.index_select(axis, indices)

    def add_rows(self, x: Array, indices: Array, rows: Array) -> Array:
        return x.index_add_(0, indices, rows)

    def adam(self, state: State, gradient: Array, count: Array, rate: Array, l2: float) -> State:
        x, mean, square = state
        # The kernel of `torch.optim.Adam(fused=True)`.
        tensors = [x], [gradient], [mean], [square], (), [count]
        settings = {"beta1": 0.9, "beta2": 0.999, "eps": EPSILON, "amsgrad": False}
        self.xp._fused_adam_(*tensors, lr=rate, weight_decay=l2, maximize=True, **settings)
        return state

    def calls(self, step: Step, batches: Sequence[Array]) -> Run:
        return self.awaited(super().calls(step, batches))

    def epoch(self, step: Step, state: State, batches: Sequence[Array]) -> Run:
        if not self.graph:
            return self.calls(step, batches)
        eager = super().calls(step, batches)
        state = [x.clone() for x in eager(state)]
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            for old, new in zip(state, eager(state), strict=True):
                old.copy_(new)

        def replay(_: State) -> State:
            graph.replay()
            return state

        return self.awaited(replay)

    def awaited(self, run: Run) -> Run:
        def wait(state: State) -> State:
            state = run(state)
            self.xp.cuda.synchronize()
            return state

        return wait if self.device == "cuda" else run


class Jax(Numpy):
    def __init__(self) -> None:
        import jax

        self.jax, self.xp = jax, jax.numpy
        # The random key of the loop that is being traced.
        self.key: Array = None

    def array(self, x: Array, dtype: type = np.float32) -> Array:
        return self.xp.asarray(x, dtype)

    def sigmoid(self, x: Array) -> Array:
        return self.jax.nn.sigmoid(x)

    def softplus(self, x: Array) -> Array:
        return self.jax.nn.softplus(x)

    def split(self) -> Array:
        self.key, key = self.jax.random.split(self.key)
        return key

    def uniform(self, like: Array) -> Array:
        return self.jax.random.uniform(self.split(), like.shape)

    def normal(self, like: Array) -> Array:
        return self.jax.random.normal(self.split(), like.shape)

    def draw(self, p: Array) -> Array:
        return self.jax.random.bernoulli(self.split(), p).astype(np.float32)

    def nonzero(self, x: Array, most: int) -> Array:
        # Shapes are fixed, so it pads with an index that reads as 0 and is never written.
        return self.xp.flatnonzero(x, size=most, fill_value=len(x))

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return self.xp.take(x, indices, axis, mode="fill", fill_value=0)

    def add_rows(self, x: Array, indices: Array, rows: Array) -> Array:
        return x.at[indices].add(rows, mode="drop")

    def scan(self, body: Step, key: Array, state: State, items: Array) -> State:
        """Returns the next key, followed by the state."""

        def keyed(carry: State, item: Array) -> tuple[State, None]:
            self.key, *before = carry
            after = body(before, item)
            return (self.key, *after), None

        carry: State = self.jax.lax.scan(keyed, (key, *state), items)[0]
        return carry

    def repeat(self, count: int, body: Step, state: State) -> State:
        if count <= 1:
            return super().repeat(count, body, state)
        self.key, *state = self.scan(body, self.key, state, np.arange(count))
        return state

    def calls(self, step: Step, batches: Sequence[Array]) -> Run:
        compiled = self.jax.jit(step)
        return super().calls(lambda *given: self.jax.block_until_ready(compiled(*given)), batches)

    def epoch(self, step: Step, state: State, batches: Sequence[Array]) -> Run:
        stacked = self.jax.tree.map(lambda *parts: self.xp.asarray(np.stack(parts)), *batches)
        key = self.jax.random.key(0)
        scan = self.jax.jit(lambda *given: self.scan(step, *given))

        def run(state: State) -> State:
            nonlocal key
            key, *state = self.jax.block_until_ready(scan(key, tuple(state), stacked))
            return state

        return run
