import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import graphlab as mx
from graphlab.ops.random import rejection

R = mx.np.random
CASES = [
    *[("gamma", (a,), stats.gamma(a)) for a in (0.02, 1, 7.5)],
    ("gamma", (1e16,), stats.norm(1e16, 1e8)),
    *[("beta", ab, stats.beta(*ab)) for ab in ((0.5, 0.5), (0.05, 30))],
    *[("poisson", (rate,), stats.poisson(rate)) for rate in (0.1, 9.9, 10, 400)],
    ("poisson", (1e16,), stats.norm(1e16, 1e8)),
    ("negative_binomial", (3.5, 0.2), stats.nbinom(3.5, 0.2)),
    ("randint", (np.array(-3, "int8"), np.array(9, "uint64")), stats.randint(-3, 9)),
    ("randint", (-(2**63), 2**62), stats.uniform(-(2.0**63), 1.5 * 2.0**63)),
    ("randint", (-(2**63), 2**63), stats.uniform(-(2.0**63), 2.0**64)),
]


def seeded(f, *args):
    mx.random.seed(5)
    return np.asarray(f(*args))


def drawing(kind, parameters, size):
    dtype = "float64" if kind in ("gamma", "beta") else "int64"
    return lambda: getattr(R, kind)(*parameters, size=size, dtype=dtype)


@pytest.mark.parametrize(("kind", "parameters", "law"), CASES)
def test_draws_follow_their_law_and_compiled_ones_are_the_same(kind, parameters, law, ctx, rng):
    with ctx:
        x = seeded(drawing(kind, parameters, 16_000))
        for size in (30, 5000):
            assert_allclose(seeded(mx.jit(drawing(kind, parameters, size))), x[:size], rtol=1e-9)
    levels = law.cdf(x.astype(float))
    if hasattr(law, "pmf"):
        levels -= rng.random(x.size) * law.pmf(x)
    assert stats.kstest(levels, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(levels[1:], levels[:-1])[0, 1]) < 0.035


def test_the_chance_of_a_count_keeps_its_digits():
    k = np.arange(60.0)
    assert_allclose(np.exp(rejection._log_chance(k, 10.0)), stats.poisson.pmf(k, 10), atol=3e-9)


def test_the_limits_of_the_parameters_leave_nothing_to_chance(backend):
    def draw():
        return R.gamma(0, size=3) + R.poisson(0, 3) + R.negative_binomial(2, 1, 3)

    assert seeded(mx.jit(draw)).tolist() == [0, 0, 0]
    assert set(seeded(R.beta, 1e-9, 1e-9, 99).round()) == {0, 1}
    assert R.poisson(1.7e308, dtype="float64") == 1.7e308
    assert R.poisson(3, (0, 2)).shape == (0, 2)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda x: R.gamma(x - 2), "the shape must be finite and not negative"),
        (lambda x: R.gamma(x * np.nan), "the shape must be finite"),
        (lambda x: R.beta(x, x - 1), "b must be finite and positive"),
        (lambda x: R.poisson(x * np.inf), "the rate must be finite"),
        (lambda x: R.poisson(x * 900, dtype="int8"), "a count is too large for int8"),
        (lambda x: R.negative_binomial(x, x + 1), "p must be above 0 and at most 1"),
        (lambda x: R.randint(x.astype(int), 1), "no range of int64"),
        (lambda x: R.randint(0, x.astype(int) + 128, dtype="int8"), "no range of int8"),
    ],
)
def test_bad_parameters_are_errors_in_compiled_code_too(draw, message, ctx):
    for f in (draw, mx.jit(draw)):
        with ctx, pytest.raises(mx.MXNetError, match=message):
            f(mx.np.ones(2))


def test_a_sampler_in_a_mapped_loop_runs_without_python(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")

    def chain(shapes):
        return mx.scan(lambda last, shape: (last, R.poisson(R.gamma(shape))), shapes[0], shapes)[1]

    f, shapes = mx.vmap(chain), np.full((20, 300), 12.0)
    assert mx.as_executor(f, shapes).interpreted_ops == []
    x = seeded(mx.jit(f), shapes)
    assert_allclose([x.mean(), x.var()], [12, 24], rtol=0.07)


def test_beta_with_two_tiny_parameters_is_a_coin():
    x = seeded(drawing("beta", (1e-320, 3e-320), 4000))
    assert set(x) == {0, 1} and abs(x.mean() - 0.25) < 0.03
