"""Hand-written RBMs and deep belief nets."""

import numpy as np

from backends import Array, Numpy, State, Step
from inputs import SYMBOLS, Matrix
from layers import Job, batches, delta_rule, layer, log_odds, one_epoch, up
from workloads import Workload


def start(o: Numpy, spec: Workload, x: Matrix) -> State:
    """Weights, visible and hidden biases, and the chains' hidden probabilities."""
    w, c = layer(o, x.shape[1], spec.hidden)
    return w, log_odds(o, x), c, up(o, w, c, o.array(x[: spec.batch]))


def sweeps(o: Numpy, k: int, w: Array, b: Array, c: Array, v: Array, p: Array) -> State:
    """k Gibbs sweeps from hidden probabilities p. Returns the last visible states and their p."""

    def sweep(state: State, _: int) -> State:
        v = o.draw(up(o, w.T, b, o.draw(state[1])))
        return v, up(o, w, c, v)

    return o.repeat(k, sweep, (v, p))


def phases(o: Numpy, spec: Workload, rbm: State, v0: Array) -> State:
    """Visible states and hidden probabilities, for the data and then for the model."""
    w, b, c, chains = rbm
    w = o.narrow(w)
    p0 = up(o, w, c, v0)
    return v0, p0, *sweeps(o, spec.k, w, b, c, v0, chains if spec.job.endswith("pcd") else p0)


def boltzmann_rule(o: Numpy, spec: Workload, rbm: State, both: State) -> State:
    (w, b, c, _), (v0, p0, v, p), r = rbm, both, spec.rate / spec.batch
    w += o.dot(v0.T, r * p0) - o.dot(v.T, r * p)
    return w, b + r * (v0 - v).sum(0), c + r * (p0 - p).sum(0), p


def contrast(o: Numpy, spec: Workload) -> Step:
    return lambda rbm, v0: boltzmann_rule(o, spec, rbm, phases(o, spec, rbm, v0))


def plain(o: Numpy, spec: Workload, x: Matrix) -> Job:
    if spec.most_active:
        return sparse_cd1(o, spec, x)
    return one_epoch(o, spec, x, contrast(o, spec), start(o, spec, x))


def compact(o: Numpy, spec: Workload, v: Array) -> State:
    """The numbers of the columns that are on in any row, and those columns."""
    active = o.nonzero(v.sum(0), spec.most_active)
    return active, o.take(v, active, 1)


def sparse_cd1(o: Numpy, spec: Workload, x: Matrix) -> Job:
    r = spec.rate / spec.batch

    def step(rbm: State, data: State) -> State:
        (w, b, c), (active0, v0) = rbm, data
        p0 = up(o, o.take(w, active0), c, v0)
        active, v = compact(o, spec, o.draw(up(o, w.T, b, o.draw(p0))))
        p = up(o, o.take(w, active), c, v)
        w = o.add_rows(o.add_rows(w, active0, o.dot(v0.T, r * p0)), active, o.dot(v.T, -r * p))
        b = o.add_rows(o.add_rows(b, active0, r * v0.sum(0)), active, -r * v.sum(0))
        return w, b, c + r * (p0 - p).sum(0)

    state, data = start(o, spec, x)[:3], [compact(o, spec, v) for v in batches(o, spec, x)]
    return Job(o.epoch(step, state, data), state, spec.rows)


def default(o: Numpy, spec: Workload, x: Matrix) -> Job:
    """Centred Adam at a falling rate, with decay, shuffled rows and a check for divergence."""
    updates, r = spec.rows // spec.batch, 1 / spec.batch

    def step(state: State, chosen: Array) -> State:
        data, count, chains, mu, nu, *learnt = state
        ws, bs, cs = learnt[:3], learnt[3:6], learnt[6:]
        v0, p0, v, p = phases(o, spec, (ws[0], bs[0], cs[0], chains), o.take(data, chosen))
        mu, nu = mu + 0.01 * (v0.mean(0) - mu), nu + 0.01 * (p0.mean(0) - nu)
        gradient = o.dot((v0 - mu).T, r * (p0 - nu))
        gradient -= o.dot((v - mu).T, r * (p - nu))
        rate, count = spec.rate * (1 - count % updates / updates), count + 1
        # The biases move by minus the weights' step times the offsets.
        b, c = bs[0] + ws[0] @ nu, cs[0] + mu @ ws[0]
        w, *memory = o.adam(ws, gradient, count, rate, 4 / spec.rows)
        visible = o.adam((b - w @ nu, *bs[1:]), (v0 - v).mean(0), count, rate, 0)
        hidden = o.adam((c - mu @ w, *cs[1:]), (p0 - p).mean(0), count, rate, 0)
        return data, count, p, mu, nu, w, *memory, *visible, *hidden

    *parameters, chains = start(o, spec, x)
    state = [o.array(x[: spec.rows]), o.array(0), chains, o.array(x.mean(0)), chains.mean(0)]
    for values in parameters:
        state += [values, o.xp.zeros_like(values), o.xp.zeros_like(values)]
    order = np.random.default_rng(1).permutation(spec.rows)
    epoch = o.epoch(step, state, batches(o, spec, order, np.int32))

    def run(state: State) -> State:
        state = epoch(state)
        if not abs(state[5]).max() < 1e6:
            raise FloatingPointError("training diverged")
        return state

    return Job(run, state, spec.rows)


