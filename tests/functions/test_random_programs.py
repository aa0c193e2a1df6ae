"""Eager, interpreted and compiled runs agree in values and in two orders of derivatives."""

import os
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab import autograd, nd

SHAPE = (3, 3)


def factor(a):
    return nd.linalg.potrf(nd.linalg.syrk(a) + nd.eye(3, dtype="float64"))


def accumulate(a, b):
    total = a * 2
    total += b
    return total


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b,
    lambda a, b: a / (1 + b * b),
    lambda a, b: nd.tanh(a) - 0.5,
    lambda a, b: nd.sin(a.T),
    lambda a, b: nd.sigmoid(a) ** 2,
    lambda a, b: nd.dot(a, b, transpose_b=True),
    lambda a, b: a - nd.mean(b, axis=0, keepdims=True),
    lambda a, b: nd.log_softmax(a),
    lambda a, b: nd.concat(a[1:], b[:1], dim=0),
    lambda a, b: a.reshape((9,))[::-1].reshape(SHAPE),
    lambda a, b: factor(a),
    lambda a, b: nd.linalg.trsm(factor(a), b),
    lambda a, b: (mx.np.cos(a.as_np_ndarray()) * 2.0).as_nd_ndarray(),
    accumulate,
]
programs = st.lists(
    st.tuples(st.sampled_from(range(len(STEPS))), st.integers(1, 4), st.integers(1, 9)),
    min_size=2,
    max_size=7,
)


def run(program, inputs):
    values = list(inputs)
    for step, first, second in program:
        values.append(STEPS[step](values[-first % len(values)], values[-second % len(values)]))
    return nd.sum(nd.sin(sum(values)))


def eager(f, inputs, directions):
    for x in inputs:
        x.attach_grad()
    with autograd.record():
        value = f(inputs)
        plain = autograd.grad(value, inputs, retain_graph=True)
        gradients = autograd.grad(value, inputs, create_graph=True)
    autograd.backward(gradients, directions)
    assert_allclose(flat(plain), flat(gradients), rtol=0)
    return value, *gradients, *(x.grad for x in inputs)


def staged(f, inputs, directions, backend):
    @mx.jit
    def everything(inputs, directions):
        value, gradients = mx.value_and_grad(f)(inputs)
        return value, *gradients, *mx.hvp(f)(inputs, directions)

    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND=backend):
        return everything(inputs, directions)


def flat(arrays):
    return np.concatenate([x.asnumpy().ravel() for x in arrays])


def check(program, seed, backend):
    rng = np.random.default_rng(seed)
    x, v = ([nd.array(rng.normal(size=SHAPE), dtype="float64") for _ in "ab"] for _ in "xv")

    def f(inputs):
        return run(program, inputs)

    expected = flat(eager(f, x, v))
    for _ in range(2):  # these take the shortcuts and the kept reverse pass
        assert_allclose(flat(eager(f, x, v)), expected, rtol=0)
    assert_allclose(flat(staged(f, x, v, backend)), expected, rtol=1e-8, atol=1e-9)
    ahead, behind = (
        flat(eager(f, [a + h * b for a, b in zip(x, v, strict=True)], v)) for h in (1e-6, -1e-6)
    )
    slopes = [expected[1:19] @ flat(v), *expected[19:]]
    assert_allclose((ahead - behind)[:19] / 2e-6, slopes, atol=1e-5 * (1 + np.abs(slopes).max()))


@settings(max_examples=25)
@given(programs, st.integers(0, 99))
def test_eager_agrees_with_the_interpreter_and_with_differences(program, seed):
    check(program, seed, "interpreter")


@settings(max_examples=5)
@given(programs, st.integers(0, 99))
def test_eager_agrees_with_compiled_code(program, seed):
    check(program, seed, "native")


@settings(max_examples=15)
@given(programs, st.sampled_from([(0, 0), (0, None), (None, 1)]), st.integers(0, 99))
def test_vmap_equals_a_loop_and_jvp_transposes_vjp(program, in_axes, seed):
    def f(a, b):
        return run(program, [a.as_nd_ndarray(), b.as_nd_ndarray()]).as_np_ndarray() * a

    rng, given = np.random.default_rng(seed), []
    stacks, directions = rng.normal(size=(2, 4, *SHAPE)), tuple(rng.normal(size=(2, *SHAPE)))
    for stack, axis in zip(stacks, in_axes, strict=True):
        if axis is None:
            stack[1:] = stack[0]
        given.append(stack[0] if axis is None else np.moveaxis(stack, 0, axis))

    def both_modes(*primals):
        value, tangent = mx.jvp(f, primals, directions)
        grads = mx.vjp(f, *primals)[1](value)
        reverse = sum((grad * move).sum() for grad, move in zip(grads, directions, strict=True))
        return value, (tangent * value).sum(), reverse

    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND="interpreter"):
        mapped = mx.vmap(both_modes, in_axes)(*given)
        looped = zip(*map(mx.jit(both_modes), *stacks), strict=True)
        for actual, expected in zip(mapped, looped, strict=True):
            assert_allclose(actual, expected, rtol=1e-8, atol=1e-9)
    assert_allclose(mapped[1], mapped[2], rtol=1e-8, atol=1e-9)
