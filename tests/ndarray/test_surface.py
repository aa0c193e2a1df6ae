import copy
import operator
import pickle

import numpy as np
import pytest

import graphlab as mx

both = pytest.mark.parametrize("xp", [mx.nd, mx.np], ids=["nd", "np"])


def shares(a, b):
    return np.shares_memory(np.asarray(a), np.asarray(b))


def test_default_dtypes():
    doubles = np.ones(2)
    assert mx.nd.array(doubles).dtype is np.float32
    assert mx.nd.array(mx.np.array(doubles)).dtype is np.float64
    assert [mx.np.array(x).dtype for x in (doubles, [1], [True], [1j])] == ["f8", "f4", "?", "c16"]
    assert [mx.np.asarray(x).dtype for x in ([1], [0.1])] == ["i8", "f8"]

    def made(x):
        return mx.np.array([0.1]), mx.np.full(1, 0.1), mx.np.arange(1), mx.nd.full(1, 0.1)

    assert {x.dtype for x in mx.jit(made)(doubles)} == {doubles.dtype}


@both
@pytest.mark.parametrize("data", [[[1], [2, 3]], ["a"], None, [object()]])
def test_bad_data_raises(xp, data):
    with pytest.raises(mx.MXNetError, match="array"):
        xp.array(data)


@both
def test_copies_and_shared_memory(xp):
    source = np.ones((2, 3), "float32")
    x = xp.array(source)
    assert not any(shares(x, y) for y in (source, x.asnumpy(), x.copy(), xp.array(x), +x))
    assert not shares(x, x.astype("float32")) and not shares(x, x.flatten())
    assert x.astype("float32", copy=False) is x
    assert shares(x, x.reshape(3, 2)) and shares(x, x.reshape((6,))) and shares(x, x[1])
    others = x.T, x.swapaxes(0, 1), xp.reshape(x, (6,)), xp.expand_dims(x, 0), xp.flip(x, 0)
    assert [shares(x, y) for y in others] == [xp is mx.np] * len(others)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 0


def test_diagonals_and_complex_parts_are_views():
    z = mx.np.zeros((2, 2), dtype="complex64")
    diagonal = mx.np.diagonal(z)
    z.real[0], z.imag[:, 1] = 1, 2
    assert diagonal.tolist() == [1, 2j]


def test_a_broadcast_view_is_read_only():
    with pytest.raises(mx.MXNetError, match="read-only"):
        mx.np.broadcast_to(mx.np.ones(1), 3)[0] = 2


@pytest.mark.skipif(not np.from_dlpack(np.ones(1)).flags.writeable, reason="NumPy is too old")
def test_dlpack_shares_writable_memory():
    source = np.zeros(4)
    mx.np.from_dlpack(source)[1] = 2
    x = mx.nd.from_dlpack(source)
    np.from_dlpack(x)[2] = 3
    mx.nd.from_dlpack(mx.nd.to_dlpack_for_write(x))[3] = 4
    assert source.tolist() == [0, 2, 3, 4]


def test_from_numpy_shares_writable_memory():
    source = np.zeros(4)
    mx.nd.from_numpy(source)[0] = 1
    assert source[0] == 1
    assert not shares(mx.nd.from_numpy(source[::2], zero_copy=False), source)
    for bad in (source[::2], source.astype(">f8"), [1]):
        with pytest.raises(mx.MXNetError):
            mx.nd.from_numpy(bad)


@both
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "imod", "ifloordiv", "ipow"])
def test_in_place_operators_write_through_and_allow_overlap(xp, name):
    expected = np.arange(1, 5, dtype="float32").reshape(2, 2)
    x, function = xp.array(expected), getattr(operator, name)
    row = x[0]
    assert function(x, x.T) is x
    function(expected, expected.T)
    np.testing.assert_allclose(row, expected[0], rtol=1e-6)


def test_in_place_results_must_fit():
    x = mx.np.ones(2, dtype="int32")
    for other in (0.5, mx.np.ones((2, 2), dtype="int32")):
        with pytest.raises(mx.MXNetError):
            x += other
    assert x.tolist() == [1, 1]


