import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx


@pytest.mark.parametrize(
    "attrs",
    [
        {"kernel": 2, "stride": 2},
        {"kernel": 3, "stride": 2, "pad": 1},
        {"kernel": 2, "stride": 3, "pooling_convention": "same"},
        {"kernel": 1, "stride": 3, "pooling_convention": "full"},
        {"kernel": 2, "pad": 2},
        {"kernel": 2, "pool_type": "avg"},
        {"global_pool": True},
    ],
)
def test_values_and_gradients_are_those_of_eager_mode(attrs):
    x = mx.nd.array([[[-2, -1, 0, 0, 3, 3, 1, np.nan, -1, 2, -5]], [[-1] * 11]])
    x.attach_grad()
    with mx.autograd.record():
        expected = mx.nd.Pooling(mx.nd.relu(x), **attrs)
    expected.backward()
    net = mx.sym.Pooling(mx.sym.relu(mx.sym.var("x")), **attrs)
    executor = net.bind(mx.cpu(), [x], [mx.nd.ones_like(x)])
    assert_array_equal(executor.forward(is_train=True)[0].asnumpy(), expected.asnumpy())
    executor.backward(mx.nd.ones_like(expected))
    assert_array_equal(executor.grad_arrays[0].asnumpy(), x.grad.asnumpy())


def test_the_relu_sees_only_the_maxima():
    active = mx.sym.Activation(mx.sym.var("x"), act_type="relu", name="active")
    net = mx.sym.Pooling(active, kernel=(2, 2), stride=(2, 2))
    assert net.cost(x=(1, 1, 8, 8)).node_flops["active"] == 16
