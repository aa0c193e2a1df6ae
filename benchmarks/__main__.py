"""Measure graphlab beside the peers that are installed, and print tables in Markdown."""

from __future__ import annotations

import argparse
import math
import os
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import graphlab as mx
from benchmarks import measure
from benchmarks.backends import BACKENDS
from benchmarks.gluon import MODELS
from benchmarks.models import PROGRAMS
from benchmarks.modes import FAILED, MODES, WRONG
from benchmarks.workloads import WORKLOADS

_DEFAULT_BACKENDS = ["graphlab", "jax", "torch", "mxnet"]
_ADVICE = """
To add the peers (MXNet needs Python 3.11 or older; on a GPU, take each one's build for CUDA):
    python3 -m venv ~/peers && ~/peers/bin/pip install jax torch
    python3 -m venv ~/mx && ~/mx/bin/pip install mxnet==1.9.1 numpy==1.23.5 'scipy<1.12'
    export PEER_PYTHON=~/peers/bin/python MXNET_PYTHON=~/mx/bin/python
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 1 if the first back end failed or was wrong."""
    options = _read_options(arguments)
    versions = _find_versions(options.backends)
    if measure.framework_of(options.backends[0]) not in versions:
        return 1
    options.backends = [b for b in options.backends if measure.framework_of(b) in versions]
    frameworks = ", ".join(f"{name} {version}" for name, version in versions.items())
    print(f"{_hardware(options.device)}; {frameworks}; rounds: {options.rounds}.")
    status = 0
    for title, mode in (MODES[name] for name in options.modes):
        rows = mode(options)
        header = next(rows)
        print(f"\n## {title}\n\n{_markdown(header)}\n|{'---|' * len(header)}", flush=True)
        for row in rows:
            print(_markdown(row), flush=True)
            status |= FAILED in row[:2] or WRONG in row
    return status


def _read_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    known = [*MODES, *WORKLOADS, *PROGRAMS, *MODELS]
    add("names", nargs="*", help=f"modes and workloads, by default all: {known}")
    add("--device", choices=["cpu", "gpu"], default="cpu")
    add("--backends", help=f"ours, then the peers, with commas between: {[*BACKENDS]}")
    add("--rounds", type=int, default=3, help="each back end keeps its best (default: 3)")
    add("--seconds", type=float, default=0.5, help="the least that a round takes (default: 0.5)")
    add("--scale", type=float, default=1.0, help="multiplies each batch, or the steps or points")
    model = {"nargs": 2, "metavar": ("FILE", "SHAPE"), "action": "append", "default": []}
    add("--model", **model, help="also plan a saved symbol, for `data` of a shape like 8,3,64,64")
    options = parser.parse_intermixed_args(arguments)
    options.chosen = options.backends is not None
    options.backends = options.backends.split(",") if options.chosen else _DEFAULT_BACKENDS
    unknown = [name for name in options.names if name not in known]
    if unknown := unknown + [name for name in options.backends if name not in BACKENDS]:
        parser.error(f"unknown: {', '.join(unknown)}; --help lists the names")
    if not (options.rounds > 0 and 0 < options.scale < math.inf):
        parser.error("--rounds and --scale must be positive")
    options.workloads = [name for name in options.names if name in WORKLOADS] or [*WORKLOADS]
    usual = [name for name in MODES if name != "memory" or options.device == "cpu"]
    options.modes = [name for name in options.names if name in MODES] or usual
    try:
        mx.nd.zeros(1, mx.Context(options.device))
        options.models = [
            (Path(path).stem, mx.sym.load(path), tuple(map(int, shape.split(","))))
            for path, shape in options.model
        ]
    except (mx.MXNetError, OSError, ValueError) as error:
        parser.error(str(error))
    return options


def _find_versions(backends: Sequence[str]) -> dict[str, str]:
    versions, wanted = {}, dict.fromkeys(map(measure.framework_of, backends))
    for framework in wanted:
        try:
            versions[framework] = measure.import_apart(framework)["version"]
        except measure.Failure as failure:
            print(f"Leaving out {framework}: {failure}", file=sys.stderr)
    if len(versions) < len(wanted):
        print(_ADVICE, file=sys.stderr)
    return versions


def _hardware(device: str) -> str:
    if device == "gpu":
        import cupy

        return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{model[1] if model else platform.machine()}, {cores} cores"


def _markdown(row: Sequence[Any]) -> str:
    def text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        return "-" if math.isnan(cell) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"

    return f"| {' | '.join(map(text, row))} |"


if __name__ == "__main__":
    sys.exit(main())