def gaussian(o: Numpy, spec: Workload, x: Matrix) -> Job:
    r = spec.rate / spec.batch

    def step(state: State, v0: Array) -> State:
        w, b, c, log_variance = state
        narrow, precision = o.narrow(w), o.xp.exp(-log_variance)
        u0 = v0 * precision
        p0 = up(o, narrow, c, u0)
        v = o.dot(o.draw(p0), narrow.T) + b + o.normal(v0) * precision**-0.5
        u = v * precision
        p = up(o, narrow, c, u)
        change = o.dot(u0.T, r * p0) - o.dot(u.T, r * p)
        # The weights' own gradient gives their part in the variances', which saves two products.
        spread = r * (u0 * (0.5 * v0 - b) - u * (0.5 * v - b)).sum(0) - (w * change).sum(1)
        w += change
        return w, b + r * (u0 - u).sum(0), c + r * (p0 - p).sum(0), log_variance + spread

    (w, c), zeros = layer(o, x.shape[1], spec.hidden), np.zeros(x.shape[1])
    return one_epoch(o, spec, x, step, (w, o.array(zeros), c, o.array(zeros)))


def softmax(o: Numpy, spec: Workload, x: Matrix) -> Job:
    # Products are the quickest way to running sums, and to differences, along so short an axis.
    n = len(SYMBOLS)
    sums, differences = o.array(np.tri(n).T), o.array(np.eye(n) - np.eye(n, k=1))

    def step(rbm: State, v0: Array) -> State:
        w, b, c = o.narrow(rbm[0]), rbm[1], rbm[2]
        p0 = up(o, w, c, v0)
        running = o.xp.exp(o.dot(o.draw(p0), w.T) + b).reshape(-1, n) @ sums
        total = running[:, -1:]
        v = (o.less(o.uniform(total) * total, running) @ differences).reshape(v0.shape)
        return boltzmann_rule(o, spec, rbm, (v0, p0, v, up(o, w, c, v)))

    return one_epoch(o, spec, x, step, start(o, spec, x))


def tempering(o: Numpy, spec: Workload, x: Matrix) -> Job:
    rows, base = np.arange(spec.k * spec.batch), log_odds(o, x)
    rung = rows // spec.batch
    beta, own = o.array(1 - (rung[:, None] / (spec.k - 1)) ** 2), o.array(rows, np.int32)
    rounds = []
    for parity in range(2):
        other = rows + np.where((rung + parity) % 2, -spec.batch, spec.batch)
        other = np.where((other >= 0) & (other < len(rows)), other, rows)
        rounds.append((o.array(other, np.int32), o.array(np.minimum(rows, other), np.int32)))

    def step(state: State, v0: Array) -> State:
        *rbm, v = state
        w, b, c = o.narrow(rbm[0]), rbm[1], rbm[2]
        for partner, leader in rounds:
            field, offered = o.dot(v, w) + c, beta[partner]
            gain = o.log_normaliser(offered * field) - o.log_normaliser(beta * field)
            gain += (offered - beta)[:, 0] * (v @ (b - base))
            swap = o.draw(o.xp.exp((gain + gain[partner]).clip(max=0)))[leader]
            h = o.draw(o.sigmoid(beta * o.take(field, o.xp.where(swap > 0, partner, own))))
            v = o.draw(o.sigmoid(beta * (o.dot(h, w.T) + (b - base)) + base))
        cold = v[: spec.batch]
        return *boltzmann_rule(o, spec, rbm, (v0, up(o, w, c, v0), cold, up(o, w, c, cold))), v

    return one_epoch(o, spec, x, step, (*start(o, spec, x), o.array(x[: len(rows)])))


def upper(o: Numpy, spec: Workload) -> State:
    """As `start`, for an RBM over a hidden layer."""
    return start(o, spec, np.full((spec.batch, spec.hidden), 0.5, np.float32))


