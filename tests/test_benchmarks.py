"""The benchmark still runs. Nothing here depends on how long anything takes."""

import functools

import pytest

import graphlab as mx
from benchmarks import measure, modes
from benchmarks.__main__ import main
from benchmarks.backends import mxnet_vocabulary
from benchmarks.workloads import WORKLOADS, make

QUICK = ["--rounds", "1", "--seconds", "0", "--scale", "0.05"]


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    here = functools.cache(lambda turn, **job: measure.measure(**job))
    monkeypatch.setattr(measure, "measure_apart", here)
    monkeypatch.setattr(measure, "import_apart", lambda _: {"ms": 1.0, "version": "0"})


def test_every_mode_prints_a_table(in_process, monkeypatch, capsys):
    monkeypatch.setattr(modes, "DEEP", (4, 4, 128))
    monkeypatch.setattr(
        modes, "resnet18", lambda: mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
    )
    names = ["mlp_small", "gp_64", "small_eager"]
    assert main([*names, "--backends", "graphlab,graphlab-eager", *QUICK]) == 0
    tables = capsys.readouterr().out.split("\n## ")[1:]
    assert len(tables) == len(modes.MODES)
    for table in tables:
        rows = table.strip().splitlines()[2:]
        assert len(rows) > 2 and len({row.count("|") for row in rows}) == 1


def test_results_that_differ_get_no_ratio(in_process, monkeypatch, capsys):
    def shifted(work, device):
        step = measure.BACKENDS["graphlab"](work, device)
        return lambda: [result + 1 for result in step()]

    monkeypatch.setitem(measure.BACKENDS, "graphlab-eager", shifted)
    assert main(["step", "mlp_small", "--backends", "graphlab,graphlab-eager", *QUICK]) == 1
    assert capsys.readouterr().out.endswith("| wrong |\n")


def test_a_missing_peer_is_left_out_with_advice(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    monkeypatch.setenv("PEER_PYTHON", str(tmp_path / "python"))
    assert main(["step", "mlp_small", "--backends", "graphlab,jax", *QUICK]) == 0
    out, err = capsys.readouterr()
    assert "| mlp_small |" in out and "jax" not in out and "pip install jax" in err


@pytest.mark.parametrize("name", WORKLOADS)
def test_each_workload_is_a_scalar_loss(name):
    work = make(name, 0.01)
    variables = {n: mx.sym.var(n, shape=x.shape) for n, x in work.arrays.items()}
    loss = work.loss(mxnet_vocabulary(mx, mx.sym, work.dtype), **variables)
    assert loss.infer_shape()[1] == [(1,)]
