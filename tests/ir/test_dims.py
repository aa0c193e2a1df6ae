import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphlab as mx
from graphlab.ir import dims

N, M = mx.Dim("N"), mx.Dim("M")


def test_algebraically_equal_sizes_are_equal():
    assert (N + 1) * (N - 1) == N**2 - 1
    assert hash(N + M) == hash(M + N)
    assert (2 * N + 5) // 2 == N + 2
    assert N // 2 // 3 == N // 6
    assert (N * M + 2 * M) // (N + 2) == M
    assert dims.maximum(dims.maximum(N - 2, 0) - 1, 0) == dims.maximum(N - 3, 0)
    assert N != M


def test_constants_are_plain_numbers():
    assert type(N - N + 3) is int
    assert type((2 * N) % 2) is int
    assert type((np.int64(2) * N).evaluate(N=4)) is int


def test_evaluate_may_leave_names():
    assert (N * M + 1).evaluate(N=3) == 3 * M + 1
    assert (N / 4).evaluate(N=2) == 0.5


def test_text():
    assert repr(2 * N + 1) == "2*N + 1"
    assert repr(N**3 / 3 - M) == "N**3/3 - M"
    assert pickle.loads(pickle.dumps(N // 2 + M)) == N // 2 + M


@pytest.mark.parametrize(
    "text",
    ["", "3", "N +", "__import__('os')", "N.real", "N**N", "N**999", "N//0", "(" * 999 + "N", 5],
)
def test_bad_expressions_are_refused(text):
    with pytest.raises(mx.MXNetError):
        mx.Dim(text)


@pytest.mark.parametrize("text", ["(a+b+c+d+e+f+g+h)**60", "((9**60)**60)**60*N", "N" + "//M" * 99])
def test_huge_expressions_are_refused(text):
    with pytest.raises(mx.MXNetError, match="at most"):
        mx.Dim(text)


def test_order_is_unknown():
    with pytest.raises(mx.ShapeError, match="cannot be compared"):
        max(N, 3)


def divide(a, b):
    return a // (b * b + 1)


expressions = st.recursive(
    st.sampled_from(["N", "M", -3, 0, 1, 2, 6]),
    lambda inner: st.tuples(
        st.sampled_from([operator.add, operator.sub, operator.mul, divide, max, min]), inner, inner
    ),
    max_leaves=7,
)


def compute(tree, values, replacements):
    if not isinstance(tree, tuple):
        return values.get(tree, tree)
    function, *operands = tree
    return replacements.get(function, function)(
        *(compute(x, values, replacements) for x in operands)
    )


@settings(max_examples=400)
@given(expressions, st.integers(1, 30), st.integers(1, 30))
def test_normal_form_and_its_text_keep_the_value(tree, n, m):
    size = compute(tree, {"N": N, "M": M}, {max: dims.maximum, min: dims.minimum})
    assert dims.substitute(size, {"N": n, "M": m}) == compute(tree, {"N": n, "M": m}, {})
    assert dims.parse(str(size)) == size
