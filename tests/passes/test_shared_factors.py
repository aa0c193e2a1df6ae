"""One factorisation serves a solve, its derivatives, and all turns of a scan."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx

xp = mx.np


def solved(A, B):
    return xp.sum(abs(xp.linalg.solve(A, B)) ** 2)


def outer_ops(f, *args):
    program = mx.as_executor(f, *args)._compiled.program
    return [node.op.name for step in program.forward_steps for node in step.nodes]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("a", "b"), [((6, 6), (6, 2)), ((40, 5, 5), (40, 5, 3)), ((2, 1, 14, 14), (2, 3, 14, 1))]
)
def test_the_gradient_of_a_solve_is_right_with_the_same_factors(a, b, dtype, ctx, rng):
    A, B = (rng.normal(size=x) + 1j * rng.normal(size=x) for x in (a, b))
    A, B = (A, B) if dtype == "complex128" else (A.real.copy(), B.real.copy())
    X = np.linalg.solve(A, B)
    W = np.linalg.solve(A.conj().mT, 2 * X)
    terms = -W @ X.conj().mT
    with ctx:
        by_matrix, by_side = mx.grad(solved, (0, 1))(A, B)
    assert_allclose(by_side, W, 1e-8)
    assert_allclose(by_matrix, terms.sum(1, keepdims=True) if len(a) == 4 else terms, 1e-8)


def test_derivatives_factorise_once(rng):
    for derivative in (mx.value_and_grad, mx.hessian):
        ops = outer_ops(derivative(solved), rng.normal(size=(4, 4)), np.ones(4))
        assert ops.count("_gl_lu_factor") == 1
    assert outer_ops(mx.grad(solved), np.eye(4) * 1j, np.ones(4)).count("_gl_lu_factor") == 1


def implicit(A, forces):
    def step(u, force):
        K = A @ A.T + xp.eye(len(A))
        u = xp.linalg.solve(A, u + force) + xp.linalg.cholesky(K) @ force
        return xp.linalg.solve(K + xp.outer(u, u), u), None

    return mx.scan(step, xp.ones(len(A), dtype="float64"), forces)[0].sum()


def test_a_steady_matrix_is_factorised_before_a_scan(backend, rng):
    A, forces = rng.normal(size=(4, 4)), rng.normal(size=(5, 4))
    ops = outer_ops(mx.jit(implicit), A, forces)
    assert (ops.count("_gl_lu_factor"), ops.count("_linalg_potrf")) == (1, 1)
    step = 1e-6 * rng.normal(size=A.shape)
    change = (mx.jit(implicit)(A + step, forces) - mx.jit(implicit)(A - step, forces)) / 2
    assert_allclose(np.sum(mx.grad(implicit)(A, forces) * step), change, 1e-6)


def test_a_singular_steady_matrix_fails_only_if_there_is_a_turn():
    assert mx.jit(implicit)(np.zeros((4, 4)), np.ones((0, 4))) == 4
    with pytest.raises(mx.LinAlgError, match=r"solve.*singular"):
        mx.jit(implicit)(np.zeros((4, 4)), np.ones((1, 4)))
