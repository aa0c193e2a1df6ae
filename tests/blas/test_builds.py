"""SciPy is built against several LAPACKs, which differ."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

import graphlab as mx
from graphlab.blas import routines


@pytest.mark.parametrize("integer", ["int64_t", "long", "__pyx_t_5scipy_11cython_blas_blas_int"])
def test_integers_that_may_be_wider_are_refused(integer, monkeypatch):
    signature = f"void (char *, int *, __pyx_t_5scipy_11cython_blas_d *, {integer} *)".encode()
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    capsule = new(("PyCapsule_New", ctypes.pythonapi))(8, signature, None)
    table = SimpleNamespace(__pyx_capi__={"dpotrf": capsule})
    monkeypatch.setattr(routines, "_table", lambda name: table)
    with pytest.raises(mx.errors.DeviceError, match=r"32-bit integers.*dpotrf"):
        routines.address.__wrapped__("dpotrf")


@pytest.mark.parametrize("how", ["eager", "native", "interpreter"])
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize(
    ("batch", "order", "dtype"),
    [((), 3, "float32"), ((40,), 3, "float64"), ((2,), 40, "complex128"), ((), 800, "float32")],
)
def test_potrf_raises_at_the_pivot_that_a_nan_reaches(batch, order, dtype, lower, how, monkeypatch):
    def potrf(A):
        return mx.nd.linalg.potrf(A, lower=lower)

    if how != "eager":
        monkeypatch.setenv("GRAPHLAB_BACKEND", how)
        potrf = mx.jit(potrf)
    identity = np.tile(np.eye(order, dtype=dtype), (*batch, 1, 1))
    item, row = (1,) * len(batch), order - 2
    read, unread = [(*item, row, 0), (*item, 0, row)][:: 1 if lower else -1]
    for place in (read, (*item, row, row)):
        A = identity.copy()
        A[place] = np.nan
        culprit = "index 1 " * len(batch) + f"is not positive definite: pivot {row + 1} "
        with pytest.raises(mx.errors.LinAlgError, match=f"potrf.*{culprit}"):
            potrf(mx.nd.array(A, dtype=dtype))
    A = identity.copy()
    A[unread] = np.nan
    assert np.array_equal(potrf(mx.nd.array(A, dtype=dtype)).asnumpy(), identity)
