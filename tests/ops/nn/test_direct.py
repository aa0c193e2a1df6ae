"""The native kernels of convolution and pooling, against the interpreter's."""

import os
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphlab as mx
from graphlab.blas import direct as library
from graphlab.executor.native import jit, tiled, window_kernel
from graphlab.executor.native.recorder import Recorder
from graphlab.ops.nn import direct


def results(net, values, backend):
    """The output, and the gradients for a random head."""
    args = {name: mx.nd.array(x, dtype=x.dtype) for name, x in values.items()}
    grads = {name: mx.nd.full(x.shape, np.nan, dtype=x.dtype) for name, x in values.items()}
    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND=backend):
        executor = net.bind(mx.cpu(), args, grads)
        out = executor.forward(is_train=True)[0].asnumpy()
        head = np.random.default_rng(1).integers(-3, 4, out.shape)
        executor.backward([mx.nd.array(head, dtype=out.dtype)])
    assert bool(executor.interpreted_ops) == (backend == "interpreter")
    return [out, *(grad.asnumpy() for grad in grads.values())]


def in_reverse(lib, tasks):
    """In place of threads, of which this machine may have too few."""
    return lib._apart(lambda: lib._records.extend(tasks[::-1]))


def compare(net, dtype, threads=1, **shapes):
    """Small whole numbers make every order of summation exact, and give ties."""
    rng = np.random.default_rng(0)
    shapes = zip(net.list_arguments(), net.infer_shape(**shapes)[0], strict=True)
    values = {name: rng.integers(-3, 4, shape).astype(dtype) for name, shape in shapes}
    with (
        mock.patch.object(library.Direct, "tasks_for", lambda *_: threads),
        mock.patch.object(Recorder, "_parallel", in_reverse),
        mock.patch.object(tiled, "_WORTH_UNROLLING", 1 << 12),
        mock.patch.multiple(direct, _BAND_BYTES=2048, _BAND_PIXELS=8),
    ):
        native = results(net, values, "native")
    for actual, expected in zip(native, results(net, values, "interpreter"), strict=True):
        assert_array_equal(actual, expected)


@st.composite
def geometries(draw, dilate=3):
    rank = draw(st.integers(1, 3))

    def each(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * rank))

    attrs = {
        "kernel": each(1, 3),
        "stride": each(1, 3),
        "dilate": each(1, dilate),
        "pad": each(0, 3),
    }
    spare = (*each(0, 6)[1:], draw(st.integers(0, 40)))
    axes = zip(attrs["kernel"], attrs["dilate"], spare, strict=True)
    space = tuple((k - 1) * gap + 1 + more for k, gap, more in axes)
    attrs["layout"] = draw(st.sampled_from([None, None, "N" + "DHW"[-rank:] + "C"]))
    return space, attrs


def image_shape(batch, channels, space, layout):
    return (batch, *space, channels) if layout else (batch, channels, *space)


DTYPES = st.sampled_from(["float32", "float64"])
QUICK = settings(max_examples=15, deadline=None, derandomize=True)


@QUICK
@given(
    geometries(),
    st.sampled_from([(1, 1, 1), (1, 3, 7), (1, 9, 13), (2, 2, 3), (3, 1, 2), (5, 1, 1)]),
    st.integers(1, 5),
    DTYPES,
    st.integers(1, 4),
)
def test_convolution(geometry, widths, batch, dtype, threads):
    (space, attrs), (groups, channels, filters) = geometry, widths
    net = convolution(groups * filters, groups, **attrs)
    compare(net, dtype, threads, x=image_shape(batch, groups * channels, space, attrs["layout"]))


@QUICK
@given(
    geometries(dilate=1),
    st.sampled_from(["max", "sum"]),
    st.sampled_from(["valid", "full"]),
    st.integers(1, 3),
    DTYPES,
    st.integers(1, 4),
)
def test_pooling(geometry, pool_type, convention, batch, dtype, threads):
    space, attrs = geometry
    del attrs["dilate"]
    net = mx.sym.Pooling(
        mx.sym.var("x"), pool_type=pool_type, pooling_convention=convention, **attrs
    )
    compare(net, dtype, threads, x=image_shape(batch, 3, space, attrs["layout"]))


