import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab import autograd, nd
from graphlab.errors import GradientError


class Product(autograd.Function):
    """(a b, a), with a gradient that is off by a factor of 10, to show that it is the one used."""

    def forward(self, a, b):
        self.save_for_backward(a, b)
        return a * b, a

    def backward(self, product, same):
        a, b = self.saved_tensors
        return 10 * (product * b + same), 10 * product * a


def variables():
    a, b = nd.array([2]), nd.array([3])
    a.attach_grad()
    b.attach_grad()
    return a, b


def test_one_instance_serves_many_calls_with_unused_results():
    (a, b), product = variables(), Product()
    for _ in range(3):
        with autograd.record():
            y = product(product(a, b)[0], b)[0]
        y.backward()
        assert (y.item(), a.grad.item(), b.grad.item()) == (18, 900, 660)


def test_it_works_under_mx_grad(backend):
    gradient = mx.grad(lambda a, b: sum(Product()(a, b)), argnums=(0, 1))
    assert_allclose(gradient(2.0, 3.0), (40, 20))


def test_under_autograd_it_says_that_it_has_no_second_derivative():
    a, b = variables()
    with autograd.record():
        (g,) = autograd.grad(Product()(a, b)[0], a, create_graph=True)
    with pytest.raises(GradientError, match="Product has no second derivative"):
        g.backward()


def test_a_traced_one_has_a_second_derivative():
    assert mx.hessian(lambda x: Product()(x, x)[0])(np.ones(1)) == 20


def test_changing_a_saved_array_is_an_error():
    a, b = variables()
    with autograd.record():
        y, _ = Product()(a, b)
    b += 1
    with pytest.raises(GradientError, match=r"Product.*changed in place"):
        y.backward()


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (lambda g: g, GradientError, "must return 2 arrays"),
        (lambda g: (g, nd.ones(5)), GradientError, r"\(5,\)"),
        (lambda g: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_backward_is_reported(result, error, message):
    class Faulty(Product):
        def backward(self, product, same):
            return result(product)

    with autograd.record():
        y, _ = Faulty()(*variables())
    with pytest.raises(error, match=message):
        y.backward()
    assert not autograd.is_recording()
