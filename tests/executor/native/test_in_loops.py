"""Ops that once needed Python, and those that still do."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import graphlab as mx

xp = mx.np


pytestmark = pytest.mark.usefixtures("native")


def compiled(f, *args):
    executor = mx.as_executor(f, *args)
    assert executor.interpreted_ops == []
    return executor.forward()[0].asnumpy()


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("n", [1, 3, 40])
def test_each_exponential_has_its_own_scaling(n, dtype, rng):
    A = rng.normal(size=(6, n, n)) + 1j * rng.normal(size=(6, n, n))
    A = (A if dtype[0] == "c" else A.real) * np.array([0, 1e-3, 1, 30 / n, 1, 1])[:, None, None]
    A = A.astype(dtype)
    A[4], A[5, 0, -1] = np.triu(A[4], 1) * (1e6 if n < 5 else 1) - np.eye(n), np.inf
    got, want = compiled(xp.linalg.expm, A), scipy.linalg.expm(A[:5].astype(complex))
    errors = abs(got[:5] - want).max((1, 2)) / abs(want).max((1, 2))
    assert errors.max() < max(1e-13, np.finfo(dtype).eps)
    assert np.isnan(got[5]).all()


@pytest.mark.parametrize(("n", "dtype"), [(1, "float64"), (9, "complex128"), (20, "float32")])
def test_the_gradient_of_expm_works_on_half_of_its_blocks(n, dtype, rng):
    A, G = rng.normal(size=(2, 3, n, n)) * np.reshape([0.01, 3, 1], (3, 1, 1))
    A, G = (A + 1j * A.mT if dtype == "complex128" else A).astype(dtype), G.astype(dtype)
    A[2, 0, 0] = np.nan
    executor = mx.as_executor(lambda A, G: mx.vjp(xp.linalg.expm, A)[1](G)[0], A, G)
    steps = executor._compiled.program.forward_steps
    assert "_gl_block_expm" in [node.op.name for step in steps for node in step.nodes]
    got = executor.forward()[0].asnumpy()
    for k in range(2):
        want = scipy.linalg.expm_frechet(A[k].conj().T.astype(complex), G[k].astype(complex))[1]
        assert abs(got[k] - want).max() < abs(want).max() * max(1e-13, 2 * np.finfo(dtype).eps)
    assert np.isnan(got[2]).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(1,), (2,), (3, 31), (2, 3, 45), (128,), (2, 1000)])
def test_small_transforms_are_numpys(shape, dtype, ctx, rng):
    x, y = rng.normal(size=(2, *shape)).astype(dtype)
    half = (x + 1j * y)[..., : shape[-1] // 2 + 1]
    for name, data in [("fft", x + 1j * y), ("ifft", x + 1j * y), ("rfft", x), ("irfft", half)]:
        want = getattr(np.fft, name)(data, shape[-1])
        with ctx:
            got = compiled(lambda x, name=name: getattr(xp.fft, name)(x, shape[-1]), data)
        assert_allclose(got, want, 0, 20 * np.finfo(dtype).eps * abs(want).max(), strict=True)


def test_a_loop_stays_native_around_an_op_in_python(rng):
    def roots(A, shifts):
        def step(total, shift):
            return total + xp.linalg.sqrtm(A + shift * xp.eye(3)), None

        return mx.scan(step, A * 0, shifts)[0]

    A, shifts = np.triu(rng.random((3, 3))), np.arange(1.0, 6.0)
    executor = mx.as_executor(roots, A, shifts)
    assert executor.interpreted_ops == ["_gl_principal_funm"]
    expected = sum(scipy.linalg.sqrtm(A + shift * np.eye(3)) for shift in shifts)
    assert_allclose(executor.forward()[0].asnumpy(), expected, 1e-12, 1e-14)
    shifts[3] = -9
    with pytest.raises(mx.LinAlgError, match=r"turn 3.*sqrtm"):
        mx.jit(roots)(A, shifts)
