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
