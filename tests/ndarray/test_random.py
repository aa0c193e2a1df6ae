import numpy as np
import pytest

import graphlab as mx

N = 20_000


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(0)


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [
        ("uniform", (1, 4), 2.5, 0.75),
        ("normal", (1, 2), 1, 4),
        ("exponential", (2,), 2, 4),
        ("gamma", (3, 2), 6, 12),
        ("poisson", (3,), 3, 3),
        ("negative_binomial", (3, 0.5), 3, 6),
        ("generalized_negative_binomial", (2, 0.5), 2, 4),
        ("generalized_negative_binomial", (2, 0), 2, 2),
    ],
)
def test_moments(name, parameters, mean, variance):
    function = getattr(mx.nd.random, name)
    per_element = function(*[mx.nd.full(2, p) for p in parameters], shape=N // 2)
    assert per_element.shape == (2, N // 2)
    for sample in (function(*parameters, shape=N), per_element):
        assert sample.dtype is np.float32
        values = sample.asnumpy()
        np.testing.assert_allclose([values.mean(), values.var()], [mean, variance], rtol=0.06)


def test_a_seed_repeats_the_stream():
    first, second = mx.nd.random.randn(3), mx.np.random.rand(3)
    mx.random.seed(0)
    assert mx.random.normal(shape=3).tolist() == first.tolist()
    assert mx.np.random.uniform(size=3).tolist() == second.tolist()
    assert mx.np.random.rand(3).tolist() != second.tolist()


def test_shapes_and_out():
    assert (mx.nd.random.uniform().shape, mx.np.random.normal().shape) == ((1,), ())
    assert mx.np.random.normal([0, 1], 1, (3, 2)).shape == (3, 2)
    out = mx.nd.zeros((50, 2), dtype="int64")
    assert mx.nd.random.randint(-1, 2, out=out) is out
    assert set(out.asnumpy().flat) == {-1, 0, 1}
    assert mx.nd.random.exponential_like(out.astype("float64")).dtype is np.float64
    assert mx.np.random.rand(N, dtype="float16").max() < 1


def test_discrete_choices():
    p = mx.nd.array([[0.25, 0, 0.75], [0, 1, 0]])
    index, log_p = mx.nd.random.multinomial(p, shape=N, get_prob=True)
    np.testing.assert_allclose(index.one_hot(3).mean(axis=1), p, atol=0.01)
    np.testing.assert_allclose(log_p.exp(), np.take_along_axis(p.asnumpy(), index.asnumpy(), 1))
    assert abs(mx.np.random.choice([1, 5], N, p=[0.75, 0.25]).mean() - 2) < 0.05
    assert sorted(mx.np.random.choice(3, 2, replace=False, p=[0.9, 0, 0.1]).tolist()) == [0, 2]
    x = mx.np.arange(20)
    mx.np.random.shuffle(x)
    assert sorted(x.tolist()) == list(range(20)) != x.tolist()


def test_traces_draw_afresh_and_differentiate_the_scale(backend):
    f = mx.value_and_grad(lambda s: mx.np.random.normal(0, s, 4).sum())
    (a, slope), (b, _) = f(np.float64(2)), f(np.float64(2))
    assert a != b
    np.testing.assert_allclose(a, 2 * slope)
    with pytest.raises(mx.MXNetError, match="no gradient"):
        mx.grad(mx.np.random.gamma)(np.float64(2))


@pytest.mark.parametrize(
    "call",
    [
        lambda r: r.normal(0, -1),
        lambda r: r.normal([0, 1], size=3),
        lambda r: r.normal(size=-1),
        lambda r: r.uniform(dtype="int32"),
        lambda r: r.gamma(-1),
        lambda r: r.randint(3, 3),
        lambda r: r.randint(300, dtype="int8"),
        lambda r: r.choice(2, 3, replace=False),
        lambda r: r.choice(2, p=[0.5, 0.7]),
    ],
)
def test_bad_parameters_raise(call):
    with pytest.raises(mx.MXNetError, match=r"^random\."):
        call(mx.np.random)


@pytest.mark.parametrize("module", [mx.nd.random, mx.sym.random])
def test_a_wrong_call_names_the_sampler(module):
    with pytest.raises(TypeError, match=r"random\.randint: missing .*'high'"):
        module.randint(3)
    with pytest.raises(TypeError, match=r"random\.uniform: multiple values .*'low'"):
        module.uniform(0, low=1)
