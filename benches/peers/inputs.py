"""The data: public sets from BELIEFNET_DATA, seeded random ones, and CSV files for both sides."""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workloads import Workload

Matrix = NDArray[np.float32]

IMAGES = 10_000
SYMBOLS = b"-ACDEFGHIKLMNPQRSTVWY"
# The width, and the share of cells that are on.
RANDOM_BITS = {"odd": (613, 0.4), "tiny": (64, 0.3), "sparse": (20_000, 0.001)}
# The type of each column.
TABLES = {
    "bits": ["uint8"] * 784,
    "integers": ["int32"] * 100,
    "floats": ["float64"] * 50,
    "mixed": ["uint8", "int32", "float64", "U8"] * 5,
}


@cache
def unpack(name: str, size: int = -1) -> bytes:
    with gzip.open(Path(os.environ["BELIEFNET_DATA"], name)) as file:
        return file.read(size)


def one_hot(codes: NDArray[np.integer], count: int) -> Matrix:
    return np.eye(count, dtype=np.float32).take(codes, 0).reshape(len(codes), -1)


def labels() -> Matrix:
    raw = unpack("mnist/train-labels-idx1-ubyte.gz")
    return one_hot(np.frombuffer(raw, np.uint8, IMAGES, offset=8), 10)


def load(spec: Workload) -> Matrix:
    """At least the workload's rows, as the visible units take them."""
    rng = np.random.default_rng(2)
    if spec.data in RANDOM_BITS:
        width, share = RANDOM_BITS[spec.data]
        return (rng.random((spec.rows, width), np.float32) < share).astype(np.float32)
    if spec.data == "reals":
        return rng.uniform(-(3**0.5), 3**0.5, (spec.rows, 400)).astype(np.float32)
    if spec.data == "protein":
        sequences = unpack("protein/WW_PF00397.fasta.gz").split()[1::2][: spec.rows]
        return one_hot(np.array([[*map(SYMBOLS.index, row)] for row in sequences]), len(SYMBOLS))
    folder = "fashion-mnist" if spec.data.startswith("fashion") else "mnist"
    raw = unpack(f"{folder}/train-images-idx3-ubyte.gz", 16 + IMAGES * 784)
    pixels = np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784)
    grey: Matrix = np.divide(pixels, 255, dtype=np.float32)
    return grey if spec.data.endswith("grey") else (grey > 0.5).astype(np.float32)


def table_path(spec: Workload) -> Path:
    return Path(os.environ["BELIEFNET_TABLES"], f"{spec.data}.csv")


def write_table(spec: Workload) -> None:
    rng = np.random.default_rng(3)

    def cells(kind: str) -> list[str]:
        if kind == "U8":
            return [*rng.choice(["north", "south", "east", "west", "centre"], spec.rows)]
        if kind == "float64":
            return [f"{x:.6f}" for x in rng.normal(0, 10, spec.rows).tolist()]
        return [*map(str, rng.integers(2 if kind == "uint8" else 10_000, size=spec.rows).tolist())]

    columns = [[f"c{index}", *cells(kind)] for index, kind in enumerate(TABLES[spec.data])]
    table_path(spec).write_text("".join(",".join(row) + "\n" for row in zip(*columns, strict=True)))
