"""What the hand-written peers share. In all of them `o` is a backend, and `x` the data."""

from typing import NamedTuple

import numpy as np

from backends import Array, Numpy, Run, State, Step
from inputs import Matrix
from workloads import Workload


class Job(NamedTuple):
    """One pass, the state that it carries over to the next, and the units of work in it."""

    run: Run
    state: State
    units: int


def layer(o: Numpy, inputs: int, outputs: int) -> State:
    weights = np.random.default_rng(1).normal(0, 0.01, (inputs, outputs))
    return o.array(weights), o.array(np.zeros(outputs))


def log_odds(o: Numpy, x: Matrix) -> Array:
    mean = x.mean(0).clip(1e-3, 1 - 1e-3)
    return o.array(np.log(mean / (1 - mean)))


def batches(o: Numpy, spec: Workload, x: Array, dtype: type = np.float32) -> list[Array]:
    return [o.array(x[i : i + spec.batch], dtype) for i in range(0, spec.rows, spec.batch)]


def one_epoch(o: Numpy, spec: Workload, x: Matrix, step: Step, state: State) -> Job:
    return Job(o.epoch(step, state, batches(o, spec, x)), state, spec.rows)


def up(o: Numpy, w: Array, c: Array, v: Array) -> Array:
    return o.sigmoid(o.dot(v, w) + c)


def learn(o: Numpy, w: Array, b: Array, inputs: Array, error: Array) -> State:
    w += o.dot(inputs.T, error)
    return w, b + error.sum(0)


def delta_rule(o: Numpy, rate: float, w: Array, b: Array, inputs: Array, outputs: Array) -> State:
    return learn(o, w, b, inputs, (outputs - up(o, w, b, inputs)) * rate)
