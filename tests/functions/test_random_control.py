"""Random nests of loops and branches agree with Python's, under every transformation."""

import os
from types import SimpleNamespace
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx


def python_while(test, body, value):
    while test(value):
        value = body(value)
    return value


def python_scan(f, carry, xs, reverse):
    ys = []
    for x in xs[:: -1 if reverse else 1]:
        carry, y = f(carry, x)
        ys.append(y)
    return carry, np.array(ys[:: -1 if reverse else 1])


PYTHON = SimpleNamespace(
    np=np,
    scan=python_scan,
    cond=lambda pred, then, otherwise, x: then(x) if pred else otherwise(x),
    while_loop=python_while,
    fori_loop=lambda lower, upper, body, x: python_while(
        lambda s: s[0] < upper, lambda s: (s[0] + 1, body(*s)), (lower, x)
    )[1],
)
LEAVES = [
    lambda xp, x, w: xp.sin(x) * w + 0.5,
    lambda xp, x, w: xp.tanh(x[::-1] + (x * w).sum()),
    lambda xp, x, w: x,
    lambda xp, x, w: w * w,
]
programs = st.recursive(
    st.sampled_from(range(len(LEAVES))),
    lambda inner: st.tuples(st.sampled_from(["scan", "cond", "while", "fori"]), inner, inner),
    max_leaves=3,
).filter(lambda program: not isinstance(program, int))


def run(F, program, x, w):
    if isinstance(program, int):
        return LEAVES[program](F.np, x, w)
    kind, first, second = program
    if kind == "cond":  # each root is NaN where its arm is not taken
        return F.cond(
            x[0] > 0.1,
            lambda x: run(F, first, x, w) * F.np.sqrt(x[0]),
            lambda x: run(F, second, x, w) * F.np.sqrt(0.2 - x[0]),
            x,
        )
    if kind == "while":

        def step(state):
            return state[0] + 0.3 + F.np.cos(state[1][1]) ** 2, run(F, first, state[1], w)

        clock, x = F.while_loop(lambda state: state[0] < 1, step, (w[0], x))
        return run(F, second, x, w) + clock / 4
    if kind == "fori":
        return F.fori_loop(0, (x > 0).sum(), lambda i, x: run(F, first, x, w) + w[i], x)
    last, ys = F.scan(lambda c, v: (run(F, first, c, w) + v, c[0] * v), x, w, reverse=second == 0)
    return run(F, second, last, ys)


def differences(f, x, direction, h=1e-6):
    return (f(x + h * direction) - f(x - h * direction)) / (2 * h)


def check(program, in_axes, seed, backend):
    rng = np.random.default_rng(seed)
    stacks, direction = rng.normal(size=(2, 3, 2)), rng.normal(size=(2, 2))
    for stack, axis in zip(stacks, in_axes, strict=True):
        stack[1:] = stack[0] if axis is None else stack[1:]
    arguments = [x[0] if axis is None else x for x, axis in zip(stacks, in_axes, strict=True)]

    def f(x, w, F=mx):
        return F.np.sin(run(F, program, x, w)).sum()

    def along(grads):
        return sum((grad * move).sum(-1) for grad, move in zip(grads, direction, strict=True))

    def forward(x, w):
        return mx.jvp(f, (x, w), tuple(direction))[1]

    def reverse(x, w):
        return along(mx.grad(f, (0, 1))(x, w))

    def everything(x, w):
        over_reverse = mx.jvp(reverse, (x, w), tuple(direction))[1]
        over_forward = along(mx.grad(forward, (0, 1))(x, w))
        return f(x, w), forward(x, w), reverse(x, w), over_reverse, over_forward

    def in_python(point):
        return f(*point, PYTHON)

    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND=backend):
        values, *slopes, second, second_again = mx.vmap(everything, in_axes)(*arguments)
        outside = mx.grad(lambda *x: mx.vmap(f, in_axes)(*x).sum(), (0, 1))(*arguments)
    points = stacks.swapaxes(0, 1)
    assert_allclose(values, list(map(in_python, points)), atol=1e-10)
    expected = [differences(in_python, point, direction) for point in points]
    assert_allclose(slopes, [expected] * 2, rtol=1e-5, atol=1e-6)
    totals = [grad.reshape(-1, 2).sum(0) for grad in outside]
    assert_allclose(along(totals), slopes[0].sum(), atol=1e-9)
    assert_allclose(second, second_again, atol=1e-9)
    curvatures = [
        differences(lambda x: differences(in_python, x, direction, 1e-5), point, direction, 1e-5)
        for point in points
    ]
    assert_allclose(second, curvatures, rtol=1e-3, atol=1e-3)


CASES = programs, st.sampled_from([(0, 0), (0, None), (None, 0)]), st.integers(0, 99)


@settings(max_examples=8)
@given(*CASES)
def test_interpreted_control_flow_agrees_with_python(program, in_axes, seed):
    check(program, in_axes, seed, "interpreter")


@settings(max_examples=2)
@given(*CASES)
def test_compiled_control_flow_agrees_with_python(program, in_axes, seed):
    check(program, in_axes, seed, "native")
