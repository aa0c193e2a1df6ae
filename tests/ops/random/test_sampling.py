import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import graphlab as mx

S, nd = mx.sym, mx.nd
SAMPLERS = {
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "normal": ((2, 3), stats.norm(2, 3)),
    "gamma": ((2, 3), stats.gamma(2, scale=3)),
    "exponential": ((4,), stats.expon(scale=4)),
    "poisson": ((5,), stats.poisson(5)),
    "randint": ((-2, 5), stats.randint(-2, 5)),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_distributions(name):
    parameters, truth = SAMPLERS[name]
    forms = [parameters] + [[S.full((1,), x) for x in parameters]] * (name != "randint")
    group = S.Group([getattr(S.random, name)(*form, shape=20000) for form in forms])
    mx.random.seed(0)
    for drawn in S.load_json(group.tojson()).eval():
        points = truth.ppf([0.1, 0.5, 0.9])
        below = (drawn.asnumpy().reshape(-1, 1) <= points).mean(axis=0)
        assert_allclose(below, truth.cdf(points), atol=0.015)


def test_each_pass_and_each_node_draws_anew_and_a_seed_repeats_them(backend):
    x = S.var("x")
    executor = S.Group([x + S.random.normal(shape=(0, 3)) for _ in "ab"]).simple_bind(x=(2, 3))
    runs = []
    for seed in (1, None, 1):
        if seed:
            mx.random.seed(seed)
        runs.append([output.asnumpy() for output in executor.forward()])
    assert len(np.unique(runs[:2])) == 24
    assert_array_equal(runs[0], runs[2])


def test_gradients_reach_the_mean_and_the_scale():
    executor = S.random.normal(S.var("mu"), S.var("sigma"), shape=4).simple_bind(
        mu=(3,), sigma=(3,)
    )
    (drawn,) = executor.forward(sigma=np.full(3, 2.0))
    executor.backward()
    assert_array_equal(executor.grad_dict["mu"], 4)
    assert_allclose(executor.grad_dict["sigma"], drawn.sum(axis=1) / 2, rtol=1e-5)


def test_multinomial_and_shuffle():
    mx.random.seed(0)
    p = np.array([[0.2, 0, 0.8], [0, 1, 0]])
    index, logs = S.random.multinomial(S.var("p"), 5000, get_prob=True).eval(p=nd.array(p))
    assert_allclose(np.eye(3)[index.asnumpy()].mean(axis=1), p, atol=0.02)
    assert_allclose(logs.exp(), np.take_along_axis(p, index.asnumpy(), 1), rtol=1e-6)
    (order,) = S.random.shuffle(S.arange(20)).eval()
    assert order.asnumpy().tolist() != sorted(order.asnumpy()) == list(range(20))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: S.random.normal(), "'shape' is required"),
        (lambda: S.random.normal(0, -1, shape=2), "scale cannot be negative"),
        (lambda: S.random.randint(3, 3, shape=2), "invalid"),
        (lambda: S.random.normal(S.ones(2), 1), "must be a Symbol"),
    ],
)
def test_misuse(make, message):
    with pytest.raises(mx.MXNetError, match=message):
        make().eval()
