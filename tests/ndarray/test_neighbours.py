"""Data that comes from other libraries, or goes to them, keeps its values or is refused."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx
from graphlab.errors import ArgumentError, DTypeError


def on_device(device_type, data):
    return SimpleNamespace(__dlpack_device__=lambda: (device_type, 0), __dlpack__=data.__dlpack__)


@pytest.mark.parametrize("pinned", [3, 11])
def test_pinned_memory_is_shared_on_the_cpu(pinned):
    data = np.zeros(2)
    shared = mx.nd.from_dlpack(on_device(pinned, data))
    data += 1
    assert (shared.context, shared.tolist()) == (mx.cpu(), [1, 1])


def test_another_kind_of_device_is_not_taken_for_cuda():
    with pytest.raises(ArgumentError, match="device type 8"):
        mx.nd.from_dlpack(on_device(8, np.zeros(2)))


@pytest.mark.parametrize("module", [mx.nd, mx.np])
@pytest.mark.parametrize("data", [[1, 2, 2, 3], [[1, 2], [1, 3], [3, 3]]])
def test_matplotlib_sees_what_it_sees_in_numpy(module, data):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert_array_equal(axes.hist(module.array(data), 2)[0], axes.hist(np.array(data), 2)[0])


@pytest.mark.parametrize(
    "take",
    [
        mx.nd.array,
        mx.np.asarray,
        mx.nd.from_numpy,
        mx.io.NDArrayIter,
        lambda x: mx.nd.ones(2).__setitem__(..., x),
        lambda x: mx.np.ones(2) + x,
        mx.jit(lambda x: x * 2),
    ],
)
def test_masked_elements_do_not_pass_for_data(take):
    take(np.ma.masked_equal([1.0, 2], -999))
    with pytest.raises(DTypeError, match="lose its mask"):
        take(np.ma.masked_equal([1.0, -999], -999))


@pytest.mark.parametrize("module", [mx.nd, mx.np])
@pytest.mark.parametrize("number", [300, -1, float("nan")])
def test_a_python_number_does_not_wrap(module, number):
    with pytest.raises(ArgumentError, match="array of uint8"):
        module.array([[1, number]], dtype="uint8")


def test_an_iterator_rounds_no_id_and_drops_no_imaginary_part():
    ids = np.array([1, 2**24 + 1])
    with pytest.raises(DTypeError, match="16777217 in 'data'"):
        mx.io.NDArrayIter(ids)
    batch = next(mx.io.NDArrayIter(mx.nd.array(ids, dtype="int64"), np.array([1j, 2]), 2))
    assert (batch.data[0].tolist(), batch.label[0].tolist()) == (ids.tolist(), [1j, 2])


@pytest.mark.parametrize("f", [lambda x: x * (1 / 255), lambda x: np.float32(-2.5) + x])
def test_a_fraction_is_not_truncated_to_an_integer(f):
    pixels = mx.nd.array([0, 100], dtype="uint8")
    assert ((pixels * 2.0).tolist(), (pixels < 0.5).tolist()) == ([0, 200], [1, 0])
    for call in (f, mx.jit(f), lambda x: f(mx.sym.var("x")).eval(x=x)):
        with pytest.raises(DTypeError, match="would truncate"):
            call(pixels)
    with pytest.raises(DTypeError, match=r"would truncate 0\.5"):
        mx.nd.maximum(pixels, 0.5)
