import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.executor import batches


def test_a_large_eager_batch_runs_compiled_and_fails_as_a_small_one(rng, monkeypatch):
    built, build = [], batches._compiled
    monkeypatch.setattr(batches, "_compiled", lambda *a: built.append(a[0].name) or build(*a))
    roots = rng.normal(size=(batches.MIN_BATCH + 1, 3, 3))

    def gradient(roots):
        R = mx.nd.array(roots, dtype="float64")
        R.attach_grad()
        with mx.autograd.record():
            L = mx.nd.linalg.potrf(mx.nd.linalg.syrk(R) + mx.nd.eye(3, dtype="float64"))
        L.backward()
        return R.grad.asnumpy()

    few = gradient(roots[:5])
    assert not built
    assert_allclose(gradient(roots)[:5], few, atol=1e-12)
    assert {"_linalg_potrf", "_linalg_trsm"} <= set(built)
    A = np.tile(np.eye(3), (len(roots), 1, 1))
    A[7] *= -1
    with pytest.raises(mx.LinAlgError, match=r"^linalg.potrf: the matrix at batch index 7"):
        mx.nd.linalg.potrf(mx.nd.array(A, dtype="float64"))
