import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx
from graphlab.ir import recipe
from graphlab.ndarray.small_calls import for_small_arrays

xp = mx.np
FUNCTIONS = {
    "product": lambda x: x.T @ x,
    "sum": lambda x: x.sum(0),
    "max": lambda x: x.T.max(1, keepdims=True),
    "formula": lambda x: xp.where(x > 0, x * x[0], 1),
    "unchanged": lambda x: xp.positive(xp.real(x**1)),
}


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_small_arrays_get_the_general_kernels_bits_in_memory_of_their_own(
    name, dtype, rng, monkeypatch
):
    x = xp.array(rng.normal(size=(40, 7)) * 9, dtype)
    results = []
    for choices in ([], [for_small_arrays]):
        monkeypatch.setattr(recipe, "KERNEL_CHOICES", choices)
        recipe.recipes.clear()
        results.append(np.asarray(FUNCTIONS[name](x)))
    recipe.recipes.clear()
    assert_array_equal(*results, strict=True)
    assert not np.shares_memory(results[1], np.asarray(x))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_mask_keeps_every_bit_and_drops_nan(dtype):
    x = np.resize(np.array([np.nan, -0.0, -np.inf, 1.5, -2], dtype), (40, 40))
    for matrix in (x, x.T):
        assert np.asarray(xp.tril(xp.array(matrix.T).T)).tobytes() == np.tril(matrix).tobytes()


def test_a_repeated_creation_follows_the_device_and_gives_new_memory():
    for _ in range(2):
        for number in (0, 1):
            with mx.cpu(number):
                made = [mx.nd.eye(3), mx.nd.ones(3, ctx=mx.cpu(1 - number))]
            assert [x.context.device_id for x in made] == [number, 1 - number]
            assert [x.sum() for x in made] == [3, 3]
            for x in made:
                x[:] = 7


def test_repeated_slices_of_a_variable_are_told_apart():
    x = xp.arange(12.0).reshape(3, 4)
    x.attach_grad()
    keys = [1, (1, None), (..., 1), slice(1), slice(1, None), (slice(None), 1), (1, 1)]
    with mx.autograd.record():
        for key in keys * 2:
            assert_array_equal(np.asarray(x[key]), np.asarray(x)[key], strict=True)


@pytest.mark.parametrize("first", ["same", "different"])
def test_repeated_calls_keep_arrays_in_order_by_keyword_and_in_lists(first):
    recipe.recipes.clear()
    x, y = mx.nd.array([5]), mx.nd.array([2])
    for a, b in [(x, x if first == "same" else y), (x, y), (y, x)]:
        p, q = a.asscalar(), b.asscalar()
        assert mx.nd.broadcast_sub(lhs=a, rhs=b) == p - q
        assert mx.nd.broadcast_sub(rhs=b, lhs=a) == p - q
        assert mx.nd.broadcast_sub(a, rhs=b) == p - q
        rows = [a.as_np_ndarray(), b.as_np_ndarray()]
        assert xp.concatenate([*rows, rows[1]], 0).tolist() == [p, q, q]
        assert xp.stack(rows, 1).tolist() == [[p, q]]
        assert mx.nd.tile(a, reps=[1, int(q)]).shape == (1, q)
