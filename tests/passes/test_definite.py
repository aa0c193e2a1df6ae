import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from tests.graphs import evaluate, gradients
from tests.passes.test_simplify import ops_run

S, ORDER = mx.sym, 33
K, y = (S.var(name).as_np_ndarray() for name in "Ky")
sign, log_det = S.np.linalg.slogdet(K)
SOLUTIONS = {"solve": S.np.linalg.solve(K, y), "inv": S.np.linalg.inv(K) @ y}


def likelihood(how):
    return S.np.sum(y * SOLUTIONS[how]) + S.np.sum(log_det)


def matrices(kind, rng):
    root = rng.normal(size=(2, ORDER, ORDER))
    batch = root @ root.mT / ORDER + np.eye(ORDER)
    if kind == "asymmetric":
        batch[1, -1, 0] += 1e-6
    elif kind == "indefinite":
        batch[1, 20, 20] = -5
    elif kind == "singular":
        batch[1, 0], batch[1, :, 0] = 0, 0
    return {"K": batch, "y": rng.normal(size=(2, ORDER, 1))}


@pytest.mark.parametrize("how", SOLUTIONS)
@pytest.mark.parametrize("kind", ["definite", "asymmetric", "indefinite"])
def test_any_regular_matrix_gives_what_elimination_does(kind, how, backend, rng):
    values = matrices(kind, rng)
    A, b = values.values()
    x, (expected_sign, logs) = np.linalg.solve(A, b), np.linalg.slogdet(A)
    found = evaluate(S.Group([likelihood(how), sign]), **values)
    assert_allclose(found[0], np.sum(b * x) + logs.sum(), 1e-13)
    assert_allclose(found[1], expected_sign)
    expected = np.linalg.inv(A).mT - np.linalg.solve(A.mT, b) * x.mT
    assert_allclose(gradients(likelihood(how), **values)["K"], expected, atol=1e-12)


@pytest.mark.parametrize("how", SOLUTIONS)
def test_a_definite_matrix_is_factored_once(how, monkeypatch, rng):
    values = matrices("definite", rng)
    ops = ops_run(likelihood(how), "write", **values)[0]
    assert ops["_gl_trial_potrf"] == ops["_linalg_potri"] == 1
    monkeypatch.setattr("graphlab.passes.definite.evaluate", None)
    assert np.isfinite(gradients(likelihood(how), **values)["K"]).all()


def test_a_singular_matrix_still_raises(backend, rng):
    with pytest.raises(mx.LinAlgError, match=r"solve.*batch index 1 is singular"):
        evaluate(likelihood("solve"), **matrices("singular", rng))


def test_nothing_is_tried_without_a_quadratic_form(rng):
    flow = S.np.sum(SOLUTIONS["solve"] ** 2) + S.np.sum(log_det)
    assert "_gl_trial_potrf" not in ops_run(flow, "write", **matrices("definite", rng))[0]
