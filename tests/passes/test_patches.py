"""Loops that read rolls, pads and changed slices from their pieces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.passes import patches
from tests.passes.test_rewrites import check, ops, steps

xp = mx.np
rng = np.random.default_rng(0)


def moved(x, rng):
    """An array of the same shape, made of pieces of x."""
    axis, kind = int(rng.integers(x.ndim)), rng.integers(5)
    starts = rng.integers(0, 3, x.ndim).tolist()
    if kind == 0:
        return xp.roll(x, int(rng.integers(-3, 4)), axis)
    if kind == 1:
        padded = xp.pad(x, 1, mode=str(rng.choice(["constant", "edge", "wrap", "reflect"])))
        return padded[tuple(slice(a, a + size) for a, size in zip(starts, x.shape, strict=True))]
    if kind == 2:
        return xp.diff(x, axis=axis, prepend=1.5)
    part = tuple(slice(a, -1 if rng.random() < 0.7 else a + 1) for a in starts)
    update = x[part][::-1] * 0.5
    return x.at[part].set(update) if kind == 3 else x.at[part].add(update)


def stencil(seed):
    def f(x):
        rng, values = np.random.default_rng(seed), [x]
        for _ in range(rng.integers(1, 5)):
            y, other = moved(values[-1], rng), values[rng.integers(len(values))]
            values.append([y, y + other, y * other, y - y.mean(0), y.T.T][rng.integers(5)])
        return xp.sum(values[-1] * values[rng.integers(len(values))])

    return f


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([(9,), (5, 11), (4, 5, 6)]), st.sampled_from([4, 32]))
def test_values_and_gradients_are_those_of_the_tape(monkeypatch, seed, shape, most):
    for name, value in {"_MIN_SIZE": 8, "_MIN_RUN": 1, "_MAX_PIECES": most}.items():
        monkeypatch.setattr(patches, name, value)
    check(stencil(seed), rng.uniform(-1, 1, shape), rtol=1e-9)


def laplacian(u):
    edged = xp.pad(u, 1, mode="edge")
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + edged[1:-1, 2:] + edged[1:-1, :-2] - 4 * u


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_stencil_is_one_loop_for_several_threads(dtype):
    u = rng.integers(-99, 99, (301, 299)).astype(dtype)
    assert len(steps(laplacian, u)) == 1
    assert_array_equal(mx.jit(laplacian)(u), laplacian(xp.array(u, dtype=dtype)).asnumpy())


def test_its_gradient_is_one_loop_too():
    def pulled_back(u, head):
        return mx.vjp(lambda u: xp.roll(u, 1, 0) + xp.roll(u, -2, 1), u)[1](head)[0] * u

    u, head = rng.normal(size=(2, 70, 70))
    expected = (np.roll(head, -1, 0) + np.roll(head, 2, 1)) * u
    assert len(steps(pulled_back, u, head)) == 1
    assert_allclose(mx.jit(pulled_back)(u, head), expected)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: (y := xp.roll(x, 1, 0)) @ y.T + 1,
        lambda x: xp.concatenate([x.reshape(-1, 2)] * 2, axis=1) * 2,
    ],
    ids=["a product reads it", "its rows are short"],
)
def test_a_value_is_still_stored_if(f):
    assert ops(f, rng.normal(size=(70, 70)))["Concat"] == 1


def test_the_nan_switch_sees_through_a_patchwork():
    f, u = mx.jit(lambda u: xp.log(xp.roll(u, 1, 0) + 1) * 0), np.ones((70, 70))
    u[69, 3] = -2
    with mx.debug_nans(), pytest.raises(mx.MXNetError, match="log"):
        f(u)


def test_named_sizes_give_the_same_plan():
    x = mx.sym.var("x", shape=("N", 64), dtype="float32")
    rolled = mx.sym.np.roll(x.as_np_ndarray(), 1, 0).as_nd_ndarray() * x
    product = mx.sym.sum(mx.sym.dot(rolled, rolled, transpose_a=True))
    plan = product.simple_bind(mx.cpu(), "null", N=256).memory_plan
    assert product.cost(grad_req="null").peak_bytes.evaluate(N=256) == plan.lower_bound_bytes