def convolution(filters, groups=1, **attrs):
    return mx.sym.Convolution(
        mx.sym.var("x"), num_filter=filters, num_group=groups, no_bias=True, **attrs
    )


@pytest.mark.parametrize(
    ("net", "shape"),
    [
        (convolution(2, kernel=(3, 3), pad=(1, 1)), (1, 1, 1, 700)),  # a long sum for each weight
        (convolution(3, kernel=(2, 2)), (70, 2, 3, 4)),  # many images in one sum
        (convolution(4, kernel=(1, 1), stride=(4, 4)), (2, 3, 9, 70)),  # pixels that nothing reads
        (convolution(4, kernel=(5, 5), stride=(5, 5)), (2, 3, 10, 15)),  # too long a stride
        (convolution(3, 3, kernel=(3,), stride=(4,)), (2, 3, 90)),
    ],
)
def test_extreme_shapes(net, shape):
    compare(net, "float32", 2, x=shape)


@pytest.mark.parametrize("width", [16, 32])
def test_narrower_vectors(monkeypatch, request, width):
    monkeypatch.setattr(jit, "vector_bytes", lambda: width)
    window_kernel.slider.cache_clear()
    request.addfinalizer(window_kernel.slider.cache_clear)
    compare(convolution(5, kernel=(3, 3), pad=(1, 1)), "float64", x=(2, 3, 6, 7))
    compare(mx.sym.Pooling(mx.sym.var("x"), kernel=4, stride=3), "float64", x=(2, 3, 30))


def test_real_threads_give_the_same_bits_each_time(rng):
    net = mx.sym.Pooling(convolution(16, kernel=(3, 3)), kernel=(2, 2), name="pool")
    shapes = zip(net.list_arguments(), net.infer_shape(x=(6, 8, 40, 40))[0], strict=True)
    values = {name: rng.normal(size=shape) for name, shape in shapes}
    runs = [results(net, values, backend) for backend in ("native", "native", "interpreter")]
    for first, second, expected in zip(*runs, strict=True):
        assert_array_equal(first, second)
        np.testing.assert_allclose(first, expected, atol=1e-10)


@pytest.mark.parametrize(
    "net",
    [
        mx.sym.Pooling(mx.sym.var("x"), kernel=3, stride=2, pad=1),
        mx.sym.Pooling(mx.sym.var("x"), kernel=3, stride=2, pool_type="sum"),
        convolution(2, kernel=2, stride=3),
        convolution(1, kernel=2, stride=3),
    ],
)
def test_nan_and_infinity_stay_in_their_windows(net):
    x = np.array([[[-np.inf, -np.inf, np.nan, 1, np.nan, 2, 3, np.inf, 4, 5, 6, np.nan, 7]]])
    shapes = zip(net.list_arguments(), net.infer_shape(x=x.shape)[0], strict=True)
    values = {name: np.ones(shape) for name, shape in shapes} | {"x": x}
    runs = (results(net, values, backend) for backend in ("native", "interpreter"))
    for actual, expected in zip(*runs, strict=True):
        assert_array_equal(actual, expected)


def test_the_workspace_does_not_grow_with_the_batch():
    net = convolution(8, kernel=(3, 3))
    plans = [net.simple_bind(mx.cpu(), x=(n, 8, 16, 16)).memory_plan for n in (1024, 2048)]
    assert plans[0].arena_bytes == plans[1].arena_bytes


@pytest.mark.parametrize("pool_type", ["max", "sum"])
def test_pooling_as_recorded_loops(monkeypatch, pool_type):
    monkeypatch.setattr(library.Geometry, "suits", lambda *_: False)
    net = mx.sym.Pooling(mx.sym.var("x"), kernel=3, stride=2, pad=1, pool_type=pool_type)
    compare(net, "float32", x=(2, 3, 100))
