"""A compiled function sees what plain Python would see."""

import dataclasses
import functools
import pickle
import random
import sys
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp
from graphlab.executor import function

X = np.array([1.0, 2.0])
batch = None


def weighted(x):
    return mnp.sum(batch * x)


def cube_sum(x):
    return mnp.sum(x**3)


@mx.jit
def decorated(x):
    return 2 * x


class Model:
    bias = 1.0

    def __init__(self):
        self.w, self.inner, self.history = np.ones(2), types.SimpleNamespace(scale=1), []

    @property
    def shifted(self):
        return self.w + self.bias

    def __call__(self, x):
        return self.shifted * x * self.inner.scale


@pytest.fixture
def compilations(monkeypatch):
    jobs, build = [], function.compile_job
    monkeypatch.setattr(function, "compile_job", lambda job: jobs.append(job) or build(job))
    return jobs


@pytest.mark.parametrize("array", [np.array, mnp.array])
def test_a_global_that_is_rebound_reaches_a_helper_and_compiles_twice(
    array, compilations, monkeypatch
):
    gradient = mx.grad(lambda x: weighted(x))
    for step in range(5):
        monkeypatch.setattr(sys.modules[weighted.__module__], "batch", array(X * step))
        assert_array_equal(gradient(X), X * step)
    assert len(compilations) == 2


@pytest.mark.parametrize("array", [np.array, mnp.array, mx.nd.from_numpy])
@pytest.mark.parametrize(
    "use", [lambda w: w, lambda w: w * w, lambda w: w[::-1], lambda w: float(w.sum().item())]
)
def test_an_array_that_changes_in_place(array, use):
    memory = X.copy()
    w = array(memory)
    f = mx.jit(lambda x: x * use(w))
    for value in (3, 4):
        (memory if array is mx.nd.from_numpy else w)[0] = value
        assert_array_equal(f(np.ones(2)), np.asarray(use(np.array([value, 2.0]))) * np.ones(2))


@pytest.mark.parametrize(
    "change",
    [
        lambda m: setattr(m, "w", X),
        lambda m: m.w.fill(5),
        lambda m: setattr(m, "bias", 3.0),
        lambda m: setattr(m.inner, "scale", 2),
    ],
)
@pytest.mark.parametrize("route", ["closure", "argument", "method", "partial"])
def test_an_attribute_that_changes(change, route):
    model = Model()
    f = {
        "closure": mx.jit(lambda x: model(x)),
        "argument": functools.partial(mx.jit(lambda m, x: m(x)), model),
        "method": mx.jit(model.__call__),
        "partial": mx.jit(functools.partial(Model.__call__, model)),
    }[route]
    f(X)
    change(model)
    assert_array_equal(f(X), model(X))


def test_items_of_containers_and_slots():
    @dataclasses.dataclass(slots=True)
    class Term:
        power: int

    terms = {"all": [Term(1)]}
    f = mx.jit(mx.grad(lambda x: sum(x**term.power for term in terms["all"])))
    assert f(3.0) == 1
    terms["all"].append(Term(2))
    assert f(3.0) == 7
    terms["all"][0].power = 3
    assert f(3.0) == 33


def test_a_nested_compiled_function_shows_what_it_reads():
    scale = 1
    inner = mx.jit(lambda x: x * scale)
    outer = mx.grad(lambda x: inner(x))
    assert outer(1.0) == 1
    scale = 2
    assert outer(1.0) == 2


def test_generators_iterators_and_counters_move_on():
    rng, batches, state = np.random.default_rng(0), iter(range(9)), {"step": 0}

    def stepped(x):
        state["step"] += 1
        return x * state["step"]

    for draw in (rng.normal, np.random.normal, random.random):
        f = mx.jit(lambda x, draw=draw: x + draw())
        assert len({f(0.0).item() for _ in range(3)}) == 3
    for f in map(mx.jit, (lambda x: x + next(batches), stepped)):
        assert [f(1.0).item() for _ in range(3)] == [1, 2, 3]


def test_an_attribute_or_a_string_is_not_the_global_of_that_name(monkeypatch):
    log, settings = [], types.SimpleNamespace(batch=2.0, input={"batch": 3.0})

    def f(x):
        log.append("traced")
        return x * settings.batch * settings.input["batch"]

    def look_up(name):
        return globals()[name]

    f, by_helper = mx.jit(f), mx.jit(lambda x: x * look_up("batch"))
    by_module = mx.jit(lambda x: x * sys.modules[__name__].batch)
    for step in range(3):
        monkeypatch.setitem(globals(), "batch", step)
        assert_array_equal([f(X), by_helper(X), by_module(X)], [6 * X, step * X, step * X])
    assert log == ["traced"]


def test_what_is_not_read_causes_no_new_trace():
    model, log, count, w = Model(), [], [0], mnp.ones(2, dtype="float64")

    @mx.jit
    def f(x):
        log.append("traced")
        count[0] += 1
        return model(x) * w

    for step in range(3):
        model.history.append(step)
        w[:] = step
        assert_array_equal(f(X), 2 * X * step)
    assert log == ["traced"] and count == [1]


def test_writing_to_an_outer_array_after_using_it_is_refused():
    w = mnp.ones(2, dtype="float64")

    def f(x):
        y = x * w
        w[:] = 0
        return y

    with pytest.raises(TypeError, match="writes to an array from outside"):
        mx.jit(f)(X)


@pytest.mark.parametrize(
    "f",
    [
        lambda x, a, b: x * (b - a),
        lambda x, a, b: (b - a) / 2 * x + abs(-a) % 7,
        lambda x, a, b: mnp.clip(x, 0, b - a),
        lambda x, a, b: mnp.where(x > b - a - 29, b - a, x),
        lambda x, a, b: x * mnp.sqrt(b - a),
        lambda x, a, b: mnp.array([b - a, 1]) + mnp.full(2, b - a),
        lambda x, a, b: mnp.array(np.float32(2) * (b - a)) * x,
        lambda x, a, b: (b - a) * x.as_nd_ndarray() + (b - a),
        lambda x, a, b: mx.nd.contrib.foreach(lambda r, s: (s, s + r), x, b - a)[0],
    ],
)
def test_python_floats_behave_as_in_eager_mode(f):
    arguments = mnp.array([1, 2]), 1_700_000_000.0, 1_700_000_030.0
    compiled, eager = mx.jit(f)(*arguments), f(*arguments)
    assert type(compiled) is type(eager)
    assert_allclose(compiled.asnumpy(), eager.asnumpy(), rtol=1e-6, strict=True)


def test_transformed_functions_pickle():
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    for f in (mx.jit(cube_sum), mx.hessian(cube_sum), mx.jacobian(mx.grad(cube_sum, (0,)))):
        assert_array_equal(f(X), pickle.loads(pickle.dumps(f))(X))
