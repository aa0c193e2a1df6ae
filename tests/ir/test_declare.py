"""Ops declared outside the package."""

from __future__ import annotations

import json
import traceback
from typing import Literal

import numpy as np
import pytest
from scipy import special

import graphlab as mx
from graphlab.ops import composite, elementwise, primitive, sample

pytestmark = pytest.mark.usefixtures("own_ops")
SAME = "(...) -> (...)"


def declare_erf(declare):
    @declare("own_erf", shape=SAME, dtypes=["float32", np.float64], samples=[sample((5,), scale=2)])
    def erf(data, *, scale: float = 1.0):
        """The error function."""
        return scale * special.erf(data)

    @erf.gradient("data")
    def gradient(grad, out, data, *, scale):
        return grad * mx.nd.exp(-data * data) * (2 * scale / np.sqrt(np.pi))


@pytest.mark.parametrize("declare", [primitive, elementwise])
def test_an_op_works_everywhere(declare, backend):
    declare_erf(declare)
    x = np.array([0.0, 0.5])
    values, slope = 3 * special.erf(x), 6 / np.sqrt(np.pi) * np.exp(-x * x)
    np.testing.assert_allclose(mx.nd.own_erf(mx.nd.array(x), scale=3).asnumpy(), values, 1e-6)
    assert "The error function." in mx.sym.own_erf.__doc__

    text = (mx.sym.own_erf(mx.sym.var("x"), 3) + 1).tojson()
    assert json.loads(text)["nodes"][1]["op"] == "own_erf"
    executor = mx.sym.load_json(text).simple_bind(mx.cpu(), "add", x=(2,))
    np.testing.assert_allclose(executor.forward(x=x)[0].asnumpy(), values + 1, 1e-6)
    executor.backward()
    executor.backward()
    np.testing.assert_allclose(executor.grad_dict["x"].asnumpy(), 2 * slope, 1e-6)

    hessian = mx.hessian(lambda x: mx.nd.own_erf(x, scale=3).sum().reshape(()))(x)
    np.testing.assert_allclose(hessian.reshape(2, 2), np.diag(-2 * x * slope), atol=1e-12)
    mx.test_utils.check_op("own_erf")


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: np.where(x > 0, x, 0.1 * x),
        lambda x: np.clip(x, -0.5, 0.5),
        lambda x: np.sinc(x),
        lambda x: np.asarray(x) * 2,
        lambda x: np.array(x, copy=True),
        lambda x: np.piecewise(x, [x < 0], [-1, 1]),
        lambda x: x if np.all(x > -100) else -x,
        lambda x: np.ones_like(x),
        lambda x: np.float64(2) * x,
        lambda x: x.real**2,
        lambda x: 1.5 + 0 * x,
    ],
)
def test_any_elementwise_formula_runs_in_a_compiled_graph(formula):
    elementwise("formula")(formula)
    x = np.array([-1, 0.25, 2], np.float32)
    (result,) = (mx.sym.formula(mx.sym.var("x")) + 1).eval(x=mx.nd.array(x))
    np.testing.assert_allclose(result.asnumpy(), formula(x) + 1, 1e-6)


def test_parameters_survive_json():
    @composite("tagged")
    def tagged(x: Undefined, *, tags: tuple[str, ...], modes: tuple[Literal["a", "b"], ...]):  # noqa: F821
        return x * (len(tags) + 10 * len(modes))

    symbol = mx.sym.tagged(mx.sym.var("x"), tags=["p", "q r"], modes="b")
    assert mx.sym.load_json(symbol.tojson()).eval(x=mx.nd.ones(1))[0].asscalar() == 12


def test_declaring_again_and_removing():
    composite("scaled")(lambda x: 2 * x)
    old = mx.sym.scaled(mx.sym.var("x"))
    assert mx.nd.scaled(mx.nd.ones(1)).asscalar() == 2
    composite("scaled")(lambda x: 3 * x)
    assert mx.nd.scaled(mx.nd.ones(1)).asscalar() == 3
    mx.ops.unregister("scaled")
    assert not hasattr(mx.nd, "scaled")
    assert old.eval(x=mx.nd.ones(1))[0].asscalar() == 2


@pytest.mark.parametrize("name", ["exp", "linalg_potrf", "var", "array", "Custom", "add"])
def test_built_in_names_are_taken(name):
    with pytest.raises(mx.MXNetError, match="exists already"):
        composite(name)(lambda x: x)


