"""The generated products, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from graphlab.blas.direct import Direct
from graphlab.executor.frame import Frame
from graphlab.executor.native import jit, tiled
from graphlab.executor.native.table import Table
from graphlab.executor.recording import Placed


def gemm(A, B, C, **scales):
    """Record the product of views of arrays that own their memory, and run it."""
    lib = tiled.TiledRecorder([A, B, C])
    lib.gemm(A, B, C, **scales)
    template = lib.finish()
    assert not template.workspace_bytes
    bases = [(slot, 0) for slot in range(4)]
    Table([Placed(template, bases, None)])(Frame(np.empty(0), [X.base for X in (A, B, C)]))


def matrices(rng, shape, dtype, *, transposed=False):
    """Small whole numbers, whose sums are exact, with a border of NaN."""
    *batch, m, n = shape
    padded = np.full((*batch, *[m + 2, n + 2][:: -1 if transposed else 1]), np.nan, dtype)
    inside = (padded.mT if transposed else padded)[..., 1:-1, 1:-1]
    inside[...] = rng.integers(-3, 4, shape)
    return inside


@pytest.mark.parametrize(
    ("dtype", "width"), [("float32", None), ("float64", None), ("float32", 32)]
)
def test_products_of_every_form(rng, monkeypatch, dtype, width):
    if width:
        monkeypatch.setattr(jit, "vector_bytes", lambda: width)
    monkeypatch.setattr(tiled, "_beats_blas", lambda *_: True)
    monkeypatch.setattr(tiled, "_WORTH_UNROLLING", 1 << 12)
    # In place of threads, of which this machine may have too few.
    monkeypatch.setattr(tiled.TiledRecorder, "_in_task", True)
    for _ in range(60):
        m, n = rng.choice([1, 2, 6, 7, 10, 16, 17, 32, 48, 64, 70, 128], 2).tolist()
        k, threads = rng.choice([1, 3, 16, 33, 256, 257, 800]), int(rng.integers(1, 5))
        monkeypatch.setattr(tiled.TiledRecorder, "tasks_for", lambda *_, count=threads: count)
        left, right = [((), ()), ((3,), ()), ((2, 1), (4,))][rng.integers(3)]
        A = matrices(rng, (*left, m, k), dtype, transposed=rng.integers(2))
        B = matrices(rng, (*right, k, n), dtype, transposed=rng.integers(2))
        A, C = A[..., :: rng.choice([1, -1])], matrices(rng, (A @ B).shape, dtype)
        alpha, beta = rng.choice([1, -0.5]), rng.choice([0, 1, 2])
        expected = alpha * (A @ B) + beta * C
        if beta == 0:
            C[...] = np.nan
        gemm(A, B, C, alpha=alpha, beta=beta)
        assert_array_equal(C, expected)
        assert np.isnan(C.base).sum() == C.base.size - C.size


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("m", "k", "n"), [(403, 531, 150), (192, 256, 128), (64, 65, 64)])
def test_a_transposed_operand_is_copied_in_blocks(rng, monkeypatch, dtype, m, k, n):
    monkeypatch.setattr(tiled, "_beats_blas", lambda *_: True)
    A = matrices(rng, (2, m, k), dtype, transposed=True)
    B, C = matrices(rng, (k, n), dtype), matrices(rng, (2, m, n), dtype)
    expected = 2 * (A @ B) - C
    gemm(A, B, C, alpha=2, beta=-1)
    assert_array_equal(C, expected)
    assert np.isnan(C.base).sum() == C.base.size - C.size


@pytest.mark.parametrize(("m", "n"), [(500, 3), (17, 2), (50, 13), (9, 1), (40, 21)])
def test_narrow_rows_run_over_only_into_their_own_matrix(rng, monkeypatch, m, n):
    monkeypatch.setattr(tiled, "_beats_blas", lambda *_: True)
    A, B = matrices(rng, (m, 5), "float32"), matrices(rng, (5, n), "float32")
    whole = np.full((m + 9, n), np.nan, "float32")
    gemm(A, B, whole[:m], alpha=1, beta=0)
    assert_array_equal(whole[:m], A @ B)
    assert np.isnan(whole[m:]).all()


def test_threads_do_not_change_a_product(rng, monkeypatch):
    monkeypatch.setattr(tiled, "_beats_blas", lambda *_: True)
    A, B, shared, alone = (rng.normal(size=(200, 300))[:] for _ in range(4))
    gemm(A, B.T, shared[:, :200], alpha=1, beta=0)
    monkeypatch.setattr(Direct, "tasks_for", lambda *_: 1)
    gemm(A, B.T, alone[:, :200], alpha=1, beta=0)
    assert_array_equal(shared[:, :200], alone[:, :200])


def test_a_long_sum_takes_no_more_records_than_a_short_one():
    def words(k):
        A, B, C = (np.empty(shape)[:] for shape in [(16, k), (k, 16), (16, 16)])
        lib = tiled.TiledRecorder([A, B, C])
        lib.gemm(A, B, C, alpha=1, beta=0)
        return len(lib.finish().values)

    assert words(1 << 20) == words(1 << 16)
