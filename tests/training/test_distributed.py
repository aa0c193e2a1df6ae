"""Two real MPI processes on this machine."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphlab as mx

RANKS = Path(__file__).with_name("ranks.py")
EXAMPLE = Path(__file__).parents[2] / "examples/train_distributed.py"
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")

pytestmark = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")), reason="needs the extra 'mpi'"
)


def launch(*arguments, ranks=2, **settings):
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *arguments]
    env = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")} | settings
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=env, text=True, **streams) as launcher:
        try:
            output, _ = launcher.communicate(timeout=180)
        finally:
            launcher.terminate()  # which, unlike a kill, it passes on to the ranks
    return launcher.returncode, output


def test_the_store_and_modules_agree_or_say_why_not():
    status, output = launch(RANKS, "agree", GRAPHLAB_BACKEND="interpreter")
    assert (status, output.count("passed")) == (0, 2), output


def test_two_ranks_reach_the_weights_of_one_with_the_doubled_batch(tmp_path):
    for ranks, backend in [(1, "interpreter"), (2, "native")]:
        options = ["--epochs", "1", "--channels", "4", "--save", tmp_path / str(ranks)]
        status, output = launch(EXAMPLE, *options, ranks=ranks, GRAPHLAB_BACKEND=backend)
        assert status == 0 and f"{ranks} processes" in output, output
    (one, _), (two, _) = (mx.model.load_params(tmp_path / name, 1) for name in "12")
    for name, weight in one.items():
        np.testing.assert_allclose(two[name].asnumpy(), weight.asnumpy(), atol=2e-5)


@pytest.mark.parametrize(
    ("scenario", "messages"),
    [
        ("raise", ["DistributedError: rank 1 failed: ValueError: a bad shard"]),
        ("stuck", ["ending all ranks, because rank 1 failed: ValueError: a bad shard"]),
        ("exit", ["out of data", "rank 0 calls init, but rank 1 has ended"]),
    ],
)
def test_one_ranks_end_is_that_of_all(scenario, messages):
    status, output = launch(RANKS, scenario)
    assert status != 0 and all(message in output for message in messages), output


def test_a_rank_that_never_joins():
    status, output = launch(RANKS, "absent", GRAPHLAB_MPI_TIMEOUT="1")
    assert status != 0 and "no shard here" in output, output
