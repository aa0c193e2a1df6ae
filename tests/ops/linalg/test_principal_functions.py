import json

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import LinAlgError
from graphlab.ops.linalg import schur
from tests.slopes import along, array, assert_slopes, draw, with_spectrum

linalg = mx.np.linalg
NAMES = ["sqrtm", "invsqrtm", "logm"]
JORDAN = 2 * np.eye(3) + np.eye(3, k=1)


def turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@given(st.integers(0, 99), st.integers(1, 6), st.sampled_from(["float32", "float64", "complex128"]))
def test_they_undo_the_square_and_the_exponential(seed, n, dtype):
    rng = np.random.default_rng(seed)
    x = draw(rng, (3, n, n), dtype)
    x[1] += x[1].conj().T  # a batch may take both routes
    x /= np.linalg.norm(x, axis=(1, 2), keepdims=True)
    root = x + 2 * np.eye(n, dtype=dtype)
    square = root @ root
    square[1] = (square[1] + square[1].conj().T) / 2
    for actual, expected in [
        (linalg.sqrtm(array(square)), root),
        (linalg.invsqrtm(array(square)), np.linalg.inv(root)),
        (linalg.logm(array(scipy.linalg.expm(2 * x))), 2 * x),
    ]:
        assert_allclose(actual.asnumpy(), expected, 0, 1000 * np.finfo(dtype).eps, strict=True)


def test_a_rotation_by_almost_half_a_turn(backend):
    assert_allclose(mx.jit(linalg.sqrtm)(turn(3.1)), turn(1.55), atol=1e-13)
    assert_allclose(mx.jit(linalg.logm)(turn(3.1)), [[0, -3.1], [3.1, 0]], atol=1e-13)


def test_small_entries_keep_their_digits():
    graded = np.array([[1e-40, 1e-40, 0], [0, 4e-40, 0], [0, 0, 1]])
    assert_allclose(linalg.sqrtm(array(graded)).asnumpy()[0, 1], 1e-20 / 3, rtol=1e-14)
    assert_allclose(linalg.logm(array(graded)).asnumpy()[0, 1], np.log(4) / 3, rtol=1e-13)
    for corner in (1e-20, 1e20):
        actual = linalg.logm(array([[1, corner], [0, 1]])).asnumpy()
        assert_allclose(actual, [[0, corner], [0, 0]], rtol=1e-13)


def test_a_matrix_of_several_blocks(rng, monkeypatch):
    monkeypatch.setattr(schur, "_BLOCK", 2)
    root = draw(rng, (11, 11)) + 6 * np.eye(11)
    assert_allclose(linalg.sqrtm(array(root @ root)).asnumpy(), root, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("a", [np.eye(2), JORDAN, 2 * turn(2), JORDAN * (1 + 1j)], ids=np.shape)
def test_three_derivatives(name, a, rng):
    assert_slopes(getattr(linalg, name), a, rng, 3, step=3e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale, rng):
    w = draw(rng, (3, 3))
    for name, degree in zip(NAMES, [0.5, -0.5, 0], strict=True):
        f = getattr(linalg, name)
        expected = along(f, JORDAN, w, [w]) * scale ** (degree - 1)
        assert along(f, JORDAN * scale, w, [w]) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("bad", [-np.eye(3), -JORDAN, np.eye(3, k=1), -1 - JORDAN])
def test_no_principal_value(bad, dtype):
    with pytest.raises(LinAlgError, match=r"np\.linalg\.sqrtm.*batch index 1 has an eigenvalue"):
        linalg.sqrtm(array(np.stack([JORDAN, bad]).astype(dtype)))


@pytest.mark.parametrize("name", NAMES)
def test_a_graph_of_the_first_version_still_takes_the_hermitian_part(name, rng):
    nodes = [
        {"op": "null", "name": "a", "inputs": []},
        {"op": f"_npi_{name}", "name": "f", "inputs": [[0, 0, 0]]},
    ]
    saved = mx.sym.load_json(json.dumps({"nodes": nodes, "heads": [[1, 0, 0]]}))
    a = array(with_spectrum(rng, [2, 3, 4]) + np.eye(3, k=1))
    (actual,) = saved.eval(a=a.as_nd_ndarray())
    assert_array_equal(actual.asnumpy(), linalg.sym_funm(a, name[:-1]).asnumpy())
