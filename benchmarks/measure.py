"""One measurement, in a process of its own so that no two thread pools compete.

This file also runs under the peers' interpreters, which lack graphlab's dependencies.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.backends import BACKENDS, Step, to_numpy
from benchmarks.gluon import MODELS, training_step
from benchmarks.models import PROGRAMS, compiled_step
from benchmarks.workloads import make

Result = dict[str, Any]

_TIMEOUT = 180
_TOLERANCE = {"float64": 1e-6, "float32": 5e-3}
_IMPORT = """
import json, time
start = time.perf_counter()
import {} as framework
print(json.dumps(dict(ms=(time.perf_counter() - start) * 1e3, version=framework.__version__)))
"""


class Failure(Exception):
    """A process gave no result."""


def framework_of(backend: str) -> str:
    return backend.partition("-")[0]


def import_apart(backend: str) -> Result:
    """The time that the framework takes to import, and its version."""
    return _run(backend, "-c", _IMPORT.format(framework_of(backend)))


@functools.cache
def measure_apart(turn: int, **job: Any) -> Result:
    """`measure(**job)`. The modes share what they can: only another `turn` measures anew."""
    return _run(job["backend"], "-m", "benchmarks.measure", json.dumps(job))


def _run(backend: str, *arguments: str) -> Result:
    variable = {"graphlab": "", "mxnet": "MXNET_PYTHON"}.get(framework_of(backend), "PEER_PYTHON")
    python = os.path.expanduser(os.environ.get(variable) or sys.executable)
    # These pin an older, slower BLAS kernel. Only MXNet's old OpenBLAS may need that.
    pins = () if variable == "MXNET_PYTHON" else ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    env = {key: value for key, value in os.environ.items() if key not in pins}
    with tempfile.TemporaryDirectory() as empty:
        paths = filter(None, [str(Path(__file__).parents[1]), env.get("PYTHONPATH")])
        env |= {"GRAPHLAB_CACHE_DIR": empty, "PYTHONPATH": os.pathsep.join(paths)}
        try:
            done = subprocess.run(
                [python, *arguments], capture_output=True, text=True, timeout=_TIMEOUT, env=env
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"no result in {_TIMEOUT} s") from None
        except OSError as error:
            raise Failure(f"{variable}: {error}") from None
    if done.returncode:
        raise Failure(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
    return json.loads(done.stdout.splitlines()[-1])


def measure(
    *, backend: str, name: str, scale: float, device: str, seconds: float, cold: bool
) -> Result:
    """From a `cold` start, the time to the first result. Otherwise, a steady step and memory."""
    if name in MODELS:
        step = training_step(importlib.import_module(backend), name, scale, device)
        fingerprint = _fingerprint(step() + step())  # the second losses depend on the update
        return {"step": median_ms(step, seconds), "fingerprint": fingerprint, "tolerance": 5e-3}
    if name in PROGRAMS:
        step = compiled_step(backend, name, scale, device)
        fingerprint = _fingerprint(step())
        return {"step": median_ms(step, seconds), "fingerprint": fingerprint, "tolerance": 1e-6}
    work, build = make(name, scale), BACKENDS[backend]
    importlib.import_module(framework_of(backend))
    if cold:
        start = time.perf_counter()
        results = build(work, device)()
        found = {"first": (time.perf_counter() - start) * 1e3}
    else:
        build(make("gp_64", 1 / 16), device)()  # loads whatever the framework loads lazily
        baseline = _peak_mib(reset=True)
        step = build(work, device)
        step()
        found = {"step": median_ms(step, seconds)}
        results = step()
        found["memory"] = max(_peak_mib() - baseline, 1.0) if device == "cpu" else math.nan
    return found | {"fingerprint": _fingerprint(results), "tolerance": _TOLERANCE[work.dtype]}


def median_ms(step: Step, seconds: float) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def agree(ours: Result, theirs: Result) -> bool:
    a, b = np.array(ours["fingerprint"]), np.array(theirs["fingerprint"])
    return bool(np.all(np.abs(a - b) <= ours["tolerance"] * b[:, :1]))


def _fingerprint(results: list[Any]) -> list[list[float]]:
    """For each result, its norm and its inner product with a fixed Gaussian vector."""
    flat = [to_numpy(result).astype(np.float64).ravel() for result in results]
    probe = np.random.RandomState(1)
    return [[float(np.linalg.norm(x)), float(x @ probe.randn(x.size))] for x in flat]


def _peak_mib(*, reset: bool = False) -> float:
    """The peak resident size, or NaN where there is no Linux to tell it."""
    with contextlib.suppress(OSError, IndexError):
        if reset:
            Path("/proc/self/clear_refs").write_text("5")
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return math.nan


if __name__ == "__main__":
    print(json.dumps(measure(**json.loads(sys.argv[1]))))
