"""Peers that are calls to a library."""

from collections.abc import Callable

import numpy as np

from backends import State, Unsupported
from inputs import TABLES, load, table_path
from layers import Job
from workloads import Workload


def calling(call: Callable[[], object], units: int) -> Job:
    return Job(lambda _: [call()], [], units)


def scikit_learn(spec: Workload) -> Job:
    from sklearn.neural_network import BernoulliRBM

    if spec.job not in ("transform", "gibbs") and (spec.job, spec.k) != ("pcd", 1):
        raise Unsupported
    x = load(spec)[: spec.rows]
    model = BernoulliRBM(spec.hidden, learning_rate=spec.rate, batch_size=spec.batch, n_iter=1)
    if spec.job == "pcd":
        return calling(lambda: model.fit(x), spec.rows)
    model.fit(x[:100])
    if spec.job == "transform":
        return calling(lambda: model.transform(x), spec.rows)

    def sweep(state: State) -> State:
        return [model.gibbs(state[0])]

    return Job(sweep, [x[: spec.batch]], spec.batch)


def learnergy(spec: Workload) -> Job:
    import torch
    from learnergy.models.bernoulli import RBM

    if spec.job != "cd":
        raise Unsupported
    x = load(spec)[: spec.rows]
    data = torch.utils.data.TensorDataset(torch.tensor(x), torch.zeros(spec.rows))
    model = RBM(x.shape[1], spec.hidden, steps=spec.k, learning_rate=spec.rate)
    return calling(lambda: model.fit(data, batch_size=spec.batch, epochs=1), spec.rows)


def loadtxt(spec: Workload) -> Job:
    path, kinds = table_path(spec), TABLES[spec.data]
    dtype = np.dtype(kinds[0] if len(set(kinds)) == 1 else ",".join(kinds))
    return calling(lambda: np.loadtxt(path, dtype, delimiter=",", skiprows=1), spec.rows)


def pandas(spec: Workload) -> Job:
    from pandas import read_csv

    if spec.job != "read":
        raise Unsupported
    # Words become categories, as they do in the crate.
    words = {f"c{i}": "category" for i, kind in enumerate(TABLES[spec.data]) if kind == "U8"}
    path = table_path(spec)
    return calling(
        lambda: read_csv(path, dtype=words or None, na_filter=False, low_memory=False), spec.rows
    )
