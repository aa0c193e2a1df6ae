import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphlab as mx

UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
UFUNCS |= {"subtract": np.subtract, "divide": np.divide}
X = np.arange(12.0).reshape(3, 4) - 5
ROWS = st.lists(st.integers(-3, 2), min_size=5, max_size=5).map(np.array)
ITEMS = st.integers(-3, 2) | st.slices(3) | ROWS
KEYS = ITEMS | st.tuples(ITEMS, ITEMS) | st.tuples(st.just(...), ITEMS)


@given(
    KEYS | st.sampled_from([X > 0, X[:, 0] > -2]), st.sampled_from([*UFUNCS, "set"]), st.booleans()
)
def test_as_numpy_in_place(key, name, is_number):
    values = 1.5 if is_number else np.random.default_rng(0).normal(size=X[key].shape)
    expected, x = X.copy(), mx.np.array(X)
    if name == "set":
        expected[key] = values
    else:
        UFUNCS[name].at(expected, key, values)
    np.testing.assert_allclose(getattr(x.at[key], name)(values).asnumpy(), expected)
    np.testing.assert_array_equal(x.at[key].get().asnumpy(), X[key])


def test_traced_indices_masks_and_gradients():
    def f(x, v, i):
        y = x.at[i].set(v[0]).at[np.array([0, 0, 0])].multiply(v)
        return y.at[y > 100].add(1).at[np.array([1, 1])].max(v[1:]).sum()

    dx, dv = mx.grad(f, (0, 1))(np.array([2.0, 1, 7]), np.array([3.0, 0, 5]), np.array(-1))
    assert (dx.tolist(), dv.tolist()) == ([0, 0, 0], [1, 30, 1])
    assert mx.jit(lambda i: mx.np.zeros(2, "int32").at[i].add(1))(np.array(1)).tolist() == [0, 1]


def test_out_of_range():
    x, i = mx.np.array([1.0, 2, 3]), np.array([-1, 3, -9])
    for index in (i, 3, np.array(3)):
        with pytest.raises(IndexError, match="out of range"):
            x.at[index].set(0)
    assert x.at[i].set(0, mode="drop").tolist() == [1, 2, 0]
    assert x.at[7].add(1, mode="clip").tolist() == [1, 2, 4]
    assert x.at[i].get(mode="fill", fill_value=9).tolist() == [3, 9, 9]


def test_segments():
    data, ids = np.array([1.0, 2, 4, 8, 16]), np.array([2, 0, -1, 2, 5])
    assert mx.npx.segment_sum(data, ids, 3).tolist() == [2, 0, 9]
    assert mx.npx.segment_max(data, ids).tolist() == [2, -np.inf, 8, -np.inf, -np.inf, 16]
    assert mx.jit(lambda i, w: mx.np.bincount(i, w, length=3))(ids, data).tolist() == [6, 0, 9]
    with pytest.raises(mx.MXNetError, match="needs num_segments"):
        mx.jit(mx.npx.segment_sum)(data, ids)
