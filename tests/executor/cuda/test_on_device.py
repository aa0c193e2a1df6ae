"""Draws, sorts and matrix exponentials stay on the device."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import graphlab as mx

S = mx.sym
x = S.var("x")


def test_draws_are_the_cpus_and_need_no_wait(gpu, counted):
    size = {"shape": (3, 300)}
    draws = [S.random.uniform(**size), S.random.normal(**size, dtype="float64")]
    draws += [S.random.exponential(**size), S.random.randint(-5, 9, **size)]
    results = []
    for ctx in (mx.cpu(), gpu):
        executor = S.Group(draws).bind(ctx, {})
        mx.random.seed(1)
        with counted(waits=0):
            outputs = executor.forward()
        assert executor.interpreted_ops == []
        results.append([out.asnumpy() for out in outputs])
    for want, got in zip(*results, strict=True):
        assert_allclose(
            got, want, rtol=8 * np.finfo(want.dtype if want.dtype.kind == "f" else float).eps
        )


@pytest.mark.parametrize("name", ["sort", "argsort", "topk"])
def test_sorts_need_no_wait(name, compare, counted, rng):
    executor = compare(getattr(S, name)(x), {"x": rng.normal(size=(3, 9))}, "null")
    with counted(waits=0):
        executor.forward()


def test_batches_of_small_expm_and_qr_are_generated_kernels(compare, rng):
    A = x.as_np_ndarray()
    results = S.Group([S.np.linalg.expm(A), *S.np.linalg.qr(A)])
    assert compare(results, {"x": rng.normal(size=(40, 3, 3))}).interpreted_ops == []


def test_a_large_expm_waits_once_however_often_it_squares(gpu, counted, rng):
    A = rng.normal(size=(3, 20, 20)) * np.array([0.01, 1, 9])[:, None, None]
    on_device = mx.np.array(A, ctx=gpu)
    with counted(waits=1):
        result = mx.np.linalg.expm(on_device)
    assert_allclose(result.asnumpy(), scipy.linalg.expm(A), rtol=1e-9)
