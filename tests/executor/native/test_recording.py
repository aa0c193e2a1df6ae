"""Steps share a record if, and only if, they do the same to their operands."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.executor.native.backend import Native

pytestmark = pytest.mark.usefixtures("native")

X = np.random.default_rng(0).normal(size=(12, 6, 6))
CUTS = {
    "matrices": lambda x, t: x[t],
    "strided": lambda x, t: x[t % 2 :: 2, t // 2],
    "reversed": lambda x, t: x[t, ::-1],
    "transposed": lambda x, t: x[t].T,
}


def unrolled(xp, cut, x):
    state = x[0]
    for t in range(len(x)):
        state = xp.tanh(state @ cut(x, t)) * (t + 2) + xp.sort(cut(x, t), axis=-1)
    return state


@pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)
def test_each_turn_reads_its_own_slice(cut):
    found = mx.jit(lambda x: unrolled(mx.np, cut, x))(X)
    assert_allclose(found, unrolled(np, cut, X), rtol=1e-6)


def test_turns_share_their_records(monkeypatch):
    record, recorded = Native.record, []
    monkeypatch.setattr(Native, "record", lambda *args: recorded.append(1) or record(*args))
    mx.jit(lambda x: unrolled(mx.np, CUTS["matrices"], x))(X)
    assert len(recorded) < 8


def test_a_repeated_operand_is_told_from_two():
    product, square = mx.jit(lambda x, y, z: (x[0] * y, z * z))(X, X[1], X[2])
    assert_allclose(product, X[0] * X[1])
    assert_allclose(square, X[2] * X[2])
