import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx

DTYPES = ["float16", "float32", "float64", "int8", "int64", "uint8", "uint64", "bool"]


pytestmark = pytest.mark.usefixtures("native")


def compiled(f, *args):
    executor = mx.as_executor(f, *args)
    assert executor.interpreted_ops == []
    return executor.forward()[0].asnumpy()


def with_ties(rng, shape, dtype):
    if "float" in dtype:
        extremes = np.array([0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype)
    else:
        extremes = np.array(
            [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype
        )
    return rng.choice(np.append(extremes, rng.integers(-9, 9, 12).astype(dtype)), shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 2), (7, 3), (25, 2), (64, 1), (301, 40)])
def test_orders_are_stable_with_nan_last(shape, dtype, rng):
    x = with_ties(rng, shape, dtype)
    assert_array_equal(compiled(lambda x: mx.np.argsort(x, 0), x), np.argsort(x, 0, kind="stable"))
    executor = mx.as_executor(lambda x: mx.np.sort(x, 0), x)
    is_long = x.itemsize == 8 and len(x) > 64  # such rows are left to NumPy
    assert executor.interpreted_ops == ["_gl_sort"] * is_long
    assert_array_equal(executor.forward()[0].asnumpy(), np.sort(x, 0))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("k", [1, 5, 40, 70])
def test_the_top_takes_the_first_of_equals(k, dtype, rng):
    x = with_ties(rng, (3, 2, 70), dtype)
    want = (69 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1])[..., :k]
    assert_array_equal(compiled(lambda x: mx.npx.topk(x, k=k, dtype="int64"), x), want)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [0, 1, 2, 7, 8, 100])
@pytest.mark.parametrize("dtypes", [("float64", "float64"), ("int8", "float32"), ("uint64",) * 2])
def test_searches_follow_numpy(dtypes, length, side, rng):
    table, values = np.sort(with_ties(rng, length, dtypes[0])), with_ties(rng, (30, 2), dtypes[1])
    got = compiled(lambda a, v: mx.np.searchsorted(a, v.T, side=side), table, values)
    assert_array_equal(got, np.searchsorted(table, values.T, side))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_of_any_length_are_sorted(dtype, rng):
    for length in [*range(1, 100, 3), 1000, 1025]:
        x = rng.normal(size=(3, length)).astype(dtype)
        assert_array_equal(mx.jit(mx.np.sort)(x), np.sort(x))


def test_the_gradient_of_a_sort_follows_the_stable_order(rng):
    x, weights = rng.integers(0, 4, (2, 30)).astype(float), rng.normal(size=(2, 30))
    assert_array_equal(mx.jit(lambda x: mx.np.sort(x, descending=True))(x), -np.sort(-x))
    slope = mx.grad(lambda x: (mx.np.sort(x, descending=True) * weights).sum())(x)
    assert_array_equal(
        np.take_along_axis(np.asarray(slope), np.argsort(-x, kind="stable"), 1), weights
    )
