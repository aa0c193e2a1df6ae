"""Loops that read gathered rows from their table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.passes import lookups
from tests.passes.test_rewrites import check, steps

xp = mx.np
rng = np.random.default_rng(0)

USES = [
    lambda a, b: xp.sum(a * b, -1) ** 2,
    lambda a, b: xp.tanh(a - b).sum(0),
    lambda a, b: a * xp.roll(b, 1, -1),
    lambda a, b: a * b.max(-1, keepdims=True),
]


@settings(max_examples=20)
@given(st.sampled_from(USES), st.sampled_from([(7,), (3, 5), (2100,)]), st.sampled_from([1, 3, 18]))
def test_values_and_gradients_are_those_of_the_tape(monkeypatch, use, front, width):
    monkeypatch.setattr(lookups, "_MIN_ROWS", 1)
    monkeypatch.setattr(lookups, "_MIN_ROW_BYTES", 1)
    i, j = rng.integers(-7, 7, (2, *front))
    check(lambda P, Q: use(P[i], (Q * 2)[j]).sum(), *rng.normal(size=(2, 7, width)), rtol=1e-9)


def scores(P, i, j):
    return xp.sum(P[i] * P[j], axis=1)


def test_no_row_is_stored():
    P, (i, j) = rng.normal(size=(300, 20)).astype("float32"), rng.integers(300, size=(2, 9000))
    assert max(x.size for step in steps(scores, P, i, j) for x in step.outputs) == len(i)
    assert_allclose(mx.jit(scores)(P, i, j), np.sum(P[i] * P[j], axis=1), atol=1e-5)
    j[-1] = 300
    with pytest.raises(mx.errors.IndexingError, match="the index 300 is out of range"):
        mx.jit(scores)(P, i, j)


def test_the_result_does_not_overwrite_the_table():
    P, order = rng.normal(size=(300, 16)), rng.permutation(300)
    found = mx.jit(lambda P, order: (xp.exp(P)[order] + 1) @ P.T)(P, order)
    assert_allclose(found, (np.exp(P)[order] + 1) @ P.T)
