"""The native kernels of convolution and pooling, against the interpreter's."""

import os
from unittest import mock

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphlab as mx
from graphlab.blas import direct as library
from graphlab.executor.native.recorder import Recorder
from graphlab.ops.nn import direct


def results(net, values, head_seed, backend):
    """The output, and the gradients for a random head."""
    args = {name: mx.nd.array(x, dtype=x.dtype) for name, x in values.items()}
    grads = {name: mx.nd.full(x.shape, np.nan, dtype=x.dtype) for name, x in values.items()}
    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND=backend):
        executor = net.bind(mx.cpu(), args, grads)
        out = executor.forward(is_train=True)[0].asnumpy()
        head = np.random.default_rng(head_seed).integers(-3, 4, out.shape)
        executor.backward([mx.nd.array(head, dtype=out.dtype)])
    assert bool(executor.interpreted_ops) == (backend == "interpreter")
    return [out, *(grad.asnumpy() for grad in grads.values())]


def in_reverse(lib, tasks):
    """In place of threads, of which this machine may have too few."""
    return lib._apart(lambda: lib._records.extend(tasks[::-1]))


def compare(net, dtype, threads=1, check=assert_array_equal, **shapes):
    """Small whole numbers make every order of summation exact, and give ties."""
    rng = np.random.default_rng(0)
    shapes = zip(net.list_arguments(), net.infer_shape(**shapes)[0], strict=True)
    values = {name: rng.integers(-3, 4, shape).astype(dtype) for name, shape in shapes}
    with (
        mock.patch.object(library.Direct, "tasks_for", lambda *_: threads),
        mock.patch.object(Recorder, "_parallel", in_reverse),
        mock.patch.multiple(direct, _BAND_BYTES=2048, _BAND_PIXELS=8),
    ):
        native = results(net, values, 1, "native")
    for actual, expected in zip(native, results(net, values, 1, "interpreter"), strict=True):
        check(actual, expected)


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
EXAMPLES = int(os.environ.get("EX", 25))


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    geometries(),
    st.sampled_from([(1, 1, 1), (1, 3, 7), (1, 9, 13), (2, 2, 3), (3, 1, 2), (5, 1, 1)]),
    st.integers(1, 5),
    DTYPES,
    st.integers(1, 4),
)
def test_convolution(geometry, widths, batch, dtype, threads):
    (space, attrs), (groups, channels, filters) = geometry, widths
    net = mx.sym.Convolution(
        mx.sym.var("x"), num_filter=groups * filters, num_group=groups, no_bias=True, **attrs
    )
    compare(net, dtype, threads, x=image_shape(batch, groups * channels, space, attrs["layout"]))


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, phases=[Phase.generate])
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