def test_the_ops_of_others_stay():
    with pytest.raises(mx.MXNetError, match="built in"):
        mx.ops.unregister("exp")
    composite("theirs")(eval("lambda x: x", {}))
    with pytest.raises(mx.MXNetError, match="exists already"):
        composite("theirs")(lambda x: x)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (lambda: primitive(lambda x: x), "needs a name"),
        (lambda: primitive("two words"), "cannot be the name"),
        (lambda: primitive("f", shapes=SAME), "no option 'shapes'"),
        (lambda: primitive("f")(np.exp), "must be a `def`"),
        (lambda: primitive("f")(lambda x, scale=1: x), r"comes after `\*`"),
        (lambda: primitive("f")(lambda x, *, scale: x), "scale needs an annotation"),
        (lambda: primitive("f")(lambda out: out), "'out' is a keyword"),
        (lambda: primitive("f", shape="(n), (n) -> (n)")(lambda x: x), "must describe"),
        (lambda: primitive("f", inplace={"y": 0})(lambda x: x), "not 'y'"),
        (lambda: primitive("f", dtypes=["text"])(lambda x: x), "not a dtype"),
        (lambda: primitive("f")(lambda x: x).gradient("y"), "not 'y'"),
        (lambda: primitive("f")(lambda x: x).shape(lambda s, x, *, k: x), "no parameter 'k'"),
    ],
)
def test_malformed_declarations(declaration, message):
    with pytest.raises(mx.MXNetError, match=message):
        declaration()


@pytest.mark.parametrize(
    ("shape", "kernel", "message"),
    [
        (None, lambda x: x, "declares no shape rule"),
        (lambda solver, x: list(x), lambda x: x, "must give a tuple of sizes"),
        (lambda solver, x: (x[0] / 2,), lambda x: x, "must give a tuple of sizes"),
        (lambda solver, x: None, lambda x: x, "must give a tuple of sizes"),
        ("(n) -> (n), (n)", lambda x: (x, x), "outputs="),
        ("(n) -> ()", lambda x: None, "must return"),
        (SAME, lambda x: (x, x), "must return"),
        (SAME, lambda x: x[:1], "the rule says"),
    ],
)
def test_incomplete_rules(shape, kernel, message):
    primitive("f", shape=shape)(kernel)
    with pytest.raises(mx.MXNetError, match=f"^f.*{message}"):
        mx.nd.f(mx.nd.ones(2))
    with pytest.raises(mx.MXNetError, match=f"^f.*{message}"):
        mx.sym.f(mx.sym.var("x")).eval(x=mx.nd.ones(2))


def test_a_composite_must_return_values():
    composite("f")(lambda x: None)
    with pytest.raises(mx.MXNetError, match="must return"):
        mx.nd.f(mx.nd.ones(2))


def test_a_gradient_is_never_zero_by_omission():
    op = elementwise("f")(lambda x, y: x * y)
    symbol = mx.sym.f(mx.sym.var("x", shape=(2,)), mx.sym.var("y", shape=(2,)))
    with pytest.raises(mx.MXNetError, match="f has no gradient"):
        symbol.gradient(["x"])
    op.gradient("x")(lambda grad, out, x, y: grad * y)
    assert len(symbol.gradient(["x"])) == 1
    with pytest.raises(mx.MXNetError, match="no gradient for 'y'"):
        symbol.gradient(["y"])
    op.gradient("y")(lambda grad, out, x, y: np.ones(2))
    with pytest.raises(mx.MXNetError, match="from ops, but it gave a ndarray"):
        symbol.gradient(["y"])


@pytest.mark.parametrize("place", ["kernel", "shape", "gradient"])
@pytest.mark.parametrize("error", [KeyError, mx.ShapeError])
def test_exceptions_keep_their_traceback(place, error, backend):
    def culprit(where, value):
        if where == place:
            raise error("mine")
        return value

    op = primitive("f", shape=lambda solver, x: culprit("shape", x))(lambda x: culprit("kernel", x))
    op.gradient("x")(lambda grad, out, x: culprit("gradient", grad))

    def eager():
        x = mx.nd.ones(2)
        x.attach_grad()
        with mx.autograd.record():
            mx.nd.f(x).backward()

    def bound():
        mx.sym.f(mx.sym.var("x")).simple_bind(mx.cpu(), x=(2,)).forward()

    for run in (eager, bound, lambda: mx.grad(lambda x: (mx.nd.f(x) ** 2).sum())(np.ones(2))):
        with pytest.raises(error, match="mine") as caught:
            run()
        assert traceback.extract_tb(caught.tb)[-1].name == "culprit"


def test_an_op_is_a_function_of_arrays_and_symbols():
    @composite("doubled")
    def doubled(x):
        return 2 * x

    assert type(doubled(mx.np.ones(2))) is mx.np.ndarray
    assert mx.grad(lambda x: doubled(x).sum())(np.ones(2)).tolist() == [2, 2]
    assert doubled(mx.sym.var("x")).infer_shape(x=(3,))[1] == [(3,)]
    with pytest.raises(TypeError, match="takes graphlab's arrays or symbols"):
        doubled(np.ones(2))


def test_a_pattern_refuses_arithmetic():
    with pytest.raises(mx.MXNetError, match=r"only names, not '\+'"):
        primitive("joined", shape="(n), (m) -> (n + m)")(lambda a, b: np.append(a, b))


def test_a_rule_for_real_numbers_gets_a_hint():
    square = elementwise("squared", samples=[sample((3,))])(lambda x: x * x)
    square.gradient("x")(lambda grad, out, x: 2 * grad * x)
    with pytest.raises(AssertionError, match=r"declare dtypes=mx\.ops\.FLOATS"):
        mx.test_utils.check_op("squared")
