import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from tests.graphs import evaluate, finite_differences, gradients

S, N = mx.sym, mx.Dim("N")


def test_a_gradient_can_be_saved_and_differentiated_again(backend):
    x = S.var("x", shape=("N",))
    result, value = x**4, np.array([1.0, -2.0, 0.5])
    for expected in (4 * value**3, 12 * value**2, 24 * value, [24] * 3, [0] * 3):
        result = S.load_json(result.gradient(["x"]).tojson())
        assert_allclose(evaluate(result, x=value), expected)
    assert result.infer_shape()[1] == [(N,)]


def test_it_is_the_gradient_of_the_sum_of_all_outputs():
    x, y = S.var("x", shape=(2,)), S.var("y", shape=(2,))
    both = S.Group([x * y, S.sum(x), S.BlockGrad(y)]).gradient(["y", "x"])
    assert both.list_outputs() == ["y_grad_output", "x_grad_output"]
    assert both.list_arguments() == ["x", "y"]
    assert_allclose(evaluate(both, x=np.array([1.0, 2]), y=np.array([3.0, 4])), [[1, 2], [4, 5]])


@pytest.mark.parametrize("shapes", [[(4, 3), (4, 3)], [(1, 3), (4, 1)], [(4, 3), (1, 1)]])
@pytest.mark.parametrize("declared", [[(0, 0), (0, 0)], [("A", "B"), ("C", "D")]])
def test_whether_a_size_broadcasts_is_decided_at_bind(shapes, declared, rng):
    x, y = (S.var(name, shape=shape) for name, shape in zip("xy", declared, strict=True))
    loss = S.mean(S.square(S.concat(x * y, S.exp(x + y), dim=0)).reshape((-1,)))
    values = {name: rng.normal(size=shape) for name, shape in zip("xy", shapes, strict=True)}
    found = evaluate(S.load_json(loss.gradient(["x", "y"]).tojson()), **values)
    for got, want in zip(found, gradients(loss, **values).values(), strict=True):
        assert_allclose(got, want)


def test_weights_and_labels_are_still_inferred():
    net = S.FullyConnected(S.var("x", shape=(0, 0, 0)), num_hidden=2, name="fc")
    result = S.sum(S.square(net - S.var("label"))).gradient(["fc_weight"])
    assert result.infer_shape(x=(5, 3, 4))[:2] == ([(5, 3, 4), (2, 12), (2,), (5, 2)], [(2, 12)])
    assert result.infer_shape_partial()[1] == [(2, 0)]


def test_a_missing_rank_is_named():
    with pytest.raises(mx.ShapeError, match="rank for 'w'"):
        S.np.dot(S.var("x", shape=(2, 3)), S.var("w")).gradient(["x"])
    with pytest.raises(ValueError, match="'z' is not among"):
        S.var("x", shape=(2,)).gradient(["z"])


def test_other_shapes_than_the_declared_ones_are_refused():
    result = S.mean(S.var("x", shape=(2, 3))).gradient(["x"])
    with pytest.raises(mx.ShapeError, match="gradient was built for"):
        result.infer_shape(x=(4, 3))


def test_a_size_is_a_scalar_in_arithmetic():
    x = S.var("x", shape=("N",))
    loss = S.sum(x * x) / N + 0.5 * N * np.log(2) - S.sum(x) * (1 / N)
    value = np.arange(4.0)
    assert_allclose(evaluate(S.load_json(loss.tojson()), x=value), 3.5 + 2 * np.log(2) - 1.5)
    assert_allclose(evaluate(loss.gradient("x"), x=value), (2 * value - 1) / 4)


def test_second_derivative_through_a_factorisation(backend, rng):
    x = S.var("x", shape=("N", 2), dtype="float64")
    L = S.linalg.potrf(S.linalg.syrk(x) + S.eye(N, dtype="float64"))
    penalty = S.sum(S.square((S.linalg.sumlogdiag(L) + S.linalg.potri(L).sum()).gradient("x")))
    value = rng.normal(size=(3, 2))
    expected = finite_differences(lambda v: evaluate(penalty, x=v).item(), value)
    assert_allclose(evaluate(penalty.gradient("x"), x=value), expected, atol=1e-7)
