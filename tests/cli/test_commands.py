import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import graphlab as mx
from graphlab.cli import commands as cli
from graphlab.cli.demo.picture import draw_forecast

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds net.json."""
    monkeypatch.chdir(tmp_path)
    mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=5, name="fc").save("net.json")

    def run(line):
        try:
            status = cli.main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("command", ["", *cli._COMMANDS])
def test_help(run, command):
    status, out, _ = run(f"{command} --help")
    assert (status, out[:15]) == (0, "usage: graphlab")


def test_version_as_a_module():
    command = [sys.executable, "-m", "graphlab", "--version"]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == f"graphlab {mx.__version__}\n"


def test_summary(run):
    status, out, _ = run("summary net.json --shape data=N,3,4 --memory 1MiB")
    assert status == 0
    assert all(text in out for text in ("(N, 5)", "Total params: 65", "largest N"))
    assert "(7, 5)" in run("summary net.json --shape data=(N,3) --size N=7")[1]


def test_viz(run):
    assert run("viz net.json -o forward.dot --shape data=N,3") == (0, "", "")
    assert run("viz net.json -o both.dot --shape data=N,3 --backward") == (0, "", "")
    forward, both = (Path(name).read_text("utf-8") for name in ("forward.dot", "both.dot"))
    assert "fc" in forward
    assert both.count("->") > forward.count("->") > 0


def test_ops(run):
    assert re.search(r"^linalg\.potrf +The Cholesky factor", run("ops")[1], re.MULTILINE)
    status, out, _ = run("ops linalg.potrf")
    assert status == 0
    assert all(text in out for text in ("(..., n, n) -> (..., n, n)", "n**3/3", "lower: True or"))
    assert run("ops _linalg_potrf")[1] == run("ops mx.sym.linalg.potrf")[1] == out


def test_the_op_reference_is_fresh():
    # In a process of its own, where no test has registered an op.
    command = [sys.executable, "-X", "utf8", "-m", "graphlab", "ops", "--markdown"]
    fresh = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    is_fresh = fresh == (ROOT / "docs/ops.md").read_text(encoding="utf-8")
    assert is_fresh, "run: make generate"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("draw", 2, "invalid choice"),
        ("viz net.json", 2, "-o"),
        ("summary net.json --shape 1,2", 2, "data=N,3,224,224"),
        ("summary net.json --shape data=Nx784", 2, "data=N,3,224,224"),
        ("summary net.json --shape data=1.5,2", 2, "the shape of 'data'"),
        ("summary net.json --shape data=1,2 --shape data=2,2", 2, "twice"),
        ("summary net.json --size N=x", 2, "N=32"),
        ("summary net.json --memory lots", 2, "8GiB"),
        ("summary missing.json", 1, "missing.json: No such file"),
        ("summary net.json --shape dta=1,2", 1, "no argument 'dta'"),
        ("summary net.json --shape data=1,2 --shape fc_weight=5,3", 1, "FullyConnected 'fc'"),
        ("viz net.json -o net.bmp", 1, ".svg"),
        ("viz net.json -o missing/net.dot", 1, "missing/net.dot"),
        ("ops linalg.potrg", 1, "did you mean"),
        ("demo -o net.json", 1, "net.json"),
    ],
)
def test_an_error_is_one_line(run, line, status, message):
    result, out, err = run(line)
    assert (result, out, err.count("\n")) == (status, "", 1)
    assert err.startswith("graphlab")
    assert message in err


def test_demo_without_matplotlib(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, report, _ = run("demo -o here")
    assert status == 0
    assert all(text in report for text in ("(N, 1)", "N**3", "extra 'plot'"))
    assert float(re.search(r"root mean square error ([\d.]+)", report)[1]) < 3
    assert [path.name for path in Path("here").iterdir()] == ["graph.html"]


@pytest.mark.skipif(not find_spec("matplotlib"), reason="needs the extra 'plot'")
def test_the_forecast_picture(tmp_path):
    years = np.arange(10.0)
    draw_forecast(tmp_path / "f.png", years, years, years < 7, years[7:], np.ones(3))
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
