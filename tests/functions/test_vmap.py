import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp
from graphlab.passes import units


def test_axes_and_containers(rng):
    A, b, c = rng.normal(size=(3, 4)), rng.normal(size=4), rng.normal(size=(3, 4))

    def f(tree, shift, power, *, scale):
        return {"y": scale * tree["a"] ** power + tree["b"][0], "fixed": 2 * shift, "none": None}

    mapped = mx.vmap(f, ({"a": -1, "b": 0}, None, None), {"y": 1, "fixed": None, "none": 0})
    result = mapped({"a": A, "b": (b, None)}, c, 2, scale=b)
    assert_allclose(result["y"], b * A**2 + b)
    assert_array_equal(result["fixed"], 2 * c)
    assert result["none"] is None


def test_a_result_that_is_shared_is_repeated():
    results = mx.vmap(lambda x, y: (y, 1.5, 2), (0, None))(np.ones(2), np.arange(3.0))
    assert [x.tolist() for x in results] == [[[0, 1, 2]] * 2, [1.5] * 2, [2] * 2]
    assert mx.vmap(lambda x: x + 1)(np.zeros((0, 3))).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({}, mx.ShapeError, r"vmap\(add\).*arg0 has 2, arg1\['b'\] has 3"),
        ({"in_axes": (1, None)}, IndexError, "arg0 has rank 1, so no axis 1"),
        ({"in_axes": (0,)}, ValueError, "in_axes is nested in another way"),
        ({"in_axes": None}, ValueError, "no argument is mapped"),
        ({"in_axes": ("0", None)}, TypeError, "not an int"),
        ({"in_axes": (0, None), "out_axes": None}, ValueError, "the result varies"),
    ],
)
def test_misuse_names_the_function_and_the_leaf(options, error, text):
    def add(a, tree):
        return a + tree["b"].sum()

    with pytest.raises(error, match=text):
        mx.vmap(add, **options)(np.ones(2), {"b": np.ones(3)})


def test_each_item_has_its_own_draws_also_in_nests():
    draw = mx.vmap(lambda: mnp.random.normal(size=2), axis_size=5)
    nest = mx.vmap(lambda x: mx.nd.contrib.foreach(lambda r, s: (draw(), s), x, [])[0])
    drawn = [nest(np.zeros((4, 3))) for _ in range(2)]
    assert len(np.unique(drawn)) == 2 * 4 * 3 * 5 * 2


@pytest.mark.parametrize("in_axes", [(0, None, None), (None, 0, None), (None, None, 0), 0])
def test_a_loop_takes_the_batch_in_any_operand(in_axes, rng):
    def f(rows, start, w):
        step = lambda r, s: (s[0] * r, [mnp.tanh(s[1] @ w + r), s[0]])  # noqa: E731
        ys, (a, b) = mx.nd.contrib.foreach(step, rows, [start, mnp.ones(2)])
        return ys.sum() + (a * b).sum()

    both, axes = mx.value_and_grad(f, 2), np.broadcast_to(np.array(in_axes), 3)
    stacks = [rng.normal(size=(3, *shape)) for shape in [(4, 2), (2,), (2, 2)]]
    given = [x if axis == 0 else x[0] for x, axis in zip(stacks, axes, strict=True)]
    items = [[x[i * (a == 0)] for x, a in zip(stacks, axes, strict=True)] for i in range(3)]
    expected = zip(*(both(*item) for item in items), strict=True)
    for actual, wanted in zip(mx.vmap(both, in_axes)(*given), expected, strict=True):
        assert_allclose(actual, wanted)


def test_one_matrix_is_factorised_once_and_multiplies_once(rng):
    A, xs = rng.normal(size=(40, 40)), rng.normal(size=(7, 40))
    f = mx.vmap(lambda A, x: A @ mnp.linalg.solve(A.T, x), (None, 0))
    assert_allclose(f(A, xs), (A @ np.linalg.solve(A.T, xs.T)).T, atol=1e-9)
    steps = mx.as_executor(f, A, xs)._compiled.program.forward_steps
    assert all(entry.ndim == 2 for step in steps for entry in step.inputs)


def test_users_ops_are_looped_over(own_ops, rng):
    @mx.ops.primitive("centred", shape="(..., n) -> (..., n)")
    def centred(x):
        return x - x.mean()

    centred.gradient("x")(lambda grad, out, x: centred(grad))
    X = rng.normal(size=(3, 4))
    assert_allclose(mx.vmap(centred)(X), X - X.mean(1, keepdims=True))

    def cube(x):
        return mx.nd.Custom(x.as_nd_ndarray(), op_type="_gl_cube").sum()

    assert_allclose(mx.vmap(mx.grad(cube))(X), 3 * X**2)
    assert_allclose(mx.grad(lambda X: mx.vmap(cube)(X).sum())(X), 3 * X**2)
    assert_allclose(mx.jvp(cube, (X,), (X,))[1], 3 * np.sum(X**3))


def test_it_works_under_record():
    w = mnp.array([1, 2], dtype="float64")
    w.attach_grad()
    with mx.autograd.record():
        y = mx.vmap(lambda x: (w @ x) ** 2)(mnp.eye(2, dtype="float64"))
    y.backward()
    assert_array_equal(w.grad.asnumpy(), [2, 4])


@pytest.mark.parametrize("jacobian", [mx.jacfwd, mx.jacrev])
def test_a_large_jacobian_goes_in_chunks(jacobian, monkeypatch, rng):
    A, x = rng.normal(size=(50, 50)), rng.normal(size=50)
    C = np.cos(np.outer(x, x))

    def arena():
        J = jacobian(lambda x: (mnp.sin(mnp.outer(x, x)) @ A).sum(0))
        assert_allclose(J(x), A.T @ (C * x[:, None] + np.diag(C @ x)), atol=1e-9)
        return mx.as_executor(J, x).memory_plan.arena_bytes

    whole = arena()
    monkeypatch.setattr(units, "CHUNK_BYTES", 1 << 19)
    assert arena() < whole / 3
