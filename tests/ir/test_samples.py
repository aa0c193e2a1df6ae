import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphlab as mx
from graphlab import test_utils

sizes, seeds = st.integers(1, 6), st.integers(0, 1000)
dtypes = st.sampled_from(["float64", "complex128"])


@given(sizes, seeds, dtypes)
def test_hermitian_matrices(n, seed, dtype):
    makers = test_utils.symmetric, test_utils.positive_definite, test_utils.distinct_eigenvalues
    plain, definite, distinct = (make(n, (2,)).draw(seed, dtype) for make in makers)
    for A in (plain, definite, distinct):
        assert (A.shape, A.dtype) == ((2, n, n), dtype)
        np.testing.assert_allclose(A, A.conj().mT, atol=1e-14)
    assert np.linalg.eigvalsh(definite).min() > 0.99
    assert (np.diff(np.linalg.eigvalsh(distinct)) > 0.99).all()


@given(sizes, sizes, seeds, dtypes)
def test_distinct_singular_values(m, n, seed, dtype):
    s = np.linalg.svdvals(test_utils.distinct_singular_values(m, n).draw(seed, dtype))
    assert 0.5 < s.min() <= s.max() < 3
    assert (-np.diff(s) > 1.99 / min(m, n)).all()


@given(sizes, sizes, st.integers(0, 6), seeds, dtypes)
def test_given_rank(m, n, rank, seed, dtype):
    rank = min(rank, m, n)
    domain = test_utils.of_rank(m, n, rank)
    A = domain.draw(seed, dtype)
    assert np.linalg.matrix_rank(A) == rank
    assert np.linalg.matrix_rank(domain.nearest(A + 1e-3 * np.eye(m, n))) == rank


def test_impossible_rank():
    with pytest.raises(mx.MXNetError, match="cannot have the rank 3"):
        test_utils.of_rank(2, 4, 3)
