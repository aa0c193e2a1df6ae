import contextvars
import os
import sys

import numpy as np
import pytest

import graphlab as mx
from graphlab import test_utils as tu

A, B = np.array([[1.0, 2], [3, 4]]), np.array([[0.5, -1], [2, 1]])
PRODUCT = mx.sym.var("a") * mx.sym.var("b")


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def test_default_tolerance_is_that_of_the_coarser_dtype():
    tu.assert_almost_equal(mx.nd.array(A), A + 5e-4)
    tu.assert_almost_equal(A, A + 5e-4, atol={np.float64: 1e-3})
    tu.assert_almost_equal(np.ones(3), 1)
    for a, b in [(A, A + 5e-4), (2**60, 2**60 + 1), (np.nan, np.nan), (np.inf, -np.inf), (1j, -1j)]:
        with pytest.raises(AssertionError):
            tu.assert_almost_equal(a, b)


def test_the_message_lists_the_worst_elements():
    with pytest.raises(AssertionError) as caught:
        tu.assert_almost_equal([1.0, 2, 9], [1.0, 3, 3], names=("x", "y"), mismatches=(1, 1))
    assert "2 of 3 elements" in str(caught.value)
    assert str(caught.value).splitlines()[1:] == ["  at (2,): x = 9.0, y = 3.0"]
    with pytest.raises(AssertionError, match="shape"):
        tu.assert_almost_equal(np.ones(3), 1, use_broadcast=False)


def test_other_comparisons():
    assert tu.same(mx.nd.array(A), A) and not tu.same(A, A[0])
    assert tu.almost_equal(A, A + 1e-7) and not tu.almost_equal(A, A + 1e-3)
    tu.assert_allclose([np.nan, 1], [np.nan, 1])
    tu.assert_almost_equal_ignore_nan([np.nan, 1, 2], [0, np.nan, 2])
    tu.assert_exception(tu.assert_almost_equal_ignore_nan, AssertionError, [np.nan, 1], [0, 2])
    tu.assert_exception(tu.assert_allclose, AssertionError, 1.0, 1.000001)
    with pytest.raises(AssertionError, match="did not raise"):
        tu.assert_exception(lambda: None, AssertionError)


def test_forward(ctx):
    (out,) = tu.check_symbolic_forward(PRODUCT, [A, B], [A * B], ctx=ctx)
    assert out.dtype == np.float32
    named = {"a": A, "b": B}, {PRODUCT.list_outputs()[0]: A * B}
    assert tu.check_symbolic_forward(PRODUCT, *named, dtype="asnumpy")[0].dtype == np.float64
    tu.check_symbolic_forward(PRODUCT, [A, B], A * B)
    with pytest.raises(AssertionError):
        tu.check_symbolic_forward(PRODUCT, [A, B], [A + B])
    with pytest.raises(ValueError, match="no argument 'c'"):
        tu.check_symbolic_forward(PRODUCT, {"a": A, "b": B, "c": B}, [A * B])


@pytest.mark.parametrize("req", ["write", "add", ["null", "add"], {"b": "write"}])
def test_backward(req):
    grads = tu.check_symbolic_backward(PRODUCT, [A, B], [A], [A * B, A * A], grad_req=req)
    assert list(grads) == ["a", "b"]
    with pytest.raises(AssertionError, match="the gradient of b"):
        tu.check_symbolic_backward(PRODUCT, [A, B], [A], [A * B, A], grad_req=req)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_numeric_gradient(dtype):
    a, b, B_ = mx.sym.var("a"), mx.sym.var("b"), B + 1j if dtype == np.complex128 else B
    tu.check_numeric_gradient(mx.sym.Group([a * b, b * b]), [A, B_], dtype=dtype)
    blocked = a * mx.sym.BlockGrad(b)
    tu.check_numeric_gradient(blocked, [A, B_], grad_nodes={"a": "add"}, dtype=dtype)
    with pytest.raises(AssertionError, match="the gradient of b"):
        tu.check_numeric_gradient(blocked, [A, B_], dtype=dtype)


