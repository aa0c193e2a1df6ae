import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import graphlab as mx
from graphlab.cli import commands as cli

W = np.arange(6, dtype="float32").reshape(2, 3) / 10
X = np.array([[1.0, 2, 3], [0, -1, 1]])
PROBABILITIES = np.exp(X @ W.T) / np.exp(X @ W.T).sum(1, keepdims=True)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds a checkpoint and x.npy, in float64."""
    monkeypatch.chdir(tmp_path)
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    net = mx.sym.SoftmaxOutput(net, name="softmax")
    mx.model.save_checkpoint("net", 7, net, {"fc_weight": mx.nd.array(W)}, {})
    np.save("x.npy", X)
    return lambda line: (cli.main(line.split()), *capsys.readouterr())


def test_run(run):
    status, out, _ = run("run net --epoch 7 --input data=x.npy -o out.npz")
    assert (status, out) == (0, "output softmax_output: float32 (2, 2)\n")
    with np.load("out.npz") as saved:
        np.testing.assert_allclose(saved["softmax_output"], PROBABILITIES, atol=1e-6)


@pytest.mark.parametrize("node", ["fc", "fc_output"])
def test_run_a_part(run, node):
    assert run(f"run net --epoch 7 --input data=x.npy --output {node} -o y.npy")[0] == 0
    np.testing.assert_allclose(np.load("y.npy"), X @ W.T, atol=1e-6)


def test_export(run):
    assert run("export net --epoch 7 --shape data=N,3 -o net.onnx")[0] == 0
    (result,) = onnxruntime.InferenceSession("net.onnx").run(None, {"data": X.astype("float32")})
    np.testing.assert_allclose(result, PROBABILITIES, atol=1e-6)
    assert run("export net --epoch 7 -o net.safetensors")[0] == 0
    assert (mx.nd.load("net.safetensors")["fc_weight"].asnumpy() == W).all()


def test_summary_and_drawing_of_a_part(run):
    status, out, _ = run("summary net-symbol.json --shape data=N,3 --output fc")
    assert (status, "fc" in out, "softmax" in out) == (0, True, False)
    assert run("viz net-symbol.json --output fc -o part.dot")[0] == 0
    assert "softmax" not in Path("part.dot").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run net --input data=x.npy -o y.npz", "net-0000.params: No such file"),
        ("run net --epoch 7 -o y.npz", "neither --input nor the checkpoint gives data\n"),
        ("run net --epoch 7 --input x=x.npy -o y.npz", "no argument 'x', only data"),
        ("run net --epoch 7 --input data=net-symbol.json -o y.npz", "not an .npy file"),
        ("run net --epoch 7 --input data=x.npy -o y.txt", "must end in one of .npz"),
        ("run net --epoch 7 --output fc --output softmax -o y.npy", "there are 2 outputs"),
        ("export net --epoch 7 --output fc1 -o y.onnx", "no node 'fc1'; the nearest are fc"),
        ("export net --epoch 7 --shape data=N,4 -o y.onnx", "FullyConnected 'fc'"),
        ("exec none.py", "none.py: No such file"),
    ],
)
def test_errors(run, line, message):
    status, _, error = run(line)
    assert (status, error.count("\n")) == (1, 1)
    assert message in error
    assert not list(Path().glob("y.*"))


SCRIPT = """
import sys
import mxnet as mx
import mxnet.ndarray.linalg
from mxnet.symbol import Symbol
import neighbour
print(__name__, sys.argv[1:], Symbol is mx.sym.Symbol, neighbour.nd.ones(2).sum().asscalar())
from mxnet.gluon import model_zoo
"""


def test_exec(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("from mxnet import nd")
    command = [sys.executable, "-m", "graphlab", "exec", tmp_path / "script.py", "--help", "-o"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "__main__ ['--help', '-o'] True 2.0\n")
    assert 'script.py", line 8' in done.stderr.splitlines()[1]
    assert "from-mxnet.md" in done.stderr
