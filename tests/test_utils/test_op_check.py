"""Each check of `check_op` fails on an op that breaks only that promise."""

import os

import numpy as np
import pytest

import graphlab as mx
from graphlab.ops import FLOATS, composite, elementwise, library_call, primitive, sample, samples
from graphlab.test_utils import check_op, kernel_checks, trial

pytestmark = pytest.mark.usefixtures("own_ops")

DOUBLE = ["float64"]
MATRIX = {"shape": "(m, n) -> (m, n)", "dtypes": DOUBLE, "samples": [sample((3, 4))]}


def matrix_op(kernel, declare=primitive, **options):
    return declare("broken", **MATRIX | options)(kernel)


def doubling(**options):
    return matrix_op(lambda x: 2 * x, **options)


def fails(op, promise, detail=""):
    with pytest.raises(AssertionError, match=f"(?s)^broken breaks .*{promise}.*{detail}"):
        check_op(op)


def test_a_sound_op_passes_by_name():
    op = matrix_op(lambda x: x**3, dtypes=mx.ops.INEXACT)
    op.gradient("x")(lambda grad, out, x: grad * (3 * x * x).conj())
    check_op("broken", mx.cpu())


def test_the_message_shows_the_input_and_the_parameters():
    @elementwise("broken", dtypes=DOUBLE, samples=[sample(samples.integer(2, 3, (2,)), by=0.5)])
    def op(data, *, by: float):
        raise ZeroDivisionError("from the kernel")

    with pytest.raises(AssertionError) as caught:
        check_op(op)
    assert str(caught.value).splitlines()[1:] == [
        "  ZeroDivisionError: from the kernel",
        "  on cpu(0), with",
        "    by = 0.5",
        "    data: float64 (2,) = [2., 2.]",
    ]
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_samples_are_required_and_may_be_given():
    op = doubling(samples=())
    with pytest.raises(AssertionError, match="has no samples"):
        check_op(op)
    check_op(op, samples=[sample((2, 2))])
    with pytest.raises(AssertionError, match="takes 1 inputs, not 2"):
        check_op(op, samples=[sample((2, 2), (2, 2))])


def test_wrong_shape():
    fails(matrix_op(lambda x: x.T), "inferred shapes", r"\(4, 3\)")


def test_wrong_dtype():
    op = matrix_op(lambda x: x.astype(np.dtype("float32")), composite)
    fails(op, "inferred shapes and dtypes", "float32")


def test_shape_rule_that_cannot_take_names():
    fails(doubling(shape=lambda solver, x: tuple(map(int, x))), "takes named sizes")


def test_shape_rule_that_is_wrong_for_names():
    op = doubling(shape=lambda solver, x: (x[0], 4 if x[1] == 4 else x[0]))
    fails(op, "takes named sizes", "is inferred as")


def test_one_dtype_is_wrong():
    op = matrix_op(lambda x: x * (2.1 if x.dtype == np.float16 else 2), dtypes=FLOATS)
    fails(op, "dtypes agree", "x: float16")


def test_changed_input():
    fails(matrix_op(lambda x: np.negative(x, out=x)), "leaves its inputs", "'x'")


def test_write_reads_its_destination():
    op = matrix_op(lambda lib, out, x: lib.map(np.add, out, out, x), library_call)
    fails(op, "kWriteTo never reads", "nan")


def test_workspace_is_read_before_it_is_set():
    def kernel(lib, out, x):
        lib.map(lambda x, junk: x + 0 * junk, out, x, lib.scratch(x.shape, x.dtype))

    fails(matrix_op(kernel, library_call), "workspace", "nan")


def test_workspace_request_is_too_small():
    def kernel(lib, out, x):
        spare = lib.scratch(x.shape, x.dtype)
        lib.copy(x, spare)
        lib.copy(spare, out)

    op = matrix_op(kernel, library_call)
    check_op(op)
    op.FResourceRequest = lambda *_: 8
    fails(op, "workspace")


def test_false_claim_to_accumulate():
    op = matrix_op(lambda lib, out, x: lib.copy(x, out), library_call, accumulates=True)
    fails(op, "kAddTo adds")


def test_null_is_touched():
    op = doubling()
    compute = op.FCompute["cpu"]
    op.FCompute["cpu"] = lambda inputs, outputs, reqs, *rest: compute(
        inputs, outputs, ["write" if req == "null" else req for req in reqs], *rest
    )
    fails(op, "kNullOp")


def test_false_inplace_claim():
    def kernel(lib, out, x):
        lib.fill(out, 1)
        lib.map(np.add, out, out, x)

    check_op(matrix_op(kernel, library_call))
    fails(matrix_op(kernel, library_call, inplace={"x": 0}), "may overwrite 'x'")


def in_memory_order(x):
    return x.ravel(order="K").reshape(x.shape)


def test_kernel_assumes_c_order():
    fails(matrix_op(in_memory_order), "inputs and outputs need not be contiguous")


def test_gradient_assumes_c_order():
    careless = primitive("careless", **MATRIX)(in_memory_order)
    op = doubling()
    op.gradient("x")(lambda grad, out, x: 2 * careless(grad))
    fails(op, "head gradients need not be contiguous")


def test_kernel_fails_on_empty_input():
    fails(matrix_op(lambda x: x - x.max()), "empty inputs", r"\(0, 4\)")


def test_gradient_fails_on_empty_heads():
    careless = primitive("careless", **MATRIX)(lambda x: x + 0 * x.max())
    careless.gradient("x")(lambda grad, out, x: grad)
    op = doubling()
    op.gradient("x")(lambda grad, out, x: 2 * careless(grad))
    fails(op, "its gradient", r"\(0, 4\)")


