import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx

R = mx.np.random
LAWS = {"uniform": "uniform", "normal": "norm", "exponential": "expon"}


def seeded(f, *args):
    mx.random.seed(5)
    return np.asarray(f(*args))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", LAWS)
def test_draws_follow_their_law_and_neighbours_are_independent(kind, dtype):
    x = seeded(lambda: getattr(R, kind)(size=(400, 500), dtype=dtype))
    assert scipy.stats.kstest(x.ravel(), LAWS[kind]).pvalue > 1e-3
    for a, b in [(x[1:], x[:-1]), (x[:, 1:], x[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kind", LAWS)
def test_eager_and_compiled_draws_agree_in_any_shape(kind, dtype, backend):
    def draw(size):
        return lambda: getattr(R, kind)(size=size, dtype=dtype)

    eager, compiled = seeded(draw(900)), seeded(mx.jit(draw((3, 300)))).ravel()
    assert_allclose(compiled, eager, rtol=0 if kind == "uniform" else 8 * np.finfo(dtype).eps)


def test_a_long_draw_starts_like_a_short_one_and_never_repeats():
    short, long = (seeded(R.uniform, 0, 1, size, "float64") for size in (50, (2, 70_001)))
    assert_array_equal(long[0, :50], short)
    assert len(np.unique(long)) == 140_002


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-3, 4, "int8"), (250, 256, "uint8"), (-(2**63), 5 - 2**63, "int64"), (0, 2**32, "int64")],
)
def test_integers_are_even_up_to_the_ends_of_their_dtype(low, high, dtype, backend):
    def draw():
        return R.randint(low, high, 6000, dtype)

    x = seeded(mx.jit(draw))
    assert_array_equal(x, seeded(draw))
    bins = min(high - low, 8)
    counts = np.bincount([(n - low) * bins // (high - low) for n in x.tolist()], minlength=bins)
    assert len(counts) == bins
    assert scipy.stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("bounds", [(3, 3), (0, 257), (-1, 5)])
def test_an_empty_or_oversized_range_is_refused(bounds):
    with pytest.raises(mx.MXNetError, match="no range of uint8"):
        R.randint(*bounds, 3, "uint8")


def test_turns_and_items_draw_apart_without_python(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")

    def walk(rows):
        return mx.nd.contrib.foreach(lambda r, s: (r + R.normal(), s), rows, rows[0])[0]

    f, zeros = mx.vmap(walk), np.zeros((100, 200))
    assert mx.as_executor(f, zeros).interpreted_ops == []
    x = seeded(mx.jit(f), zeros)
    assert len(np.unique(x)) == x.size
    assert scipy.stats.kstest(x.ravel(), "norm").pvalue > 1e-3
    for a, b in [(x[1:], x[:-1]), (x[:, 1:], x[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.03
