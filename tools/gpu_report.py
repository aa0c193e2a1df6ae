"""Run every check and benchmark on a GPU in under nine minutes, and write one report."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from graphlab.formats.atomic import write_atomically

ROOT = Path(__file__).resolve().parent.parent
GRACE_SECONDS = 5
"""After its interrupt, a part has this long to print what it has found."""

_DEVICE = "import cupy, graphlab as mx; cupy.show_config(); print(mx.nd.ones(2, mx.gpu()) + 1)"
_DEFAULT_TO_GPU = "from graphlab import context; context.set_default(context.gpu())"
_SIMULATE = "from tests import simulated_gpu; simulated_gpu.install()"


class Part(NamedTuple):
    """Arguments for Python, and code that it and the processes that it starts run first."""

    title: str
    arguments: Sequence[str | Path]
    startup: str = ""


class Stage(NamedTuple):
    """Parts that run side by side."""

    seconds: float
    parts: Sequence[Part]


class Outcome(NamedTuple):
    part: Part
    verdict: str
    seconds: float
    output: str


def stages(suites: Path) -> list[Stage]:
    """Each benchmark has the device to itself."""
    pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    others = [f"--ignore=tests/{folder}" for folder in ("executor/cuda", "onnx", "viz")]
    others += ["--continue-on-collection-errors", "-k", "gpu"]
    checks = [
        Part("The back end's tests", [*pytest, "tests/executor/cuda"]),
        Part("Every op, and other tests", [*pytest, *others]),
        Part("Conformance", [suites / "conformance/run.py", "--ctx", "gpu"]),
    ]
    for backend in ("graphlab", "graphlab-compiled"):
        for cases in ("numerics", "numerics/higher"):
            arguments = ["--backend", backend, "--dir", str(suites / cases)]
            title = f"{cases.capitalize()}, {backend}"
            checks.append(Part(title, [suites / "numerics/run.py", *arguments], _DEFAULT_TO_GPU))
    timing = ["--device", "gpu", "--rounds", "1", "--seconds", "0.2"]
    return [
        Stage(20, [Part("The device", ["-c", _DEVICE])]),
        Stage(190, checks),
        Stage(150, [Part("The benchmark", ["-m", "benchmarks", "step", *timing])]),
        Stage(150, [Part("The suites' benchmark", [suites / "bench/run.py", *timing])]),
    ]


def run_part(part: Part, seconds: float) -> Outcome:
    """A part that runs out of time keeps the output that it has."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        Path(folder, "sitecustomize.py").write_text(part.startup)
        paths = filter(None, [folder, str(ROOT), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUNBUFFERED": "1"}
        start = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, *part.arguments],
            cwd=ROOT,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(seconds)
            verdict = f"failed with status {status}" if status else "passed"
        except subprocess.TimeoutExpired:
            verdict = "out of time"
        for number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(GRACE_SECONDS if number == signal.SIGINT else 1)
        output.seek(0)
        text = output.read().decode(errors="replace")
    return Outcome(part, verdict, time.monotonic() - start, text)


def report(title: str, outcomes: Sequence[Outcome]) -> str:
    """A table of verdicts, and then all that each part printed, in Markdown."""
    lines = [f"# {title}", "", "| Part | Verdict | Seconds |", "|---|---|---|"]
    lines += [f"| {x.part.title} | {x.verdict} | {x.seconds:.0f} |" for x in outcomes]
    for part, _, _, output in outcomes:
        command = shlex.join(["python", *map(str, part.arguments)])
        lines += ["", f"## {part.title}", ""]
        lines += [f"    {line}" for line in (f"$ {command}", *output.splitlines())]
    return "\n".join(lines) + "\n"


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 0 only if every part passed."""
    parser = argparse.ArgumentParser(prog="python -m tools.gpu_report", description=__doc__)
    add = parser.add_argument
    add("--suites", type=Path, default=ROOT.parent / "shared", help="default: ../shared")
    add("--out", type=Path, default=Path("gpu-report.md"), help="default: gpu-report.md")
    add("--simulate", action="store_true", help="use the simulated GPU, to try this command")
    options = parser.parse_args(arguments)
    title = "graphlab on a simulated GPU" if options.simulate else "graphlab on a GPU"
    outcomes: list[Outcome] = []
    for seconds, parts in stages(options.suites.resolve()):
        if options.simulate:
            parts = [part._replace(startup=f"{_SIMULATE}\n{part.startup}") for part in parts]
        with ThreadPoolExecutor(len(parts)) as pool:
            for outcome in pool.map(run_part, parts, [seconds] * len(parts)):
                print(f"{outcome.part.title}: {outcome.verdict}", flush=True)
                outcomes.append(outcome)
                write_atomically(options.out, report(title, outcomes).encode())
    print(f"The report is {options.out}")
    return int(any(outcome.verdict != "passed" for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
