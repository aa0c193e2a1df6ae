"""No index, count, sum or summed gradient is held in the narrow dtype of the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import DTypeError, IndexingError

LONG = 70_000  # past the largest float16


@pytest.fixture(params=["eager", "compiled"])
def run(request, ctx):
    """`run(f, *arrays)` gives `f(F, *arrays)`, or with `head` the first array's gradient."""

    def run(f, *values, head=None):
        arrays = {f"x{i}": mx.nd.array(x, ctx, x.dtype) for i, x in enumerate(values)}
        if request.param == "eager":
            if head is not None:
                arrays["x0"].attach_grad()
            with ctx, mx.autograd.record():
                out = f(mx.nd, *arrays.values())
            grad, backward = arrays["x0"].grad, out.backward
        else:
            grad = mx.nd.zeros_like(arrays["x0"])
            graph = f(mx.sym, *map(mx.sym.var, arrays))
            executor = graph.bind(ctx, arrays, None if head is None else {"x0": grad})
            (out,), backward = executor.forward(is_train=True), executor.backward
        if head is None:
            return out.asnumpy()
        backward(mx.nd.array(np.broadcast_to(head, out.shape), ctx, out.dtype))
        return grad.asnumpy()

    return run


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16"])
def test_the_index_of_a_peak(dtype, run):
    peak = (np.arange(3000) == 2049).astype(dtype)[None]
    assert run(lambda F, x: F.argmax(x, axis=1), peak) == 2049
    assert run(lambda F, x: F.argmin(1 - x), peak) == 2049
    assert run(lambda F, x: F.argmax_channel(x), peak) == 2049


@pytest.mark.parametrize(
    "f",
    [
        lambda x: mx.sym.argsort(x, dtype="uint8"),
        lambda x: mx.sym.topk(x, dtype="float16"),
        lambda x: mx.sym.argmax(x),
        lambda x: mx.sym.contrib.arange_like(x),
    ],
)
def test_indices_that_their_dtype_cannot_hold_are_refused(f):
    x = mx.sym.broadcast_to(mx.sym.var("x"), (2**24 + 2,))
    with pytest.raises(DTypeError, match=r"cannot (hold|count)"):
        f(x).simple_bind(mx.cpu(), x=(1,))


@pytest.mark.parametrize("f", [mx.sym.argmax, mx.sym.argmax_channel, mx.sym.contrib.arange_like])
def test_a_long_axis_is_refused_for_its_dtype_and_not_for_its_shape(f):
    assert f(mx.sym.var("x", dtype="float64")).infer_shape(x=(1, 2**24 + 2))[1]


def test_an_integer_range_does_not_wrap():
    assert mx.np.arange(256, dtype="uint8")[-1] == 255
    with pytest.raises(DTypeError, match="uint8 cannot count to 256"):
        mx.np.arange(257, dtype="uint8")


@pytest.mark.parametrize(("dtype", "limit"), [("float16", 2048), ("float32", 2**24)])
def test_a_float_index_that_may_have_been_rounded_is_refused(dtype, limit, run):
    def take(F, x, index):
        return F.take(F.broadcast_to(x, (limit + 9,)), index)

    one = np.ones(1, "uint8")
    assert run(take, one, np.array([limit - 1], dtype)) == 1
    with pytest.raises(IndexingError, match=f"{limit} may have been rounded"):
        run(take, one, np.array([limit + 1], dtype))


def test_labels_next_to_float16_scores_are_float32():
    assert mx.sym.SoftmaxOutput(mx.sym.var("x")).infer_type(x="float16")[0][1] == np.float32


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_totals_of_narrow_integers(dtype, run):
    x = np.full(400, 120, dtype)
    assert run(lambda F, x: F.mean(x), x) == 120
    assert run(lambda F, x: F.sum(x), x) == 48_000
    assert run(lambda F, x: F.sum(x > 0), x) == 400
    assert run(lambda F, x: F.prod(x), x[:4]) == 120**4
    assert_array_equal(run(lambda F, x: F.cumsum(x), x), x.cumsum())


def test_the_mean_of_int32_does_not_wrap(run):
    assert run(lambda F, x: F.mean(x), np.full(3, 2**30, "int32")) == 2**30


def test_a_long_float16_softmax(run):
    x, label = np.zeros((1, LONG), "float16"), np.array([LONG - 1])
    assert_allclose(run(lambda F, x: F.softmax(x), x), 1 / LONG, rtol=1e-2)
    loss = run(lambda F, x, y: F.softmax_cross_entropy(x, y), x, label)
    assert_allclose(loss, np.log(LONG), rtol=1e-3)


@pytest.mark.parametrize(
    "f",
    [
        lambda F, x: F.max(x) * 1000,
        lambda F, x: F.MakeLoss(x, grad_scale=1000, normalization="valid"),
        lambda F, x: F.SoftmaxOutput(
            F.concat(x, x * 0 + 1),
            F.ones_like(x).reshape((-1,)),
            grad_scale=2000,
            normalization="valid",
        ),
    ],
    ids=["ties", "MakeLoss", "SoftmaxOutput"],
)
def test_gradients_that_divide_by_a_count(f, run):
    assert_allclose(run(f, np.ones((LONG, 1), "float16"), head=1), 1000 / LONG, rtol=2e-3)


@pytest.mark.parametrize(("dtype", "rtol"), [("float16", 1e-3), ("float32", 2e-7), ("c8", 2e-7)])
@pytest.mark.parametrize("shape", [(3,), (3, 5), (9000,), (9000, 2)])
def test_the_gradient_of_rows_that_are_gathered_often(shape, dtype, rtol, run, ctx, rng):
    count = 4000 if ctx == mx.cpu() else 50  # the simulation cannot run CuPy's longer masks
    index, term = rng.choice([0, 2, -1], (2, count)), np.array(0.1, dtype)
    grad = run(lambda F, x, i: F.take(x, i, mode="raise"), np.ones(shape, dtype), index, head=term)
    counts = np.bincount(index.ravel() % shape[0], minlength=shape[0])
    assert_allclose(grad.T, np.broadcast_to(counts * term.item(), shape[::-1]), rtol=rtol)


def test_the_gradient_of_a_float16_value_with_many_uses(run):
    def uses(F, x):
        return F.concat(x * 2048, *[x] * 20, x * 2048, dim=0)

    assert run(uses, np.ones(1, "float16"), head=1) == 4116


def test_add_n_rounds_once(run):
    x = np.ones(1, "float16")
    assert run(lambda F, x: F.add_n(x * 2048, *[x] * 20), x) == 2068


@pytest.mark.parametrize(("dtype", "rtol"), [("float16", 1e-3), ("float32", 2e-7)])
def test_the_gradient_of_a_weight_in_a_long_loop(dtype, rtol, backend):
    def total(w, rows):
        return mx.nd.contrib.foreach(lambda row, state: (row * w, state), rows, [])[0].sum()

    rows = np.full((3000, 1), 0.1, dtype)
    assert_allclose(mx.grad(total)(np.ones(1, dtype), rows), rows.sum(dtype=float), rtol=rtol)


def test_nextafter_steps_in_float16(ctx):
    x = np.float16([1, -2, 0])
    stepped = mx.jit(mx.np.nextafter)(*(mx.np.array(v, ctx=ctx) for v in (x, x + 1)))
    assert_array_equal(stepped.asnumpy(), np.nextafter(x, x + 1))