@pytest.mark.parametrize(
    "rule",
    [
        lambda grad, out, x: grad * 2.0001,
        lambda grad, out, x: x * 0 + 2,
        lambda grad, out, x: None,
        lambda grad, out, x: grad.mT * 2,
        lambda grad, out, x: grad * np.nan,
    ],
    ids=["slightly", "ignores the head", "zero", "transposed", "nan"],
)
def test_wrong_gradient(rule):
    op = doubling()
    op.gradient("x")(rule)
    fails(op, "gradient matches finite differences", "the gradient of 'x'")


def test_tolerance():
    op = doubling(tolerance=1e-3)
    op.gradient("x")(lambda grad, out, x: grad * 2.0001)
    check_op(op)


def test_missing_conjugate():
    op = matrix_op(lambda x: x * x, dtypes=mx.ops.BLAS_TYPES)
    op.gradient("x")(lambda grad, out, x: 2 * grad * x)
    fails(op, "gradient matches", "complex128")


def test_rule_that_needs_every_cotangent():
    op = matrix_op(lambda x: (x, 2 * x), shape="(m, n) -> (m, n), (m, n)", outputs=["a", "b"])
    op.gradient("x")(lambda grads, outs, x: grads[0] + 2 * grads[1])
    fails(op, "gradient matches", "NoneType")


def test_wrong_second_derivative():
    op = matrix_op(lambda x: x * x)
    op.gradient("x")(lambda grad, out, x: 2 * grad * mx.nd.stop_gradient(x))
    fails(op, "second derivative matches", "by 'x'")


@pytest.mark.parametrize("declared", [False, True])
def test_missing_second_derivative(declared):
    opaque = primitive("opaque", **MATRIX)(lambda x: np.cos(x))
    op = matrix_op(lambda x: np.sin(x), once_differentiable=declared)
    op.gradient("x")(lambda grad, out, x: grad * opaque(x))
    check_op(op) if declared else fails(op, "second derivative", "opaque has no gradient")


def test_rule_that_needs_numbers_for_sizes():
    op = matrix_op(lambda x: x * len(x))
    op.gradient("x")(lambda grad, out, x: grad * float(x.shape[0]))
    fails(op, "Symbol.gradient takes named sizes")


def test_rule_that_fixes_its_dtype():
    op = doubling(dtypes=["float32", "float64"])
    op.gradient("x")(lambda grad, out, x: mx.nd.cast(grad, dtype=x.dtype) * 2)
    fails(op, "Symbol.gradient")


@pytest.mark.parametrize("factor", [0.5, 1])
def test_gradient_that_is_a_convention(factor):
    op = matrix_op(lambda x: x, composite, gradient_of=lambda x: factor * x * x)
    op.gradient("x")(lambda grad, out, x: x)
    check_op(op) if factor == 0.5 else fails(op, "gradient matches")


def test_differences_stay_in_the_domain():
    def declare(domain):
        op = matrix_op(lambda x: x, shape="(n, n) -> (n, n)", samples=[sample(domain)])
        op.gradient("x")(lambda grad, out, x: (grad + grad.mT) / 2)
        return op

    check_op(declare(samples.symmetric(3)))
    fails(declare((3, 3)), "gradient matches")


def test_back_ends_differ():
    op = matrix_op(lambda x: x * (2 if isinstance(x, np.ndarray) else 3), elementwise)
    fails(op, "native back end agrees")


def test_arrays_differ():
    op = doubling()
    compute = op.FCompute["cpu"]
    op.FCompute["cpu"] = lambda inputs, *rest: compute([-x for x in inputs], *rest)
    fails(op, "a call on arrays agrees")


@pytest.mark.parametrize("req", ["add", "null"])
def test_grad_req_is_taken_for_write(req, monkeypatch):
    bind = mx.sym.Symbol.bind

    def careless(self, ctx, args, grads, reqs, aux):
        reqs = {name: "write" if given == req else given for name, given in reqs.items()}
        return bind(self, ctx, args, grads, reqs, aux)

    monkeypatch.setattr(mx.sym.Symbol, "bind", careless)
    op = doubling()
    op.gradient("x")(lambda grad, out, x: 2 * grad)
    fails(op, f"grad_req='{req}'", "the gradient of 'x'")


def test_view_that_differs_from_its_kernel():
    op = matrix_op(lambda x: x[::-1])
    op.view(lambda layout: layout)
    fails(op, "back end agrees")


def test_autograd_differs():
    op = doubling()
    op.gradient("x")(lambda grad, out, x: grad * (3 if mx.autograd.is_recording() else 2))
    fails(op, "autograd agrees")


def test_devices_differ(monkeypatch, rng):
    """The "GPU" is host memory here: this tests the comparison, and no GPU code."""
    monkeypatch.setattr(trial, "to_device", lambda ctx, x: x)
    op = doubling()
    op.FCompute["gpu"] = lambda inputs, outputs, *_: outputs[0].fill(1)
    case = trial.Trial(op, {}, [samples.Domain((3, 4))], [np.ones((3, 4))], mx.gpu(), rng)
    with pytest.raises(AssertionError, match="devices agree"):
        kernel_checks.check_devices(case)


def test_it_leaves_no_trace(backend):
    check_op("negative")
    assert os.environ["GRAPHLAB_BACKEND"] == backend
    assert not mx.is_np_shape()


def test_exhaustive_compiles_every_dtype():
    def formula(x):
        return x * (2 if isinstance(x, np.ndarray) or x.dtype != np.int8 else 3)

    op = matrix_op(formula, elementwise, dtypes=["float64", "int8"])
    check_op(op)
    with pytest.raises(AssertionError, match=r"(?s)native back end.*x: int8"):
        check_op(op, exhaustive=True)
