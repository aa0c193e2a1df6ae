import numpy as np
import pytest

import graphlab as mx

S = mx.sym
K, y = (S.var(name).as_np_ndarray() for name in "Ky")
L = S.np.linalg.cholesky(K)
LOSSES = {
    "factor": S.np.sum(S.np.linalg.solve(L, y) ** 2) + S.np.sum(S.np.log(S.np.diag(L))),
    "elimination": S.np.sum(y * S.np.linalg.solve(K, y)) + S.np.linalg.slogdet(K)[1],
}


@pytest.mark.parametrize(("how", "sign"), [("factor", 1), ("elimination", 1), ("elimination", -1)])
def test_gaussian_likelihoods(how, sign, compare, rng):
    root = rng.normal(size=(70, 70))
    compare(LOSSES[how], {"K": sign * (root @ root.T / 70 + np.eye(70)), "y": root[:, :1].copy()})
