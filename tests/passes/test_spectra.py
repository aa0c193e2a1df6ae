import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx

xp = mx.np


def run(f, A):
    executor = mx.as_executor(f, A)
    steps = executor._compiled.program.forward_steps
    return executor.forward()[0].asnumpy(), {node.op.name for x in steps for node in x.nodes}


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 40, 7), "f8"), ((2, 5, 60), "c8"), ((33, 3, 2), "f4"), ((2, 0, 3), "f8")],
)
def test_values_alone_are_those_of_the_whole_decomposition(shape, dtype, backend, rng):
    A = (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype("c16")
    A, k = (A if dtype == "c8" else A.real).astype(dtype), min(shape[1:])
    for name, f, X in [
        ("_gl_singular_values", lambda xp, X: xp.linalg.svd(X, compute_uv=False), A.copy()),
        ("_gl_eigenvalues", lambda xp, X: xp.linalg.eigvalsh(X), A[:, :k, :k].copy()),
    ]:
        want = f(np, X)
        X[0, -1:, :1], want[0] = np.inf, np.nan
        got, ops = run(lambda X, f=f: f(xp, X), X)
        assert name in ops or not k
        assert_allclose(got, want, atol=100 * np.finfo(dtype).eps, strict=True)


def test_a_gradient_keeps_the_vectors(backend, rng):
    A = rng.normal(size=(4, 4))
    got, ops = run(mx.grad(lambda A: xp.linalg.eigvalsh(A + A.T).sum()), A)
    assert "_gl_eigenvalues" not in ops
    assert_allclose(got, 2 * np.eye(4), atol=1e-14)
