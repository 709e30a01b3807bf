"""Times the crate and its peers in one run, and prints the ratios as a Markdown table."""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path

from peers import chosen, options, results, tables, time_peers
from workloads import ON_CPU, WORKLOADS

MANIFEST = Path(__file__).resolve().parents[2] / "Cargo.toml"
# The most that is asked with both sides held to AVX2.
AVX2_TARGET = 2.5


def time_crate(names: list[str], args: argparse.Namespace, **env: str) -> dict[str, int]:
    command = ["cargo", "bench", f"--manifest-path={MANIFEST}", f"--profile={args.profile}"]
    command += ["--bench=workloads", "--", f"--seconds={args.seconds}", *names]
    env = {**os.environ, **env} | ({"BELIEFNET_SIMD": "avx2"} if args.avx2 else {})
    return {line["workload"]: line["per_second"] for line in results(command, env)}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def against_peers(names: list[str], args: argparse.Namespace) -> None:
    before = time_crate(names, args)
    theirs: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for line in time_peers(names, args):
        print(*line.values(), file=sys.stderr)
        theirs[line["workload"]].append((line["per_second"], line["peer"]))
    # A shared machine's speed drifts, so the crate is timed on both sides of its peers.
    after = time_crate(names, args)
    ours = {name: (before[name] + after[name]) // 2 for name in names}
    print_row("Workload", "Unit", "Ours", "Fastest peer", "Peer", "Ratio", "Target", "Result")
    print_row("---", "---", "--:", "--:", "---", "--:", "--:", "---")
    for name in names:
        spec = WORKLOADS[name]
        cells = [""] * 4 + ["no peer"]
        if theirs[name]:
            best, peer = max(theirs[name])
            ratio, target = ours[name] / best, spec.target
            target = min(target, AVX2_TARGET) if args.avx2 else target
            verdict = "met" if ratio >= target else "missed"
            cells = [f"{best:,}", peer, f"{ratio:.2f}", f"{target:g}", verdict]
        print_row(f"`{name}`", f"{spec.unit}/s", f"{ours[name]:,}", *cells)


def against_one_thread(names: list[str], args: argparse.Namespace) -> None:
    one, two = (time_crate(names, args, RAYON_NUM_THREADS=count) for count in "12")
    print_row("Workload", "Unit", "1 thread", "2 threads", "Ratio")
    print_row("---", "---", "--:", "--:", "--:")
    for name in names:
        cells = f"{one[name]:,}", f"{two[name]:,}", f"{two[name] / one[name]:.2f}"
        print_row(f"`{name}`", f"{WORKLOADS[name].unit}/s", *cells)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--threads", action="store_true", help="compare 2 threads with 1 instead")
    parser.add_argument("--profile", default="bench", help="the Cargo profile")
    parser.set_defaults(device="cpu")
    args = parser.parse_args()
    names = chosen(args, list(ON_CPU))
    with tables(names):
        (against_one_thread if args.threads else against_peers)(names, args)


if __name__ == "__main__":
    main()
