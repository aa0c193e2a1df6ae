import itertools

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import bind

A = mx.sym.var("A").as_np_ndarray()
linalg = mx.np.linalg


def call(function, *arrays, **options):
    return function(*(mx.np.array(x, dtype=x.dtype) for x in arrays), **options).asnumpy()


def draw(rng, shape, dtype="d"):
    return (rng.standard_normal((*shape, 2)) @ [1, 1j if dtype in "FD" else 0]).astype(dtype)


@given(
    st.sampled_from([(), (1,), (2,), (0,), (4, 1)]),
    st.sampled_from([(), (1, 1), (4, 1)]),
    st.sampled_from([0, 1, 3]),
    st.sampled_from([(), (0,), (5,)]),
    st.tuples(*[st.sampled_from("fdFD")] * 2),
)
def test_solve_broadcasts_and_promotes_as_numpy(a_batch, b_batch, n, columns, dtypes):
    rng = np.random.default_rng(0)
    a = draw(rng, (*a_batch, n, n), dtypes[0]) + 5 * np.eye(n, dtype=dtypes[0])
    b = draw(rng, (*b_batch, n, *columns) if columns else (n,), dtypes[1])
    if b.ndim == a.ndim - 1 > 1:
        b = b[None]
    assert_allclose(call(linalg.solve, a, b), np.linalg.solve(a, b), atol=1e-5, strict=True)


def test_one_axis_fewer_means_vectors_where_they_fit(rng):
    a, vectors, matrix = draw(rng, (2, 3, 3)), draw(rng, (2, 3)), draw(rng, (3, 3))
    assert_allclose(call(linalg.solve, a, vectors), np.linalg.solve(a, vectors[..., None])[..., 0])
    assert_allclose(call(linalg.solve, a, matrix), np.linalg.solve(a, matrix))
    with pytest.raises(mx.ShapeError, match="order of a must match axis 1 of b"):
        call(linalg.solve, a, vectors[:, :2])


@pytest.mark.parametrize("count", [3, 300])
def test_inverse_of_many(backend, rng, count):
    a = draw(rng, (count, 3, 3))
    (got,) = bind(mx.sym.np.linalg.inv(A), {"A": a}).forward()
    assert_allclose(got.asnumpy(), np.linalg.inv(a), rtol=1e-9)


@pytest.mark.parametrize("count", [2, 150])
@pytest.mark.parametrize("name", ["inv", "solve", "matrix_power"])
def test_singular_matrix_is_named(backend, name, count):
    a = np.tile(np.eye(3), (2, count, 1, 1))
    a[1, 1, 1, 1] = 0
    operands = {"inv": [A], "solve": [A, A], "matrix_power": [A, -2]}[name]
    executor = bind(getattr(mx.sym.np.linalg, name)(*operands, name="step"), {"A": a})
    with pytest.raises(mx.LinAlgError, match=rf"{name} 'step'.*\(1, 1\) is singular: pivot 2"):
        executor.forward()
    executor.arg_dict["A"][:] = np.eye(3)
    assert_array_equal(executor.forward()[0].asnumpy()[1, 1], np.eye(3))