@both
def test_out(xp):
    x = xp.array([[1, 2], [3, 4]])
    assert xp.dot(x, x, out=x) is x
    xp.square(x[0], out=x[1])
    assert x.tolist() == [[7, 10], [49, 100]]
    with pytest.raises(mx.MXNetError, match="out has"):
        xp.exp(x, out=x[0])


def test_classic_creation_takes_the_context_by_position():
    made = mx.nd.zeros(2, mx.cpu(1), "int8"), mx.nd.eye(2, 0, 0, mx.cpu(1), "int8")
    assert {(x.context, x.dtype) for x in made} == {(mx.cpu(1), np.int8)}
    with pytest.raises(mx.MXNetError, match="dense"):
        mx.nd.zeros(2, stype="csr")


def test_the_rarer_classic_methods():
    x = mx.nd.array([[1, np.nan, 3], [4, 6, 5]])
    assert (x.shape_array().tolist(), x.size_array().tolist()) == ([2, 3], [6])
    assert (x.nansum().item(), x.nanprod().item(), x[1:].argmax_channel().item()) == (19, 360, 1)
    np.testing.assert_allclose(x[1].softmin(), (-x[1]).softmax())
    for mode in ("constant", "edge", "reflect"):
        expected = np.pad(x.asnumpy(), [(0, 1), (2, 1)], mode)
        np.testing.assert_array_equal(x.pad(mode, (0, 1, 2, 1)), expected)
    image = mx.nd.arange(16).reshape(1, 8, 1, 2)
    assert image.depth_to_space(2)[0, 0].tolist() == [[0, 4, 1, 5], [8, 12, 9, 13]]
    assert image.depth_to_space(2).space_to_depth(2).tolist() == image.tolist()


def test_classic_comparisons_keep_the_dtype():
    x = mx.nd.array([1, 2, 3])
    assert (x >= 2).dtype is np.float32
    assert (x >= 2).tolist() == mx.nd.lesser(1, x).tolist() == (x != x[0]).tolist() == [0, 1, 1]
    assert x not in (None, "x") and {x: 1}[x] == 1
    with pytest.raises(mx.MXNetError, match=r"mx\.nd\.array"):
        x + np.ones(3)


@both
def test_python_protocols(xp):
    x = xp.array([[1, 2], [0, 4]], dtype="int32")
    assert [row.tolist() for row in x] == [[1, 2], [0, 4]]
    assert x[0, 0] and not x[1, 0] and not x[:0]
    assert 4 in x and 5 not in x
    assert (int(x[1, 1]), "abc"[x[0, 1]], f"{x.sum():03}", x.item(1, 1)) == (4, "c", "007", 4)
    with pytest.raises(ValueError, match="truth value"):
        bool(x)
    with pytest.raises(TypeError, match="0-d"):
        iter(mx.np.ones(()))


def test_printing():
    assert repr(mx.nd.ones((1, 2))) == "\n[[1. 1.]]\n<NDArray 1x2 @cpu(0)>"
    assert repr(mx.np.ones((2, 1))) == "array([[1.],\n       [1.]])"
    assert repr(mx.np.ones((), "int32")) == "array(1, dtype=int32)"
    assert repr(mx.np.ones(1) > 0) == "array([ True])"
    assert str(mx.np.ones(2)) == "[1. 1.]"
    seen = []
    mx.jit(lambda x: seen.append(str(x)) or x)(np.ones(2))
    assert seen == ["<traced array of float64, shape (2,)>"]


@both
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_pickling(xp, clone):
    x = xp.arange(4, dtype="int8")[::2]
    y = clone(x)
    y[0] = 9
    assert (type(y), y.dtype, y.tolist(), x.tolist()) == (type(x), x.dtype, [9, 2], [0, 2])


def test_the_switches_are_scoped():
    def state():
        return mx.is_np_shape(), mx.is_np_array()

    @mx.util.use_np
    class Model:
        method = staticmethod(state)
        attribute = property(lambda self: state())

    assert Model().method() == Model().attribute == (True, True)
    assert mx.use_np_shape(state)() == (True, False)
    assert state() == (False, False)
    mx.npx.set_np()
    switched = state()
    mx.npx.reset_np()
    assert (switched, state()) == ((True, True), (False, False))
