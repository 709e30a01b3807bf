"""What is timed, and how many times faster than the fastest peer the crate is meant to be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    job: str
    data: str = "mnist"
    rows: int = 10_000
    hidden: int = 500
    batch: int = 100
    # Sweeps, temperatures or particles.
    k: int = 1
    rate: float = 0.05
    # If set, peers also try sparse products. JAX needs this bound on the indices in one.
    most_active: int = 0
    unit: str = "rows"
    target: float = 2


GROUPS = {
    "standard": {
        "cd1": Workload("cd", target=4),
        "cd1-grey": Workload("cd", "mnist-grey"),
        "cd1-dense": Workload("cd", "fashion-grey", hidden=1000),
        "pcd1-small": Workload("pcd", hidden=256, batch=10, rate=0.01, target=4),
        "pcd25": Workload("pcd", rows=400, k=25, target=4),
        "gibbs": Workload("gibbs", batch=1000, k=20, unit="sweeps", target=4),
        "ais": Workload("ais", k=200, unit="steps", target=4),
        "transform": Workload("transform", batch=10_000),
        "wake-sleep": Workload("wake-sleep", hidden=200, target=4),
    },
    "general": {
        "gibbs-trained": Workload("gibbs", batch=1000, k=20, unit="sweeps", target=4),
        "pcd5-trained": Workload("pcd", rows=3000, k=5, rate=0.001, target=4),
        "cd1-odd": Workload("cd", "odd", hidden=331, rate=0.001, target=4),
        "gibbs-odd": Workload("gibbs", "odd", hidden=331, batch=997, k=20, unit="sweeps", target=4),
        "cd1-default": Workload("default-cd", rows=5000, rate=0.003, target=3),
        "pcd10-default": Workload("default-pcd", rows=2000, k=10, rate=0.003, target=3),
    },
    "sizes": {
        "cd1-tiny": Workload("cd", "tiny", hidden=100),
        "cd1-sparse": Workload("cd", "sparse", rows=500, hidden=200, most_active=3072),
        "cd1-batch1": Workload("cd", rows=300, batch=1, rate=0.01, most_active=320),
        "cd1-batch10": Workload("cd", rows=2000, batch=10, rate=0.01),
        "cd1-batch1000": Workload("cd", batch=1000),
        "cd1-batch2000": Workload("cd", batch=2000),
        "encode-one": Workload("encode-one", rows=1000, batch=1, most_active=320),
    },
    "models": {
        "gaussian": Workload("gaussian", "reals", rows=5000, hidden=256, rate=0.005),
        "softmax": Workload("softmax", "protein", hidden=100),
        "greedy": Workload("greedy", rows=4000),
        "up-down": Workload("up-down", rows=3000),
        "reweighted": Workload("reweighted", rows=2000, hidden=200, k=5, most_active=500),
        "tempering": Workload("tempering", rows=500, k=5),
        "importance": Workload("importance", rows=100, hidden=200, batch=5, k=100, unit="samples"),
        "exact-log-z": Workload("exact-log-z", hidden=16, batch=512, unit="states"),
        "classify": Workload("classify", rows=5000),
        "backprop": Workload("backprop", "mnist-grey"),
        "autoencoder": Workload("autoencoder", "mnist-grey", rows=5000, hidden=256),
    },
    "reading": {
        "csv-bits": Workload("read", "bits", rows=4000, target=1.5),
        "csv-integers": Workload("read", "integers", rows=20_000, target=1.5),
        "csv-floats": Workload("read", "floats", rows=20_000, target=1.5),
        "csv-mixed": Workload("read", "mixed", rows=50_000, target=1.5),
    },
}
ON_CPU = {name: spec for group in GROUPS.values() for name, spec in group.items()}
GROUPS["gpu"] = {"pcd100-wide": Workload("pcd", rows=2000, hidden=2000, batch=2000, k=100)}
WORKLOADS = ON_CPU | GROUPS["gpu"]


def expand(names: list[str]) -> list[str]:
    """Replaces each group by its workloads."""
    return list(dict.fromkeys(member for name in names for member in GROUPS.get(name, [name])))