def test_numeric_grad_leaves_the_executor_at_the_location():
    executor = PRODUCT.simple_bind(mx.cpu(), a=(2, 2), b=(2, 2), type_dict={"a": "float64"})
    grads = tu.numeric_grad(executor, {"a": A, "b": B}, dtype=np.float64)
    np.testing.assert_allclose([grads["a"], grads["b"]], [B, A], 1e-9)
    assert tu.same(executor.arg_dict["a"], A)


@pytest.mark.parametrize("req", ["write", "add", "null"])
def test_consistency(req, ctx):
    bindings = [
        {"ctx": device, "a": (2, 2), "b": (2, 2), "type_dict": {"a": dtype}}
        for device, dtype in [(ctx, np.float16), (mx.cpu(), np.float64), (ctx, np.float32)]
    ]
    truth = tu.check_consistency(PRODUCT, bindings, grad_req=req, arg_params={"a": A, "b": B})
    assert truth[PRODUCT.list_outputs()[0]].dtype == np.float64
    assert req == "null" or tu.same(truth["a"], A * B * B)
    a, b = mx.sym.var("a"), mx.sym.var("b")
    differing = [mx.sym.elemwise_mul(a, x, name="y") for x in (b, b, b * 1.1)]
    with pytest.raises(AssertionError, match="binding 2"):
        tu.check_consistency(differing, bindings, grad_req=req)
    with pytest.warns(UserWarning, match="binding 2"):
        tu.check_consistency(differing, bindings, grad_req=req, raise_on_err=False)


def test_consistency_compares_gradients():
    a, b = mx.sym.var("a"), mx.sym.var("b")
    symbols = [mx.sym.elemwise_mul(a, x, name="y") for x in (b, mx.sym.BlockGrad(b))]
    with pytest.raises(AssertionError, match="b of binding 1"):
        tu.check_consistency(symbols, [{"ctx": mx.cpu(), "a": (3,)}] * 2)


def test_random_data():
    assert {tu.rand_shape_2d(1, 2) for _ in range(30)} == {(1, 1), (1, 2)}
    assert {n for _ in range(9) for n in tu.rand_shape_3d(1, 1, 1, True)} == {0, 1}
    assert tu.rand_shape_nd(4, 1) == (1, 1, 1, 1)
    scalar, matrix = tu.random_arrays((), (2, 3))
    assert (scalar.shape, matrix.shape, matrix.dtype) == ((), (2, 3), tu.default_dtype())
    assert tu.rand_ndarray((2, 3), dtype="float64").dtype == np.float64
    assert sorted(tu.random_sample([1, 2, 3], 3)) == [1, 2, 3]
    with pytest.raises(mx.MXNetError, match="dense"):
        tu.rand_ndarray((2, 3), "csr")


@pytest.mark.parametrize("axis", [None, 1, (0, -1), (-1, -2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_np_reduce(axis, keepdims):
    x = np.arange(24).reshape(2, 3, 4)
    assert tu.same(tu.np_reduce(x, axis, keepdims, np.max), x.max(axis, keepdims=keepdims))


def test_default_context():
    def switch():
        tu.set_default_context(mx.cpu(3))
        with mx.cpu(1):
            assert tu.default_context() == mx.cpu(1)
        return mx.nd.ones(1).context

    assert contextvars.copy_context().run(switch) == mx.cpu(3)
    assert tu.default_context() == mx.cpu()


def test_environment(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_OLD", "1")
    with pytest.raises(KeyError), tu.environment({"GRAPHLAB_OLD": None, "GRAPHLAB_NEW": "2"}):
        assert os.environ["GRAPHLAB_NEW"] == "2"
        os.environ["GRAPHLAB_OLD"]
    assert os.environ["GRAPHLAB_OLD"] == "1" and "GRAPHLAB_NEW" not in os.environ
    assert tu.environment("GRAPHLAB_NEW", "3")(lambda: os.environ["GRAPHLAB_NEW"])() == "3"


def test_discard_stderr(capfd):
    with tu.discard_stderr():
        os.write(2, b"native")
        print("python", file=sys.stderr)
    os.write(2, b"after")
    assert capfd.readouterr().err == "after"
