"""Runs Eddy and its peers in turn on each workload, and prints the ratios of their times as a table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
#: How far a peer's checksum may be from Eddy's, which Eddy's runner checks.
TOLERANCE = 2e-3
#: On one thread a peer adds the floats of `reduce` one after another, which rounds the sum by 3e-3.
REDUCE_TOLERANCE = 4e-3
WITHOUT_C = ["rays", "sand", "sph", "lattice", "cloth", "sort"]
COLUMNS = ["Eddy, ms a step", "peer, ms a step", "Eddy is faster by", "against tuned C", "first step sooner by"]
Row = dict[str, float]


def run(command: list[str], **env: str) -> Row | None:
    """The runner's line of JSON, or None if it fails, with the reason on standard error."""
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=600)
    rows = [line for line in done.stdout.splitlines() if line.startswith("{")]
    if done.returncode == 0 and rows:
        row: Row = json.loads(rows[-1])
        return row
    reason = (done.stderr.strip().splitlines() or ["no result"])[-1]
    print(f"note: {' '.join(command[-4:])}: {reason[:120]}", file=sys.stderr)
    return None


def measure(name: str, args: argparse.Namespace) -> list[float | None]:
    """One round, with a figure for each of the columns. The peer is the fastest of the peers' configurations."""
    steps = ["--steps", str(args.steps)]
    script = [sys.executable, "-B", str(HERE / "taichi_workloads.py"), *steps, name]
    options = [[], ["--threads", "1"]] if args.backend == "cpu" else [["--arch", arch] for arch in args.gpu_arch]
    peers = [row for peer in args.peers for extra in options if (row := run(script + extra, PEER=peer))]
    eddy = run([args.eddy, "--backend", args.backend, *steps, name]) or sys.exit(f"Eddy failed on {name}")
    tuned = run([args.tuned, name]) if args.backend == "cpu" and name not in WITHOUT_C else None
    for row in peers + ([tuned] if tuned else []):
        if not abs(row["checksum"] / eddy["checksum"] - 1) <= (REDUCE_TOLERANCE if name == "reduce" else TOLERANCE):
            sys.exit(f"{name}: {row} does not agree with {eddy}")
    step, first = (min((row[key] for row in peers), default=None) for key in ["ms_per_step", "first_step_ms"])
    own = eddy["ms_per_step"]
    return [own, step, step and step / own, tuned["ms_per_step"] / own if tuned else None, first and first / eddy["first_step_ms"]]


def show(name: str, figures: list[float | None]) -> None:
    cells = ["" if x is None else f"{x:.3g}" + "×" * (column >= 2) for column, x in enumerate(figures)]
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all workloads")
    parser.add_argument("--eddy", required=True, help="Eddy's runner")
    parser.add_argument("--tuned", required=True, help="the program that is built from tuned/")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "gpu"])
    parser.add_argument("--gpu-arch", nargs="+", default=["vulkan"], choices=["vulkan", "cuda"])
    parser.add_argument("--peers", nargs="+", default=["taichi", "quadrants"], choices=["taichi", "quadrants"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=30, help="the steps that Eddy and the peers time in a round")
    args = parser.parse_args()
    usage = subprocess.run([args.eddy, "--help"], capture_output=True, text=True, check=True).stdout

    print("| " + " | ".join(["workload", *COLUMNS]) + " |\n" + "|---" * (1 + len(COLUMNS)) + "|")
    table = []
    for name in args.names or usage.rsplit(": ", 1)[1].strip().split(", "):
        rounds = [measure(name, args) for _ in range(args.rounds)]
        found = [[x for x in column if x is not None] for column in zip(*rounds)]
        table.append([statistics.median(column) if column else None for column in found])
        show(f"`{name}`", table[-1])
    ratios = [[x for x in column if x is not None] for column in list(zip(*table))[2:]]
    show("geometric mean", [None, None, *(statistics.geometric_mean(column) if column else None for column in ratios)])


if __name__ == "__main__":
    main()
