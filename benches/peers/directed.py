"""Hand-written sigmoid belief nets and multilayer perceptrons."""

from itertools import pairwise

import numpy as np

from backends import Array, Numpy, State
from inputs import Matrix, labels
from layers import Job, batches, delta_rule, layer, learn, log_odds, one_epoch, up
from workloads import Workload

# The share of a row's weight that its dropped particles may have, as in the crate.
NEGLIGIBLE = 0.005


def start(o: Numpy, spec: Workload, x: Matrix) -> State:
    """Two recognisers, two generative layers, and the top's biases."""
    n = spec.hidden
    recognisers = *layer(o, 784, n), *layer(o, n, n)
    return *recognisers, layer(o, n, 784)[0], log_odds(o, x), *layer(o, n, n), o.array(np.zeros(n))


def sleep(o: Numpy, rate: float, net: State, like: Array) -> State:
    r1, a1, r2, a2, g1, b1, g2, b2, top = net
    d2 = o.draw(o.sigmoid(top) + 0 * like)
    d1 = o.draw(up(o, g2, b2, d2))
    d0 = o.draw(up(o, g1, b1, d1))
    return *delta_rule(o, rate, r1, a1, d0, d1), *delta_rule(o, rate, r2, a2, d1, d2), *net[4:]


def wake_sleep(o: Numpy, spec: Workload, x: Matrix) -> Job:
    rate = spec.rate / spec.batch

    def step(net: State, v: Array) -> State:
        r1, a1, r2, a2, g1, b1, g2, b2, top = net
        h1 = o.draw(up(o, r1, a1, v))
        h2 = o.draw(up(o, r2, a2, h1))
        generative = *delta_rule(o, rate, g1, b1, h1, v), *delta_rule(o, rate, g2, b2, h2, h1)
        top = top + spec.rate * (h2 - o.sigmoid(top)).mean(0)
        return sleep(o, rate, (*net[:4], *generative, top), h2)

    return one_epoch(o, spec, x, step, start(o, spec, x))


def ascend(o: Numpy, k: int, net: State, v: Array) -> State:
    """Draws k particles a row. Returns their log-weights (rows × k), states and fields."""
    r1, a1, r2, a2, g1, b1, g2, b2, top = net
    rows = len(v)

    def by_row(x: Array) -> Array:
        return x.reshape(rows, k, -1)

    def log_p(states: Array, field: Array) -> Array:
        return (states * field).sum(-1) - o.log_normaliser(field)

    # A row's particles share their first field.
    q1 = (o.dot(v, r1) + a1)[:, None]
    h1 = o.draw(o.xp.broadcast_to(o.sigmoid(q1), (rows, k, len(a1)))).reshape(rows * k, -1)
    q2 = o.dot(h1, r2) + a2
    h2 = o.draw(o.sigmoid(q2))
    p0, p1 = o.dot(h1, g1) + b1, o.dot(h2, g2) + b2
    above = (log_p(h1, p1) + log_p(h2, top) - log_p(h2, q2)).reshape(rows, k)
    return above + log_p(v[:, None], by_row(p0)) - log_p(by_row(h1), q1), h1, h2, q1, q2, p0, p1


def importance(o: Numpy, spec: Workload, x: Matrix) -> Job:
    net = [o.narrow(values) if values.ndim == 2 else values for values in start(o, spec, x)]

    def step(total: State, v: Array) -> State:
        return [total[0] + o.log_sum_exp(ascend(o, spec.k, net, v)[0]).sum()]

    return one_epoch(o, spec, x, step, [o.array(0)])._replace(units=spec.rows * spec.k)


def reweighted(o: Numpy, spec: Workload, x: Matrix) -> Job:
    rate, owners = spec.rate / spec.batch, np.arange(spec.batch).repeat(spec.k)
    every_owner = o.array(owners, np.int32)

    def step(net: State, v: Array) -> State:
        r1, a1, r2, a2, g1, b1, g2, b2, top = net
        log_weights, h1, h2, q1, q2, p0, p1 = ascend(o, spec.k, net, v)
        shares = o.softmax(log_weights)
        shares = shares * (shares * spec.k >= NEGLIGIBLE)
        mean = (shares[:, None] @ h1.reshape(spec.batch, spec.k, -1) - o.sigmoid(q1))[:, 0]
        particles = [rate * shares.reshape(-1, 1), every_owner, h1, h2, q2, p0, p1]
        if spec.most_active:
            kept = o.nonzero(shares.reshape(-1), spec.most_active)
            particles = [o.take(values, kept) for values in particles]
        weight, owner, h1, h2, q2, p0, p1 = particles
        awake = (
            *learn(o, r1, a1, v, 0.5 * rate * mean),
            *learn(o, r2, a2, h1, 0.5 * weight * (h2 - o.sigmoid(q2))),
            *learn(o, g1, b1, h1, weight * (o.take(v, owner) - o.sigmoid(p0))),
            *learn(o, g2, b2, h2, weight * (h1 - o.sigmoid(p1))),
            top + (weight * (h2 - o.sigmoid(top))).sum(0),
        )
        return sleep(o, 0.5 * rate, awake, mean)

    return one_epoch(o, spec, x, step, start(o, spec, x))


def backprop(o: Numpy, spec: Workload, x: Matrix) -> Job:
    """A classifier with dropout, or an autoencoder without."""
    n, classifier = spec.hidden, spec.job == "backprop"
    widths, dropout = ([784, n, 10], [0.2, 0.5]) if classifier else ([784, n, 64, n, 784], [0] * 4)

    def step(state: State, batch: State) -> State:
        weights, biases = state[::2], state[1::2]
        narrow, activity, inputs, means = [o.narrow(w) for w in weights], batch[0], [], []
        for index, rate in enumerate(dropout):
            means.append(activity)
            if rate:
                activity = activity * (o.uniform(activity) >= rate) * (1 / (1 - rate))
            inputs.append(activity)
            field = o.dot(activity, narrow[index]) + biases[index]
            activity = o.softmax(field) if classifier and index else o.sigmoid(field)
        error, learnt = (batch[-1] - activity) * (spec.rate / spec.batch), list(state)
        for index in reversed(range(len(weights))):
            # What is passed on is the mean times the mask, which the slope needs too.
            slope = inputs[index] * (1 - means[index]) if index else None
            below = o.dot(error, narrow[index].T) * slope if index else None
            at = slice(2 * index, 2 * index + 2)
            learnt[at], error = learn(o, weights[index], biases[index], inputs[index], error), below
        return learnt

    state = [values for shape in pairwise(widths) for values in layer(o, *shape)]
    sides = [batches(o, spec, side) for side in ([x, labels()] if classifier else [x])]
    return Job(o.epoch(step, state, [*zip(*sides, strict=True)]), state, spec.rows)
