"""What any version has saved must keep its meaning."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.formats.params import read_params, write_params
from tests.data import save_files

DATA = Path(save_files.__file__).parent
X, W = np.array([[0.3, -1.2], [0.8, 0.5], [-0.4, 0.9]]), np.array([0.7, -0.6])


@pytest.fixture(params=sorted(path.name for path in DATA.glob("[0-9]*")))
def folder(request):
    return DATA / request.param


def loop(x, w):
    return np.tanh(w * loop(x[:-1], w) + x[-1]) if len(x) else np.zeros(2)


def branches(x, w):
    def turns(h, limit):
        if limit == 0 or h @ h <= 0.1:
            return [h]
        return [h, *turns(h / 2 if h.max() > 1 else np.sin(h) * w, limit - 1)]

    states = turns(np.exp(x).sum(axis=0), 6)
    return sum(states[1:]) + turns(states[-1] + 3, 50)[-1]


def recurrent(x, w):
    states = [w]
    for row in x:
        states.append(np.tanh(w[0] * row + w[1] * states[-1] + w.sum()))
    return np.ravel(states[1:])


FORMULAS = {
    "branches": branches,
    "recurrent": recurrent,
    "logdet": lambda x, w: np.linalg.slogdet(x @ x.T + np.eye(len(x)))[1] / 2,
    "loop": loop,
    "mixed": lambda x, w: np.sum((x @ x.T + np.eye(len(x))) ** 2) + np.max(x[1:] * w) / len(x),
}


def evaluate(path):
    graph, given = mx.sym.load(path), {"x": X, "w": W}
    arrays = {name: mx.nd.array(given[name], dtype="float64") for name in graph.list_arguments()}
    return np.concatenate([y.asnumpy().ravel() for y in graph.eval(**arrays)])


def saved(pattern):
    """Older versions lack some kinds of files."""
    return sorted(path.relative_to(DATA).as_posix() for path in DATA.glob(f"[0-9]*/{pattern}"))


@pytest.mark.parametrize("path", saved("*-gradient.json"))
def test_graphs_and_their_gradients(path):
    folder, name = (DATA / path).parent, Path(path).name.removesuffix("-gradient.json")

    def total(point):
        return np.sum(FORMULAS[name](point[:6].reshape(X.shape), point[6:]))

    assert_allclose(evaluate(folder / f"{name}.json"), FORMULAS[name](X, W), rtol=1e-12)
    point, steps = np.append(X, W), 1e-6 * np.eye(8)[: 6 if name == "logdet" else 8]
    slopes = [(total(point + step) - total(point - step)) / 2e-6 for step in steps]
    assert_allclose(evaluate(folder / f"{name}-gradient.json"), slopes, atol=1e-7)


@pytest.mark.parametrize(
    "name", ["classic.params", "classic.npz", "classic.safetensors", "numpy.params"]
)
def test_arrays(folder, name):
    loaded, expected = mx.npx.load(folder / name), save_files.arrays((2, 3), (), (0, 2))
    assert len({array.dtype for array in loaded.values()}) >= 12
    for key, array in loaded.items():
        assert_array_equal(array.asnumpy(), expected[key], strict=True)


def test_training_resumes_from_a_checkpoint(folder):
    saved, later = np.loadtxt(folder / "layers-predictions.txt")
    module = mx.mod.Module.load(folder / "layers", 2, load_optimizer_states=True)
    assert_allclose(save_files.train(module, range(2, 2)).ravel(), saved, atol=1e-5)
    save_files.train(module, range(2, 4))

    # A bias before BatchNorm has a gradient of 0, so Adam moves it by rounding errors alone.
    def errors(bias):
        module.set_params({"c_bias": mx.nd.array(bias)}, {}, allow_missing=True)
        return save_files.train(module, range(4, 4)).ravel() - later

    start = module.get_params()[0]["c_bias"].asnumpy().astype(float)
    assert_allclose(
        scipy.optimize.root(errors, start, method="lm", options={"eps": 1e-3}).fun, 0, atol=1e-4
    )


@pytest.mark.parametrize("path", saved("network-symbol.json"))
def test_an_exported_network(path):
    folder = (DATA / path).parent
    network = mx.gluon.SymbolBlock.imports(DATA / path, "data", folder / "network-0000.params")
    found = network(mx.nd.array(save_files.LAYERS_INPUT)).asnumpy()
    assert_allclose(found, np.loadtxt(folder / "network-predictions.txt"), atol=1e-5)


def test_files_of_a_newer_format_are_refused(folder):
    graph = json.loads((folder / "loop.json").read_text())
    graph["attrs"]["graphlab_format"] = ["int", 2]
    with pytest.raises(mx.MXNetError, match="needs a newer graphlab"):
        mx.sym.load_json(json.dumps(graph))
    data = (folder / "numpy.params").read_bytes().replace(b"\xca\xfa\x93", b"\xcb\xfa\x93")
    with pytest.raises(mx.MXNetError, match="needs a newer graphlab"):
        mx.nd.load_frombuffer(data)
    arrays, names = read_params(io.BytesIO((folder / "layers-0002.states").read_bytes()))
    write_params(file := io.BytesIO(), arrays, [names[0].replace("1", "2"), *names[1:]])
    with pytest.raises(mx.MXNetError, match="needs a newer graphlab"):
        mx.optimizer.get_updater(mx.optimizer.Adam()).set_states(file.getvalue())


def test_ops_keep_the_signatures_that_files_rely_on():
    """A line of ops.txt may change only so that old files mean the same, as by a new default.

    To write the list again: `python tests/data/save_files.py --ops > tests/data/ops.txt`.
    """
    assert save_files.signatures() == (DATA / "ops.txt").read_text().splitlines()


def test_pickles(folder):
    old, new = pickle.loads((folder / "objects.pickle").read_bytes()), save_files.objects()
    kinds = [mx.tree.map(type, objects) for objects in (old, new)]
    assert kinds[0] == kinds[1]
    assert [x.tolist() for x in old["arrays"]] == [[1, 2]] * 2
    assert old["symbols"][0].list_arguments() == new["symbols"][0].list_arguments()
    assert old["function"] == new["function"]
    assert next(old["iterator"]).label[0].tolist() == [0, 1]
    old["metric"].update([mx.nd.ones(1)], [mx.nd.ones(1)])
    assert old["metric"].get()[1] == [1, 0]
    weights = [mx.nd.ones(1), mx.nd.ones(1)]
    for objects, weight in zip((old, new), weights, strict=True):
        mx.optimizer.get_updater(objects["optimizer"])(0, mx.nd.ones(1), weight)
    assert weights[0].tolist() == weights[1].tolist() != [1]
