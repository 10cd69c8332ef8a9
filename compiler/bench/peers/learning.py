"""The training of the example `learn` in Taichi, and its comparison with Eddy's.

Taichi's reverse mode needs each value to be written once, so the particles are kept for every step. The grid is computed
again in each step of the backward pass, as in DiffTaichi. Kernels have no annotated locals, since Taichi reads those as casts.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from typing import Any

import numpy as np
import taichi as ti

STEPS, DT, CELLS, FLOOR, TRIES = 1024, 1e-3, 128, 3, 6
MUSCLES = [0, 1, 9, 9, 2, 3]
PLACES = [(x, y) for x in range(108) for y in range(72) if y >= 36 or MUSCLES[x // 18] < 4]


def train() -> dict[str, Any]:
    """Runs the tries, and gives the median times of all but the first."""
    ti.init(arch=ti.cpu, enable_fallback=False, offline_cache=False)
    count, history = len(PLACES), (STEPS + 1, len(PLACES))
    position, velocity = (ti.Vector.field(2, ti.f32, history, needs_grad=True) for _ in range(2))
    affine, strain = (ti.Matrix.field(2, 2, ti.f32, history, needs_grad=True) for _ in range(2))
    momentum, moved = (ti.Vector.field(2, ti.f32, (CELLS, CELLS), needs_grad=True) for _ in range(2))
    mass = ti.field(ti.f32, (CELLS, CELLS), needs_grad=True)
    brain, efforts = ti.field(ti.f32, (4, 5), needs_grad=True), ti.field(ti.f32, (STEPS, 5), needs_grad=True)
    muscle, loss = ti.field(ti.i32, count), ti.field(ti.f32, (), needs_grad=True)

    @ti.kernel
    def start(places: ti.types.ndarray()):  # type: ignore[valid-type, no-untyped-def]
        for i in range(count):
            position[0, i] = ti.Vector([0.1, 0.03]) + (ti.Vector([places[i, 0], places[i, 1]]) + 0.5) / 360
            strain[0, i] = ti.Matrix.identity(ti.f32, 2)

    @ti.kernel
    def think():  # type: ignore[no-untyped-def]
        for step, m in ti.ndrange(STEPS, 4):
            total = brain[m, 4]
            for n in ti.static(range(4)):
                total += brain[m, n] * ti.sin(20 * DT * step + n * math.pi / 2)
            efforts[step, m] = ti.tanh(total)

    @ti.kernel
    def clear():  # type: ignore[no-untyped-def]
        for x, y in mass:
            momentum[x, y], mass[x, y] = [0, 0], 0
            momentum.grad[x, y], mass.grad[x, y], moved.grad[x, y] = [0, 0], 0, [0, 0]

    @ti.func
    def stencil(at: ti.template()):  # type: ignore[valid-type, no-untyped-def]
        corner = ti.cast(at * CELLS - 0.5, ti.i32)
        local = at * CELLS - corner
        return corner, local, 0.5 * (1.5 - local) ** 2, 0.75 - (local - 1) ** 2, 0.5 * (local - 0.5) ** 2

    @ti.kernel
    def scatter(step: ti.i32):  # type: ignore[no-untyped-def]
        for i in range(count):
            f = strain[step, i] + DT * affine[step, i] @ strain[step, i]
            strain[step + 1, i] = f
            volume = f.determinant()
            rotation, _ = ti.polar_decompose(f)
            stress = 20 * (f - rotation) @ f.transpose() + ti.Matrix.diag(2, 10 * (volume - 1) * volume)
            fibre = ti.Vector([f[0, 1], f[1, 1]])
            pull = 4 * efforts[step, muscle[i]] * fibre.outer_product(fibre)
            spread = affine[step, i] - 4 * DT * CELLS * CELLS * (stress + pull)
            corner, local, first, second, third = stencil(position[step, i])
            weights = ti.static([first, second, third])
            for x, y in ti.static(ti.ndrange(3, 3)):
                node, weight = ti.Vector([x, y]), weights[x].x * weights[y].y
                momentum[corner + node] += weight * (velocity[step, i] + spread @ ((node - local) / CELLS))
                mass[corner + node] += weight

    @ti.kernel
    def update():  # type: ignore[no-untyped-def]
        for x, y in mass:
            v = momentum[x, y] / (mass[x, y] + 1e-10) - ti.Vector([0, 3.8 * DT])
            low = (x < FLOOR and v.x < 0) or (y < FLOOR and v.y < 0)
            high = (x > CELLS - FLOOR and v.x > 0) or (y > CELLS - FLOOR and v.y > 0)
            moved[x, y] = ti.select(low or high, ti.Vector([0.0, 0.0]), v)

    @ti.kernel
    def gather(step: ti.i32):  # type: ignore[no-untyped-def]
        for i in range(count):
            corner, local, first, second, third = stencil(position[step, i])
            weights = ti.static([first, second, third])
            v, c = ti.Vector.zero(ti.f32, 2), ti.Matrix.zero(ti.f32, 2, 2)
            for x, y in ti.static(ti.ndrange(3, 3)):
                node, weight = ti.Vector([x, y]), weights[x].x * weights[y].y
                v += weight * moved[corner + node]
                c += 4 * CELLS * weight * moved[corner + node].outer_product(node - local)
            velocity[step + 1, i], affine[step + 1, i] = v, c
            position[step + 1, i] = position[step, i] + DT * v

    @ti.kernel
    def judge():  # type: ignore[no-untyped-def]
        for i in range(count):
            loss[None] -= ti.select(muscle[i] == 4, position[STEPS, i].x / (108 * 36), 0.0)

    @ti.ad.grad_replaced
    def advance(step: int) -> None:
        for kernel in (clear, lambda: scatter(step), update, lambda: gather(step)):
            kernel()

    @ti.ad.grad_for(advance)
    def advance_backwards(step: int) -> None:
        clear()
        scatter(step)
        update()
        gather.grad(step)
        update.grad()
        scatter.grad(step)

    muscle.from_numpy(np.array([MUSCLES[x // 18] if y < 36 else 4 for x, y in PLACES], dtype=np.int32))
    start(np.array(PLACES, dtype=np.float32))
    forward, backward, losses = [], [], []
    for _ in range(TRIES):
        # Entering the tape clears all gradients, which counts as part of the backward pass.
        begun = time.perf_counter()
        with ti.ad.Tape(loss):
            ti.sync()
            entered = time.perf_counter()
            think()
            for step in range(STEPS):
                advance(step)
            judge()
            ti.sync()
            forward.append(time.perf_counter() - entered)
        ti.sync()
        backward.append(time.perf_counter() - begun - forward[-1])
        losses.append(loss[None])
        brain.from_numpy(brain.to_numpy() - 0.3 * brain.grad.to_numpy())
    medians = [1e3 * statistics.median(times[1:]) for times in (forward, backward)]
    return {"forward_ms": medians[0], "backward_ms": medians[1], "losses": losses}


def measured(command: list[str]) -> dict[str, Any]:
    """The JSON line of a child process, with its peak resident memory."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"EDDY_BACKEND": "cpu"}) as child:
        assert child.stdout is not None
        last = child.stdout.read().splitlines()[-1]
        usage = os.wait4(child.pid, 0)[2]
    row: dict[str, Any] = json.loads(last)
    return row | {"mib": usage.ru_maxrss / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the training of the example `learn` with Taichi's.")
    parser.add_argument("--eddy", help="the program `learning`; without it, only Taichi runs")
    eddy = parser.parse_args().eddy
    if eddy is None:
        print(json.dumps(train()))
        return
    rows = {"Eddy": measured([eddy]), "Taichi": measured([sys.executable, "-B", __file__])}
    print("| | forward, ms | backward, ms | peak memory, MiB | losses |\n|---|---|---|---|---|")
    for name, row in rows.items():
        losses = ", ".join(f"{loss:.4f}" for loss in row["losses"])
        print(f"| {name} | {row['forward_ms']:.0f} | {row['backward_ms']:.0f} | {row['mib']:.0f} | {losses} |")
    ours, theirs = (row["forward_ms"] + row["backward_ms"] for row in rows.values())
    print(f"Eddy is {theirs / ours:.1f} times as fast. With no tape its forward pass takes {rows['Eddy']['untaped_ms']:.0f} ms.")
    if not np.allclose(rows["Eddy"]["losses"], rows["Taichi"]["losses"], rtol=0.02):
        sys.exit("the two do not learn alike")


if __name__ == "__main__":
    main()
