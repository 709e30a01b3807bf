"""Times the crate and its peers in one run, and prints the ratios as a Markdown table."""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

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


def spread(ratios: list[float]) -> str:
    return f"{min(ratios):.1f} to {max(ratios):.1f}"


def against_peers(names: list[str], args: argparse.Namespace) -> None:
    # A shared machine's speed drifts, so the crate is timed on both sides of each round of peers.
    ours = [time_crate(names, args)]
    theirs: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(args.rounds):
        for line in time_peers(names, args):
            print(*line.values(), file=sys.stderr)
            theirs[line["workload"]][line["peer"]].append(line["per_second"])
        ours.append(time_crate(names, args))
    columns = "Workload", "Unit", "Ours", "Fastest peer", "Peer", "Ratio", "Range", "Target"
    print_row(*columns, "Result")
    print_row("---", "---", "--:", "--:", "---", "--:", "--:", "--:", "---")
    for name in names:
        spec, rates = WORKLOADS[name], [run[name] for run in ours]
        cells = [""] * 5 + ["no peer"]
        if theirs[name]:
            best, peer = max((median(found), peer) for peer, found in theirs[name].items())
            ratio, ratios = median(rates) / best, [rate / best for rate in rates]
            target = min(spec.target, AVX2_TARGET) if args.avx2 else spec.target
            verdict = "met" if ratio >= target else "missed"
            cells = [f"{best:,.0f}", peer, f"{ratio:.2f}", spread(ratios), f"{target:g}", verdict]
        print_row(f"`{name}`", f"{spec.unit}/s", f"{median(rates):,.0f}", *cells)


def against_one_thread(names: list[str], args: argparse.Namespace) -> None:
    runs = [
        [time_crate(names, args, RAYON_NUM_THREADS=count) for count in "12"]
        for _ in range(args.rounds)
    ]
    print_row("Workload", "Unit", "1 thread", "2 threads", "Ratio", "Range")
    print_row("---", "---", "--:", "--:", "--:", "--:")
    for name in names:
        one, two = (median(run[side][name] for run in runs) for side in (0, 1))
        ratios = [both[name] / one for _, both in runs]
        cells = f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}", spread(ratios)
        print_row(f"`{name}`", f"{WORKLOADS[name].unit}/s", *cells)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--threads", action="store_true", help="compare 2 threads with 1 instead")
    parser.add_argument("--rounds", type=int, default=1, help="times to repeat, for medians")
    parser.add_argument("--profile", default="bench", help="the Cargo profile")
    parser.set_defaults(device="cpu")
    args = parser.parse_args()
    names = chosen(args, list(ON_CPU))
    with tables(names):
        (against_one_thread if args.threads else against_peers)(names, args)


if __name__ == "__main__":
    main()