def greedy(o: Numpy, spec: Workload, x: Matrix) -> Job:
    train = contrast(o, spec)

    def step(state: State, v: Array) -> State:
        w, c, *rbm = state
        return w, c, *train(rbm, o.draw(up(o, w, c, v)))

    def stacked(lower: State, top: State) -> State:
        return o.narrow(lower[0]), lower[2], *top

    first, top = plain(o, spec, x), upper(o, spec)
    second = one_epoch(o, spec, x, step, stacked(first.state, top))

    def run(state: State) -> State:
        lower = first.run(state[0])
        return lower, second.run(stacked(lower, state[1]))[2:]

    return Job(run, (first.state, top), spec.rows)


def up_down(o: Numpy, spec: Workload, x: Matrix) -> Job:
    rate = spec.rate / spec.batch

    def step(state: State, v: Array) -> State:
        r, a, g, b, *top = state
        h = o.draw(up(o, r, a, v))
        both = phases(o, spec, top, h)
        dream = o.draw(up(o, g, b, both[2]))
        sleep, wake = delta_rule(o, rate, r, a, dream, both[2]), delta_rule(o, rate, g, b, h, v)
        return *sleep, *wake, *boltzmann_rule(o, spec, top, both)

    generative = layer(o, spec.hidden, 784)[0], log_odds(o, x)
    return one_epoch(o, spec, x, step, (*layer(o, 784, spec.hidden), *generative, *upper(o, spec)))


def gibbs(o: Numpy, spec: Workload, x: Matrix) -> Job:
    w, b, c, chains = start(o, spec, x)
    w, state = o.narrow(w), (o.array(x[: spec.batch]), chains)
    run = o.epoch(lambda state, _: sweeps(o, spec.k, w, b, c, *state), state, state[:1])
    return Job(run, state, spec.batch * spec.k)


def ais(o: Numpy, spec: Workload, x: Matrix) -> Job:
    w, b, c, _ = start(o, spec, x)
    w, state = o.narrow(w), (o.array(x[: spec.batch]), o.array(np.zeros(spec.batch)))

    def anneal(state: State, i: int) -> State:
        field, old, new = o.dot(state[0], w) + c, i / spec.k, (i + 1) / spec.k
        gain = o.log_normaliser(new * field) - o.log_normaliser(old * field)
        h = o.draw(o.sigmoid(new * field))
        return o.draw(o.sigmoid(new * o.dot(h, w.T) + b)), state[1] + gain

    run = o.epoch(lambda state, _: o.repeat(spec.k, anneal, state), state, state[:1])
    return Job(run, state, spec.batch * spec.k)


def exact_log_z(o: Numpy, spec: Workload, x: Matrix) -> Job:
    """A batch is every state of the low bits, so their fields are made once and then shifted."""
    w, b, c, _ = start(o, spec, x)
    states = np.arange(2**spec.hidden)[:, None] >> np.arange(spec.hidden) & 1
    low = o.array(states[: spec.batch])
    fields, own = low @ w.T + b, low @ c

    def step(total: State, high: Array) -> State:
        log_weights = o.log_normaliser(fields + w @ high) + own + high @ c
        return [o.xp.logaddexp(total[0], o.log_sum_exp(log_weights))]

    state = [o.array([-np.inf])]
    epoch = o.epoch(step, state, [o.array(high) for high in states[:: spec.batch]])
    return Job(lambda _: epoch(state), state, len(states))


def transform(o: Numpy, spec: Workload, x: Matrix) -> Job:
    w, _, c, p = start(o, spec, x)
    w = o.narrow(w)
    return one_epoch(o, spec, x, lambda _, v: [up(o, w, c, v)], [p])


def encode_one(o: Numpy, spec: Workload, x: Matrix) -> Job:
    w, _, c, p = start(o, spec, x)
    w = o.narrow(w)

    def sparse(_: State, v: Array) -> State:
        return [o.sigmoid(o.take(w, o.nonzero(v[0], spec.most_active)).sum(0)[None] + c)]

    step: Step = sparse if spec.most_active else lambda _, v: [up(o, w, c, v)]
    return Job(o.calls(step, batches(o, spec, x)), [p], spec.rows)


def classify(o: Numpy, spec: Workload, x: Matrix) -> Job:
    (w, c), (by_label, _) = layer(o, 784, spec.hidden), layer(o, 10, spec.hidden)
    w, by_label, own = o.narrow(w), by_label + c, o.array(np.zeros(10))

    # The results are summed so that no compiler can drop a batch.
    def step(total: State, v: Array) -> State:
        return [total[0] + o.softmax(o.log_normaliser(o.dot(v, w)[:, None] + by_label) + own)]

    return one_epoch(o, spec, x, step, [o.array(np.zeros((spec.batch, 10)))])