@pytest.mark.parametrize(
    ("trans", "lower", "unit"), list(itertools.product([0, "T", 2], [False, True], [False, True]))
)
def test_solve_triangular_as_scipy(rng, trans, lower, unit):
    a, options = draw(rng, (3, 3, 3), "D"), {"trans": trans, "lower": lower, "unit_diagonal": unit}
    for b in (draw(rng, (3,)), draw(rng, (3, 3))):
        expected = [scipy.linalg.solve_triangular(matrix, b, **options) for matrix in a]
        assert_allclose(call(linalg.solve_triangular, a, b, **options), expected)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_and_cho_solve(rng, upper):
    root, b = draw(rng, (3, 3), "D"), draw(rng, (2, 3, 4))
    a = root @ root.conj().T
    factor = linalg.cholesky(mx.np.array(a, dtype=a.dtype), upper=upper)
    assert_allclose(factor.asnumpy(), np.linalg.cholesky(a, upper=upper))
    for solve in (
        lambda b: linalg.cho_solve(factor, b, lower=not upper),
        lambda b: linalg.cho_solve((factor, not upper), b),
    ):
        assert_allclose(call(solve, b), np.linalg.solve(a, b))
        assert_allclose(call(solve, b[0, :, 0]), np.linalg.solve(a, b[0, :, 0]))


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_ex_leaves_the_rest_intact(backend, upper):
    good = np.array([[4.0, 2, 0], [2, 5, 1], [0, 1, 3]])
    a = np.array([good, np.diag([1, -1, 1]), np.diag([np.nan, 1, 1]), np.diag([1, 1, np.inf])])
    executor = bind(mx.sym.np.linalg.cholesky_ex(A, upper=upper), {"A": a})
    reference = bind(mx.sym.np.linalg.cholesky(A, upper=upper), {"A": good})
    for each in (executor, reference):
        each.forward(is_train=True)
        each.backward()
    factor, info = (output.asnumpy() for output in executor.outputs)
    assert_array_equal(info, np.array([0, 2, 1, 3], np.int32), strict=True)
    assert_allclose(factor, [reference.outputs[0].asnumpy(), *[np.eye(3)] * 3])
    gradient = executor.grad_dict["A"].asnumpy()
    assert_allclose(gradient, [reference.grad_dict["A"].asnumpy(), *np.zeros((3, 3, 3))])


@pytest.mark.parametrize("n", [-3, -1, 0, 1, 2, 6, 11])
@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_matrix_power_as_numpy(n, dtype):
    a = np.array([[[1, 1], [1, 0]], [[2, 0], [1, 3]]], dtype)
    expected = np.linalg.matrix_power(a, n)
    assert_allclose(call(linalg.matrix_power, a, n=n), expected, atol=1e-14, strict=True)


def test_gradient_for_symbolic_sizes(backend, rng):
    n = mx.Dim("n")
    a, b = (
        mx.sym.var(name, shape=shape, dtype="float64").as_np_ndarray()
        for name, shape in {"A": (mx.Dim("count"), n, n), "B": (n,)}.items()
    )
    gradient = mx.sym.np.linalg.solve(a, b).gradient(["B"])
    for count, order in [(1, 2), (3, 4)]:
        x = draw(rng, (count, order, order))
        (got,) = bind(gradient, {"A": x, "B": np.ones(order)}, "null").forward()
        assert_allclose(got.asnumpy(), np.linalg.inv(x).sum(axis=(0, 1)))


@pytest.mark.parametrize("lower", [False, True])
def test_a_bare_factor_is_solved_with_the_triangle_that_it_has(lower):
    def solved(K):
        return mx.np.linalg.cho_solve(mx.np.linalg.cho_factor(K, lower)[0] * 1, np.ones(2))

    for K in (np.array([[4.0, 2], [2, 3]]), np.diag([4.0, 3])):
        x, K = np.linalg.solve(K, np.ones(2)), mx.np.array(K)
        K.attach_grad()
        with mx.autograd.record():
            found = solved(K)
        found.backward()
        np.testing.assert_allclose(found.asnumpy(), x)
        np.testing.assert_allclose(K.grad.asnumpy(), -np.outer(x, x))


@pytest.mark.parametrize("lower", [False, True])
def test_cho_factor_feeds_cho_solve(lower):
    A, b = np.array([[4.0, 1], [1, 3]]), np.array([1.0, 2])
    x = mx.np.linalg.cho_solve(mx.np.linalg.cho_factor(A, lower), b)
    np.testing.assert_allclose(x.asnumpy(), np.linalg.solve(A, b))


def test_named_sizes_never_give_a_shape_that_binding_changes():
    x = mx.sym.np.linalg.solve(mx.sym.var("a"), mx.sym.var("b"))
    B, N = mx.Dim("B"), mx.Dim("N")
    assert x.infer_shape(a=(B, N, N), b=(B, N))[1] == [(B, N)]
    assert x.infer_shape(a=(B, 3, 3), b=(3, 2))[1] == [(B, 3, 2)]
    assert x.infer_shape_partial(a=(B, N, N), b=("M", "K"))[1] == [()]
    assert x.infer_shape_partial(a=(0, 3, 3), b=(0, 3))[1] == [(0, 3)]
