"""Inputs, timing and the JSON line that every peer workload shares."""

import argparse
import importlib
import json
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# Quadrants is Taichi's maintained fork and takes the same programs.
PEER = os.environ.get("PEER", "taichi")
ti = importlib.import_module(PEER)


@dataclass
class Workload:
    """A workload whose inputs are loaded: `step` advances it, `output` reads its result."""

    step: Callable[[], None]
    output: Callable[[], np.ndarray]
    check_steps: int = 1


def hashes(count: int, stream: int) -> np.ndarray:
    """`count` reproducible u32 values, no two of which are equal."""
    h = np.arange(count, dtype=np.uint32) + np.uint32(stream * 0x9E3779B9 % 2**32)
    h = (h ^ (h >> 16)) * np.uint32(0x7FEB352D)
    h = (h ^ (h >> 15)) * np.uint32(0x846CA68B)
    return h ^ (h >> 16)


def noise(count: int, stream: int) -> np.ndarray:
    """`count` reproducible f32 values in [0, 1)."""
    return (hashes(count, stream) >> 8).astype(np.float32) * np.float32(2.0**-24)


def loaded(field: Any, values: np.ndarray) -> Any:
    field.from_numpy(np.ascontiguousarray(values))
    return field


def checksum(values: np.ndarray) -> float:
    """Sum of |value| * weight in f64. The weights make it sensitive to order."""
    flat = np.abs(np.asarray(values, dtype=np.float64)).ravel()
    return float(flat @ (1.0 + np.arange(flat.size) % 251))


def timed(step: Callable[[], None]) -> float:
    start = time.perf_counter()
    step()
    ti.sync()
    return (time.perf_counter() - start) * 1e3


def measure(workload: Workload, steps: int) -> dict[str, float]:
    first_ms = timed(workload.step)
    for _ in range(workload.check_steps - 1):
        workload.step()
    check = checksum(workload.output())
    samples = [timed(workload.step) for _ in range(steps)]
    return {
        "ms_per_step": round(statistics.median(samples), 4),
        "first_step_ms": round(first_ms, 1),
        "checksum": check,
    }


def main(workloads: dict[str, Callable[[], Workload]]) -> None:
    parser = argparse.ArgumentParser(description="Time workloads on $PEER, a JSON line each.")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(workloads)}")
    parser.add_argument("--arch", default="cpu", choices=["cpu", "vulkan", "cuda"])
    parser.add_argument("--threads", type=int, help="CPU threads (default: all cores)")
    parser.add_argument("--steps", type=int, default=30, help="the steps that are timed")
    args = parser.parse_args()
    threads = {"cpu_max_num_threads": args.threads} if args.threads else {}
    for name in args.names or workloads:
        if name == "sparse" and args.arch == "vulkan":
            continue  # Taichi has no pointer nodes on Vulkan.
        ti.init(arch=getattr(ti, args.arch), enable_fallback=False, offline_cache=False, **threads)
        row = {"workload": name, "peer": PEER, "backend": args.arch}
        print(json.dumps(row | measure(workloads[name](), args.steps)), flush=True)
