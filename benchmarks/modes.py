"""The modes. Each yields the rows of a table, beginning with its header."""

from __future__ import annotations

import functools
import math
import statistics
import sys
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

import graphlab as mx
from benchmarks import measure
from benchmarks.backends import bind, step_of
from benchmarks.gluon import MODELS
from benchmarks.models import PROGRAMS
from benchmarks.workloads import deep, make
from examples.resnet18 import resnet18

Rows = Iterator[Sequence[Any]]

FAILED, WRONG = "failed", "wrong"
DEEP = (256, 256, 256)
"""The batch, the width and the layers for recomputation."""

_OUT_OF_THE_RACE = 2.5
"""A peer that is this many times behind the best one gets no further round."""

_LINEAR_GROWTH = 12


def against_peers(metric: str, unit: str, options: Namespace) -> Rows:
    ours, *peers = backends = _backends(options, metric)
    yield ["Workload", f"{ours}, {unit}", *peers, "Best peer over ours"]
    ratios = []
    for name in options.workloads:
        best = _best_rounds(options, backends, metric, name)
        figures = [best[backend][metric] if backend in best else FAILED for backend in backends]
        rivals = [best[peer] for peer in peers if peer in best]
        if ours not in best or not rivals:
            yield [name, *figures, FAILED if ours not in best else math.nan]
        elif not any(measure.agree(best[ours], rival) for rival in rivals):
            yield [name, *figures, WRONG]
        else:
            ratios.append(min(rival[metric] for rival in rivals) / best[ours][metric])
            yield [name, *figures, ratios[-1]]
    if len(ratios) == len(options.workloads) > 1:
        yield ["Geometric mean", *[""] * len(backends), statistics.geometric_mean(ratios)]


def against_one(peer: str, family: Collection[str], options: Namespace) -> Rows:
    """For a family of programs that only one peer can run as they are written."""
    backends = ["graphlab", *(name for name in options.backends if name == peer)]
    chosen = [name for name in options.names if name in family]
    own = {"backends": backends, "workloads": chosen or [*family]}
    return against_peers("step", "ms", Namespace(**vars(options) | own))


def imports(options: Namespace) -> Rows:
    frameworks = list(dict.fromkeys(map(measure.framework_of, options.backends)))
    turns = [[measure.import_apart(f)["ms"] for f in frameworks] for _ in range(options.rounds)]
    best = np.min(turns, axis=0).tolist()
    yield ["Framework", "Import, ms", "Over ours"]
    yield from ([name, ms, ms / best[0]] for name, ms in zip(frameworks, best, strict=True))


def plan(options: Namespace) -> Rows:
    def row(name: str, executor: Any) -> list[Any]:
        arena, bound = executor.memory_plan.arena_bytes, executor.memory_plan.lower_bound_bytes
        return [name, arena / 2**20, bound / 2**20, f"{arena / bound if bound else 1:.3f}"]

    yield ["Workload", "Arena, MiB", "Lower bound", "Ratio"]
    for name in options.workloads:
        yield row(name, bind(mx, make(name, options.scale), options.device))
    models = [("ResNet-18", resnet18(), (max(round(8 * options.scale), 1), 3, 224, 224))]
    for name, net, shape in models + options.models:
        reqs = {argument: "write" for argument in net.list_arguments() if argument != "data"}
        yield row(f"{name} {shape}", net.simple_bind(mx.Context(options.device), reqs, data=shape))


def recomputation(options: Namespace) -> Rows:
    work = deep(np.random.RandomState(0), *DEEP)
    whole = bind(mx, work, options.device)
    lean = bind(mx, work, options.device, memory_limit=whole.memory_plan.arena_bytes // 5)
    steps = [step_of(mx, executor, work) for executor in (whole, lean)]
    pairs = zip(steps[0](), steps[1](), strict=True)
    same = all(np.array_equal(a.asnumpy(), b.asnumpy()) for a, b in pairs)
    turns = [[measure.median_ms(s, options.seconds) for s in steps] for _ in range(options.rounds)]
    times = np.min(turns, axis=0).tolist()
    yield ["`memory_limit`", "Arena, MiB", "Step, ms", "Ratio", "Gradients"]
    for label, executor, ms in zip(("none", "a fifth"), (whole, lean), times, strict=True):
        size = executor.memory_plan.arena_bytes / 2**20
        yield [label, size, ms, ms / times[0], "the same" if same else WRONG]


def growth(options: Namespace) -> Rows:
    ours, *peers = options.backends
    yield ["Workload", "Time, times", "Least among peers", "Memory, times", "Least among peers"]
    for name in options.workloads:
        # Ten times these would take a thousand times as long, so they start from a tenth.
        scales = (0.1, 1.0) if name in ("gp_512", "gp_2048") else (1.0, 10.0)
        row: list[Any] = [name if scales[0] == 1 else f"{name}, from a tenth"]
        for metric in ("step", "memory"):
            own = _growths(options, [ours], metric, name, scales)
            steep = any(factor > _LINEAR_GROWTH for factor in own)
            others = _growths(options, peers if steep else [], metric, name, scales)
            row += [min(own, default=FAILED), min(others, default=math.nan)]
        yield row


def _growths(
    options: Namespace, backends: list[str], metric: str, name: str, scales: tuple[float, float]
) -> list[float]:
    small, large = (_best_rounds(options, backends, metric, name, scale) for scale in scales)
    return [
        large[backend][metric] / small[backend][metric] for backend in small if backend in large
    ]


def _backends(options: Namespace, metric: str) -> list[str]:
    """Unless told otherwise, a first result is compared only with the peer that compiles too."""
    ours, *peers = options.backends
    everyone = options.chosen or metric != "first"
    return [ours, *(peer for peer in peers if everyone or peer == "jax")]


def _best_rounds(
    options: Namespace, backends: list[str], metric: str, name: str, scale: float = 1.0
) -> dict[str, measure.Result]:
    """The back ends take turns, and each keeps its best round. Those that fail are left out."""
    job = {"name": name, "scale": scale * options.scale, "cold": metric == "first"}
    job |= {"device": options.device, "seconds": options.seconds}
    best: dict[str, measure.Result] = {}
    for turn in range(options.rounds):
        for backend in backends:
            try:
                result = measure.measure_apart(turn, backend=backend, **job)
                best[backend] = min(best.get(backend, result), result, key=lambda r: r[metric])
            except measure.Failure as failure:
                print(f"{backend} on {name}: {failure}", file=sys.stderr)
                best.pop(backend, None)
        peers = {b: result[metric] for b, result in best.items() if b != options.backends[0]}
        slow = {b for b in peers if peers[b] > _OUT_OF_THE_RACE * min(peers.values())}
        backends = [backend for backend in backends if backend in best and backend not in slow]
    return best


MODES: dict[str, tuple[str, Callable[[Namespace], Rows]]] = {
    "step": ("Time of a step", functools.partial(against_peers, "step", "ms")),
    "memory": ("Peak memory", functools.partial(against_peers, "memory", "MiB")),
    "first": ("First result, with an empty cache", functools.partial(against_peers, "first", "ms")),
    "models": ("Modelling programs", functools.partial(against_one, "jax", PROGRAMS)),
    "gluon": ("A step of training in Gluon", functools.partial(against_one, "mxnet", MODELS)),
    "import": ("Import", imports),
    "plan": ("Memory plans", plan),
    "recomputation": ("Recomputation", recomputation),
    "growth": ("Growth with ten times the batch, steps or points", growth),
}
