"""The limits of nesting that docs/limits.md states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.errors import ArgumentError

S = mx.sym.contrib
ON_ARRAYS = {
    "scan": lambda f: lambda x: mx.scan(lambda y, _: (f(y), None), x, length=1)[0],
    "while_loop": lambda f: lambda x: mx.fori_loop(0, (x > 0).sum(), lambda _, y: f(y), x),
    "cond": lambda f: lambda x: mx.cond(x > 0, f, lambda x: x, x),
}
ON_SYMBOLS = {
    "foreach": lambda f: lambda x: S.foreach(lambda _, y: ([], f(y)), x, x)[1],
    "while_loop": lambda f: lambda x: S.while_loop(abs, lambda y: ([], [f(y)]), [x], 1)[1][0],
    "cond": lambda f: lambda x: S.cond(x, lambda: f(x), lambda: x),
}


def nested(wrap, depth):
    return wrap(nested(wrap, depth - 1)) if depth else lambda x: x * x


@pytest.mark.parametrize("kind", ON_ARRAYS)
def test_loops_and_branches_on_arrays(kind):
    with pytest.raises(ArgumentError, match="nested 32 deep at most"):
        mx.jit(nested(ON_ARRAYS[kind], 33))(np.array(3.0))
    assert mx.jit(nested(ON_ARRAYS[kind], 32))(np.array(3.0)) == 9


@pytest.mark.parametrize("kind", ON_SYMBOLS)
def test_loops_and_branches_on_symbols(kind):
    with pytest.raises(ArgumentError, match=f"{kind}: .* nested 32 deep at most"):
        nested(ON_SYMBOLS[kind], 33)(mx.sym.var("x"))
    deepest = nested(ON_SYMBOLS[kind], 32)(mx.sym.var("x"))
    assert deepest.eval(x=mx.nd.array([3]))[0].tolist() == [9]
    with pytest.raises(mx.MXNetError, match="nested 16 deep at most"):
        deepest.tojson()


def test_a_recursion_through_a_branch_is_refused():
    def halved(x):
        return mx.cond(x > 1, lambda: halved(x / 2), lambda: x)

    with pytest.raises(ArgumentError, match="a recursion cannot end"):
        mx.jit(halved)(8.0)


def test_transformations_nest_as_deep_as_python_allows():
    def sine(depth):
        return mx.grad(lambda x: sine(depth - 1)(x)) if depth else mx.np.sin

    assert_allclose(sine(101)(0.5), np.cos(0.5))
    with pytest.raises(ArgumentError, match="Python's recursion limit"):
        sine(10_000)(0.5)
