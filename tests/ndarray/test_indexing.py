import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import graphlab as mx
from graphlab.errors import IndexingError


@st.composite
def cases(draw):
    """A shape, and a key that mixes every kind of item."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    front = draw(hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    key = []
    for size in shape:
        kind = draw(st.sampled_from(["slice", "array", "int", "mask"] if size else ["slice"]))
        count = front[-1] if front else 1
        if kind == "mask" and count <= size:
            key.append(rng.permutation(size) < count)
        elif kind == "array":
            key.append(rng.integers(-size, size, front[draw(st.integers(0, 1)) :] or (1,)))
        else:
            key.append(draw(st.integers(-size, size - 1) if kind == "int" else st.slices(size)))
    if draw(st.booleans()):
        start = draw(st.integers(0, len(key)))
        key[start : draw(st.integers(start, len(key)))] = [...]
    for _ in range(draw(st.integers(0, 2))):
        key.insert(draw(st.integers(0, len(key))), None)
    return shape, tuple(key)


def numbered(shape, start=1.0):
    return np.arange(start, start + np.prod(shape)).reshape(shape)


def eagerly(f, *arrays):
    return f(*map(mx.np.array, arrays)).asnumpy()


def recorded(f, *arrays):
    arrays = [mx.np.array(x) for x in arrays]
    for x in arrays:
        x.attach_grad()
    with mx.autograd.record():
        return f(*arrays).asnumpy()


def jitted(f, *arrays):
    return mx.jit(f)(*arrays)


def assigning(key):
    def assigned(x, value):
        y = x * 1
        y[key] = value
        return y

    return assigned


every_mode = pytest.mark.parametrize("run", [eagerly, recorded, jitted])


@pytest.fixture
def interpreted(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")


@every_mode
@given(cases())
@settings(max_examples=150)
def test_reading_and_writing_agree_with_numpy(interpreted, run, case):
    shape, key = case
    x = numbered(shape)
    np.testing.assert_array_equal(run(lambda x: x[key], x), x[key], strict=True)
    for value in (-numbered(x[key].shape), -numbered(x[key].shape[-1:])):
        expected = x.copy()
        expected[key] = value
        np.testing.assert_array_equal(run(assigning(key), x, value), expected, strict=True)


@given(cases())
@settings(max_examples=20)
def test_native_kernels_index_like_numpy(case):
    shape, key = case
    x, expected = numbered(shape), numbered(shape)
    expected[key] = -x[key]
    np.testing.assert_array_equal(mx.jit(lambda x: assigning(key)(x, -x[key]))(x), expected)


@given(cases())
def test_gradients_follow_the_elements(case):
    shape, key = case
    x = numbered(shape)
    value, weights = -numbered(x[key].shape), numbered(shape, 5.0)
    a, b = mx.np.array(x), mx.np.array(value)
    a.attach_grad(), b.attach_grad()
    with mx.autograd.record():
        loss = (assigning(key)(a, b) * weights).sum() + (a[key] * value).sum()
    loss.backward()

    written = x.copy()
    written[key] = value
    by_x = np.where(written > 0, weights, 0)
    np.add.at(by_x, key, value)
    by_value = [weights[written == v].sum() for v in value.flat]
    np.testing.assert_array_equal(a.grad, by_x)
    np.testing.assert_array_equal(b.grad.ravel(), by_value)


@given(cases())
def test_memory_is_shared_as_numpy_and_mxnet_do(case):
    shape, key = case
    x = numbered(shape)
    part = x[key if any(item is ... for item in key) else (*key, ...)]
    is_view = np.shares_memory(part, x)
    for array, expected in [
        (mx.np.array(x), is_view),
        (mx.nd.array(x), is_view and part.flags.c_contiguous),
    ]:
        assert np.shares_memory(np.asarray(array[key]), np.asarray(array)) == expected
        np.testing.assert_array_equal(array[key].asnumpy().ravel(), part.ravel())


def test_one_element_of_a_classic_array_is_a_vector():
    x = mx.nd.arange(3)
    x[1][:] = 7
    assert x[1].shape == (1,)
    assert x.tolist() == [0, 7, 2]
    assert x[mx.nd.array([2, 1])].tolist() == [2, 7]
    with mx.np_shape():
        assert x[1].shape == ()


@every_mode
def test_overlapping_and_augmented_assignments(run):
    def f(x):
        y = x * 1
        y[1:] = y[:-1]
        y[::2] += y[1::2]
        y[0] *= x[3]
        y[[1, 1]] -= 1
        y[y > 5] = 0
        return y

    np.testing.assert_array_equal(run(f, numbered((6,))), f(numbered((6,))))


def test_augmented_assignment_is_differentiable():
    def f(x):
        y = mx.np.zeros(3, dtype="float64")
        y[1:] += x[:2] ** 2
        y[2] *= x[2]
        return y.sum()

    x = mx.np.array(numbered((3,)))
    x.attach_grad()
    with mx.autograd.record():
        f(x).backward()
    assert x.grad.tolist() == mx.grad(f)(x).tolist() == [2, 12, 4]


@every_mode
def test_masks_of_several_axes_and_of_none(run):
    x = numbered((2, 3, 2))
    for key in [x[..., 0] > 4, (..., x[0] > 2), (1, x[0] > 2), True, False, [True, False], []]:
        np.testing.assert_array_equal(run(lambda x, key=key: x[key], x), x[key], strict=True)


def test_a_traced_array_is_an_index_but_not_a_mask_to_read_by(backend):
    x = numbered((4,))
    pick = mx.jit(lambda x, i: x[i])
    assert pick(x, np.array([-1, 0])).tolist() == [4, 1]
    with pytest.raises(IndexError, match="4 is out of range"):
        pick(x, np.array([4, 0]))
    with pytest.raises(IndexingError, match="where"):
        mx.jit(lambda x: x[x > 0])(x)


@every_mode
@pytest.mark.parametrize(
    "key",
    [2, -3, 2**70, (0, 0, 0), (..., ...), 0.5, "a", slice(0.5), [2], [0.5], [True], [[0], [0, 1]]],
    ids=repr,
)
def test_bad_keys_raise(run, key):
    for f in (lambda x: x[key], lambda x: assigning(key)(x, 0)):
        with pytest.raises(IndexingError):
            run(f, numbered((2, 2)))


@every_mode
@pytest.mark.parametrize("value", [np.ones(3), 1j, "a", None], ids=repr)
def test_bad_values_raise(run, value):
    with pytest.raises(mx.MXNetError):
        run(lambda x: assigning(0)(x, value), numbered((2, 2)))


def test_symbols_index_with_named_sizes(backend):
    x = mx.sym.var("x", shape=("N", 3)).as_np_ndarray()
    rows = mx.sym.var("rows", shape=("K",), dtype="int64").as_np_ndarray()
    y = mx.sym.load_json((x[-1, None, ::-1] + x[rows]).tojson())
    assert y.infer_shape()[1] == [(mx.Dim("K"), 3)]
    data = numbered((4, 3))
    (result,) = y.eval(x=mx.nd.array(data), rows=mx.nd.array([0, 0], dtype="int64"))
    np.testing.assert_array_equal(result, data[-1, None, ::-1] + data[[0, 0]])


def test_errors_name_what_the_user_wrote():
    with pytest.raises(IndexingError, match=r"^indexing: the index 5 is out of range"):
        mx.np.ones(2)[[5]]
