import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import bind, evaluate, finite_differences, nd

S = mx.sym
a, b = S.var("a"), S.var("b")
CASES = [
    *itertools.product([(), (3,), (2, 3), (2, 1, 3)], [(), (3,), (3, 4), (2, 3, 2)]),
    ((2, 0), (0, 3)),
    ((0,), (0,)),
    ((0, 3), (2, 3, 1)),
    ((), (0, 2)),
]


@pytest.mark.parametrize("shapes", CASES, ids=str)
@pytest.mark.parametrize("reqs", [("write", "add"), ("add", "null")], ids="-".join)
def test_np_dot_in_all_cases(shapes, reqs, backend, rng):
    A, B = (rng.normal(size=shape) for shape in shapes)
    executor = bind(S.np.dot(a, b), {"a": A, "b": B}, reqs, start=5)
    assert_allclose(executor.forward()[0].asnumpy(), np.dot(A, B), strict=True)
    head = rng.normal(size=np.dot(A, B).shape)
    executor.backward(head)
    slopes = [
        finite_differences(lambda v: (np.dot(v, B) * head).sum(), A),
        finite_differences(lambda v: (np.dot(A, v) * head).sum(), B),
    ]
    for got, slope, req in zip(executor.grad_arrays, slopes, reqs, strict=True):
        assert_allclose(got, {"write": slope, "add": slope + 5, "null": 5}[req], atol=1e-7)


def test_a_python_number_is_a_scalar():
    value = np.array([1.0, 3.0])
    assert_array_equal(evaluate(S.np.dot(0.1, a), a=value), 0.1 * value, strict=True)
    assert_array_equal(mx.np.dot(mx.np.array(value), 2).asnumpy(), 2 * value, strict=True)
    assert mx.np.dot(2, 3).item() == 6


@pytest.mark.parametrize("dtypes", [("int32", "int32"), ("float32", "float64"), ("bool", "bool")])
def test_integers_and_mixed_dtypes_promote(dtypes):
    a, b = (np.array([3, 1], dtype) for dtype in dtypes)
    assert_array_equal(mx.np.dot(a, b).asnumpy(), np.dot(a, b), strict=True)
    assert_array_equal(evaluate(S.np.dot(S.var("a"), S.var("b")), a=a, b=b), np.dot(a, b))


def test_an_output_of_another_dtype_is_refused():
    with pytest.raises(mx.MXNetError, match="float64"):
        mx.np.dot(mx.np.ones((2, 2)), mx.np.ones(2), out=mx.np.ones(2, dtype="float64"))


def test_float16_is_accumulated_in_float32(backend):
    ones = np.ones(5000, np.float16)  # a float16 total would stop at 2048
    assert_array_equal(evaluate(S.np.dot(a, b), a=ones, b=ones), np.float16(5000), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("product", [S.np.dot(a, b), S.np.dot(b, a)])
def test_the_gradient_of_a_scalar_needs_no_large_temporary(product, dtype, backend):
    values = {"a": np.array(2, dtype), "b": np.ones((40, 32, 32), dtype)}
    executor = bind(product, values)
    executor.forward()
    executor.backward()
    assert executor.grad_dict["a"].item() == 40_960
    if (dtype, backend) != ("float16", "interpreter"):  # which holds its float32 copies
        assert executor.memory_plan.arena_bytes < 1000


@pytest.mark.parametrize("axes", [0, 1, (0, 1), ([1, 0], [0, 1])])
def test_tensordot(axes, rng):
    A, B = rng.normal(size=(2, 3, 3))
    assert_allclose(mx.np.tensordot(nd(A), nd(B), axes), np.tensordot(A, B, axes))
