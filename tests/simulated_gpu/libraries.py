"""cuBLAS and cuSOLVER through SciPy, as NVIDIA's manuals describe them.

Arguments are matched to nvmath's own signatures and then taken by name, so a wrong order shows.
What the manuals leave open is spoilt: workspaces, the other triangle, inputs that may be destroyed.
"""

import ctypes
import functools
import inspect
import re
import sys
import types

import numpy as np
import scipy.linalg

from tests.simulated_gpu import runtime

DTYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
WORK = 7
"""Elements of workspace that every routine asks for."""

settings = types.SimpleNamespace(converges=True)
handles = {}


class Routines:
    """One call, on matrices of `dtype`."""

    def __init__(self, dtype):
        self.dtype = np.dtype(dtype)

    def array(self, address, count, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        size = count * dtype.itemsize
        assert runtime.is_on_device(address, size) and address % dtype.itemsize == 0
        return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)

    def matrix(self, address, rows, columns, leading, operation=0):
        rows, columns = (columns, rows) if operation else (rows, columns)
        assert leading >= rows > 0 and operation in (0, 1)
        flat = self.array(address, (columns - 1) * leading + rows)
        strides = (flat.itemsize, leading * flat.itemsize)
        stored = np.lib.stride_tricks.as_strided(flat, (rows, columns), strides)
        return stored.T if operation else stored

    def pointers(self, address, count):
        return self.array(address, count, np.int64).tolist()

    def lapack(self, name):
        return scipy.linalg.get_lapack_funcs(name, dtype=self.dtype)

    def use(self, work, lwork=WORK):
        assert lwork >= WORK and work % 256 == 0
        self.array(work, lwork)[:] = np.nan

    def report(self, info, code=0):
        self.array(info, 1, np.int32)[0] = code

    def gemm(self, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
        C = self.matrix(c, m, n, ldc)
        product = self.matrix(a, m, k, lda, transa) @ self.matrix(b, k, n, ldb, transb)
        C[...] = alpha * product + (beta * C if beta else 0)

    def gemm_strided_batched(self, a, b, c, stride_a, stride_b, stride_c, batch_count, **rest):
        assert min(stride_a, stride_b) >= 0 and stride_c > 0
        for skip in range(0, batch_count * self.dtype.itemsize, self.dtype.itemsize):
            self.gemm(a=a + skip * stride_a, b=b + skip * stride_b, c=c + skip * stride_c, **rest)

    def trsm(self, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb):
        order, B = n if side else m, self.matrix(b, m, n, ldb)
        solve = scipy.linalg.get_blas_funcs("trsm", dtype=self.dtype)
        flags = {"side": side, "lower": uplo == 0, "trans_a": trans, "diag": diag}
        B[...] = solve(alpha, self.matrix(a, order, order, lda), B, **flags)

    def trsm_batched(self, a, b, batch_count, **rest):
        for A, B in zip(self.pointers(a, batch_count), self.pointers(b, batch_count), strict=True):
            self.trsm(a=A, b=B, **rest)

    def potrf(self, uplo, n, a, lda, workspace, lwork, dev_info):
        self.use(workspace, lwork)
        self._potrf(uplo, n, a, lda, dev_info)

    def potrf_batched(self, uplo, n, aarray, lda, info_array, batch_size):
        for i, a in enumerate(self.pointers(aarray, batch_size)):
            self._potrf(uplo, n, a, lda, info_array + 4 * i)

    def _potrf(self, uplo, n, a, lda, info):
        assert uplo == 0
        A = self.matrix(a, n, n, lda)
        factor, code = self.lapack("potrf")(A, lower=True)
        A[...] = np.where(np.tri(n, dtype=bool) & (code == 0), factor, np.nan)
        self.report(info, code)

    def getrf(self, m, n, a, lda, workspace, dev_ipiv, dev_info):
        self.use(workspace)
        self._getrf(m, n, a, lda, dev_ipiv, dev_info)

    def getrf_batched(self, n, a, lda, p, info, batch_size):
        for i, A in enumerate(self.pointers(a, batch_size)):
            self._getrf(n, n, A, lda, p + 4 * n * i, info + 4 * i)

    def _getrf(self, m, n, a, lda, pivots, info):
        A = self.matrix(a, m, n, lda)
        A[...], rows, code = self.lapack("getrf")(A)
        self.array(pivots, n, np.int32)[:] = np.where(np.isnan(A.diagonal()), 0, rows + 1)
        self.report(info, code)

    def getrs(self, dev_info, **rest):
        self._getrs(**rest)
        self.report(dev_info)

    def getrs_batched(self, aarray, barray, dev_ipiv, info, batch_size, n, **rest):
        assert not runtime.is_on_device(info)
        pairs = zip(
            self.pointers(aarray, batch_size), self.pointers(barray, batch_size), strict=True
        )
        for i, (a, b) in enumerate(pairs):
            self._getrs(a=a, b=b, dev_ipiv=dev_ipiv + 4 * n * i, n=n, **rest)

    def _getrs(self, trans, n, nrhs, a, lda, dev_ipiv, b, ldb):
        B, rows = self.matrix(b, n, nrhs, ldb), self.array(dev_ipiv, n, np.int32) - 1
        assert rows.min() >= 0 and rows.max() < n
        B[...], _ = self.lapack("getrs")(self.matrix(a, n, n, lda), rows, B, trans=trans)

    def geqrf(self, m, n, a, lda, tau, workspace, lwork, dev_info):
        self.use(workspace, lwork)
        self._geqrf(m, n, a, lda, tau)
        self.report(dev_info)

    def geqrf_batched(self, m, n, aarray, lda, tau_array, info, batch_size):
        assert not runtime.is_on_device(info)
        tables = (self.pointers(table, batch_size) for table in (aarray, tau_array))
        for a, tau in zip(*tables, strict=True):
            self._geqrf(m, n, a, lda, tau)

    def _geqrf(self, m, n, a, lda, tau):
        A = self.matrix(a, m, n, lda)
        A[...], self.array(tau, min(m, n))[:], *_ = self.lapack("geqrf")(A)

    def orgqr(self, m, n, k, a, lda, tau, work, lwork, info):
        assert m >= n >= k
        self.use(work, lwork)
        A = self.matrix(a, m, n, lda)
        A[...], *_ = self.lapack("orgqr")(A, self.array(tau, k))
        self.report(info)

    def gesvdj(self, jobz, econ, m, n, a, lda, s, u, ldu, v, ldv, work, lwork, info, params):
        assert jobz == 1 and handles[params] == "gesvdj"
        self.use(work, lwork)
        A = self.matrix(a, m, n, lda)
        U, values, Vh = scipy.linalg.svd(np.nan_to_num(A), full_matrices=not econ)
        self.array(s, min(m, n), values.dtype)[:] = values * settings.converges
        self.matrix(u, *U.shape, ldu)[...] = U
        self.matrix(v, *Vh.T.shape, ldv)[...] = Vh.conj().T
        A[...] = np.nan
        self.report(info, 0 if settings.converges else min(m, n) + 1)

    def gesvdj_batched(self, m, n, a, lda, s, u, ldu, v, ldv, info, batch_size, **rest):
        assert max(m, n) <= 32
        size, real = self.dtype.itemsize, np.finfo(self.dtype).dtype.itemsize
        for i in range(batch_size):
            own = {"a": a + i * lda * n * size, "s": s + i * min(m, n) * real}
            own |= {"u": u + i * ldu * m * size, "v": v + i * ldv * n * size, "info": info + 4 * i}
            self.gesvdj(econ=0, m=m, n=n, lda=lda, ldu=ldu, ldv=ldv, **own, **rest)

    def syevd(self, jobz, uplo, n, a, lda, w, work, lwork, info):
        assert jobz == 1
        self.use(work, lwork)
        A = self.matrix(a, n, n, lda)
        values, A[...] = scipy.linalg.eigh(np.nan_to_num(A), lower=uplo == 0)
        self.array(w, n, values.dtype)[:] = values * settings.converges
        self.report(info, 0 if settings.converges else 1)

    def syevj_batched(self, n, a, lda, w, info, params, batch_size, **rest):
        assert n <= 32 and handles[params] == "syevj"
        size, real = self.dtype.itemsize, np.finfo(self.dtype).dtype.itemsize
        for i in range(batch_size):
            own = {"a": a + i * lda * n * size, "w": w + i * n * real, "info": info + 4 * i}
            self.syevd(n=n, lda=lda, **own, **rest)

    ungqr, heevd, heevj_batched = orgqr, syevd, syevj_batched


class Library:
    """Stands in for one of nvmath's modules, and has only what that has."""

    def __init__(self, real):
        self.__wrapped__, self.is_blas = real, real.__name__.endswith("cublas")

    def __getattr__(self, name):
        real = getattr(self.__wrapped__, name)
        if not callable(real):
            return real
        return functools.update_wrapper(functools.partial(self._call, name, real), real)

    def _call(self, name, real, *arguments):
        given = inspect.signature(real).bind(*arguments).arguments
        assert all(isinstance(argument, int) for argument in arguments)
        if created := re.fullmatch(r"create(?:_(\w+)_info)?", name):
            state = types.SimpleNamespace(device=runtime.Runtime.getDevice(), stream=0, work=0)
            handles[len(handles) + 1] = created[1] or state
            return len(handles)
        state = handles[given.pop("handle")]
        assert state.device == runtime.Runtime.getDevice()
        if name == "set_stream":
            state.stream, state.work = given["stream_id"], 0
        elif name == "set_workspace":
            state.work = given["workspace"]
        elif name.endswith("_buffer_size"):
            assert all(given[key] > 0 for key in given if key in ("m", "n", "lda", "ldu", "ldv"))
            return WORK
        else:
            assert not state.stream or (self.is_blas and state.work), "this cannot be captured"
            self._submit(name, state.stream, given)
        return None

    def _submit(self, name, stream, given):
        routines = Routines(DTYPES[name[0]])
        for key in given.keys() & {"alpha", "beta"}:  # these are read during the call
            assert not runtime.is_on_device(given[key])
            data = ctypes.string_at(given[key], routines.dtype.itemsize)
            given[key] = np.frombuffer(data, routines.dtype)[0]

        def run():
            with np.errstate(all="ignore"):
                getattr(routines, name[1:])(**given)

        runtime.counts[name[1:]] += 1
        if runtime.settings.runs_kernels:
            runtime.submit(stream, run)


def install():
    import cupy
    from nvmath.bindings import cublas, cusolverDn

    for module in (cublas, cusolverDn):
        sys.modules[module.__name__] = Library(module)

    def host(x):
        """The same memory, for NumPy."""
        assert isinstance(x, cupy.ndarray), "CuPy takes no NumPy array"
        interface = {"shape": x.shape, "typestr": x.dtype.str, "strides": x.strides, "version": 3}
        interface["data"] = (x.data.ptr or 1, False)
        return np.asarray(types.SimpleNamespace(__array_interface__=interface))

    def through_numpy(function):
        return lambda *arrays, **options: cupy.asarray(function(*map(host, arrays), **options))

    def argsort(dtype, indices, data, keys, shape, descending=False):
        routines, count = Routines(dtype), int(np.prod(shape))
        order = np.argsort(routines.array(data, count).reshape(shape), kind="stable")
        routines.array(indices, count, np.int64)[:] = order.ravel()

    def sort(dtype, data, keys, shape, descending=False):
        Routines(dtype).array(data, int(np.prod(shape))).reshape(shape).sort()

    # CuPy has its own links to the libraries, and to Thrust.
    cupy.ndarray.__matmul__ = through_numpy(np.matmul)
    cupy.linalg.solve = through_numpy(np.linalg.solve)
    for name in ("fft", "ifft", "rfft", "irfft"):
        setattr(cupy.fft, name, through_numpy(getattr(np.fft, name)))
    cupy.cuda.thrust.argsort, cupy.cuda.thrust.sort = argsort, sort
