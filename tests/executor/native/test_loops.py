import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.ir.loops import DERIVED
from tests.graphs import bind, evaluate

S = mx.sym
x, y = S.var("x"), S.var("y")


pytestmark = pytest.mark.usefixtures("native")


def test_logaddexp_is_native_and_neither_overflows_nor_loses_infinities():
    a, b = np.meshgrid(*[[-np.inf, -800, -30, -0.5, 0, 1e-9, 2, 900, np.inf, np.nan]] * 2)
    executor = bind(S.np.logaddexp(x.as_np_ndarray(), y.as_np_ndarray()), {"x": a, "y": b}, "null")
    assert executor.interpreted_ops == []
    with np.errstate(invalid="ignore"):
        assert_allclose(executor.forward()[0].asnumpy(), np.logaddexp(a, b), rtol=1e-15)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint64"])
def test_derived_functions_are_native_and_exact(dtype):
    special = [-0.0, np.inf, -np.inf, np.nan] if "float" in dtype else [-128]
    a, b = np.meshgrid(*[np.array([0, 1, -1, 3, -3, 7, *special]).astype(dtype)] * 2)
    operands = x.as_np_ndarray(), y.as_np_ndarray()
    ufuncs = [getattr(np, name) for name in DERIVED if name != "logaddexp"]  # tested above
    results = [getattr(S.np, f.__name__)(*operands[: f.nin]) for f in ufuncs]
    executor = bind(S.Group(results), {"x": a, "y": b}, "null")
    assert executor.interpreted_ops == []
    for f, result in zip(ufuncs, executor.forward(), strict=True):
        with np.errstate(all="ignore"):
            got, want = result.asnumpy(), f(*(a, b)[: f.nin])
        assert_array_equal(got, want, err_msg=f.__name__)
        assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_long_float32_sums_stay_accurate(axis, backend):
    value = np.full((300_001, 3), 0.3, np.float32)
    assert_allclose(evaluate(S.sum(x, axis=axis), x=value), value.sum(axis, np.float64), rtol=1e-6)


@pytest.mark.parametrize("columns", [1, 7, 8, 17, 33])
def test_the_end_of_a_row_is_left_alone(columns):
    whole = mx.nd.zeros((3, columns))
    executor = (x * 2).bind(mx.cpu(), [mx.nd.ones((1, columns))], [whole[1:2]])
    executor.forward()
    executor.backward()
    assert_array_equal(whole.asnumpy(), np.broadcast_to([[0], [2], [0]], (3, columns)))


def test_extremes_keep_nan(backend):
    value = np.array([[1, np.nan, 3], [-np.inf, -5, -2]])
    largest, smallest, clipped = evaluate(S.Group([x.max(1), x.min(0), S.relu(x)]), x=value)
    assert_array_equal(largest, value.max(1))
    assert_array_equal(smallest, value.min(0))
    assert_array_equal(clipped, np.maximum(value, 0))


def test_integer_division_truncates_and_never_traps(backend):
    a, b = np.array([[7, -7, 7, 5, -(2**31)], [2, 2, -2, 0, -1]], np.int32)
    assert_array_equal(evaluate(x / y, x=a, y=b), [3, -3, -3, 0, -(2**31)])


def python_calls(executor):
    """Those of the quietest of several steps, since a pass stops for signals once a second."""

    program, frame = executor._compiled.program, executor._wiring.frame

    def step():
        calls = []
        sys.setprofile(
            lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name)
        )
        try:
            program.forward(frame)
            program.backward(frame)
        finally:
            sys.setprofile(None)
        return calls

    return min((step() for _ in range(5)), key=len)


def test_a_step_is_one_native_call_and_allocates_nothing():
    loss = S.sum(S.linalg.potri(S.linalg.potrf(S.exp(-S.square(x - x.T)) + y)))
    executor = bind(loss, {"x": np.arange(100.0)[:, None], "y": np.eye(100)})
    program = executor._compiled.program
    assert executor.interpreted_ops == []
    assert len(program.forward_steps + program.backward_steps) > 8
    tracemalloc.start()
    try:
        calls = python_calls(executor)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert calls.count("__call__") == 2
    assert calls == python_calls(bind(x * x, {"x": np.ones(3)}))
    assert peak < 10_000
