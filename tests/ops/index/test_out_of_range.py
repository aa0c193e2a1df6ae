"""Indices, divisors and sizes that would crash unguarded native code."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx

X = np.arange(1.0, 13).reshape(3, 4)
WILD = [
    np.array([3, -4, 1e30, -1e30, np.inf, -np.inf, np.nan, 2**32], "float32"),
    np.array([3, -4, 2**63 - 1, -(2**63), 2**32, -(2**32), 2**31, 2**61], "int64"),
    np.array([3, 2**64 - 1, 2**63, 2**32] * 2, "uint64"),
]


@pytest.fixture(params=["eager", "native", "interpreter"])
def run(request, monkeypatch):
    """`run(f, x, y)` gives `f(F, x, y)`, and the gradient of its sum if `x` holds floats."""

    def run(f, *values):
        x, y = (mx.nd.array(value, dtype=value.dtype) for value in values)
        differentiate = values[0].dtype.kind == "f"
        if request.param == "eager":
            if differentiate:
                x.attach_grad()
            with mx.autograd.record():
                out = f(mx.nd, x, y)
            grad, backward = x.grad, out.backward
        else:
            monkeypatch.setenv("GRAPHLAB_BACKEND", request.param)
            grad = mx.nd.zeros_like(x)
            graph = f(mx.sym, mx.sym.var("x"), mx.sym.var("y"))
            executor = graph.bind(None, {"x": x, "y": y}, {"x": grad} if differentiate else None)
            (out,), backward = executor.forward(is_train=True), executor.backward
        if not differentiate:
            return out.asnumpy()
        backward(mx.nd.ones_like(out))
        return out.asnumpy(), grad.asnumpy()

    return run


@pytest.fixture(params=WILD, ids=lambda wild: wild.dtype.name)
def wild(request):
    """Indices that no axis of size 3 has."""
    return request.param


def clipped(indices):
    return np.where(indices < 0, 0, 2)


def test_rows_are_clipped(wild, run):
    out, grad = run(lambda F, x, i: F.take(x, i), X, wild)
    assert_array_equal(out, X[clipped(wild)])
    assert_array_equal(grad[:, 0], np.bincount(clipped(wild)))


@pytest.mark.parametrize("name", ["pick", "batch_take"])
def test_picks_are_clipped(name, wild, run):
    def f(F, x, i):
        return getattr(F, name)(x, i)

    x = np.arange(24.0).reshape(8, 3)
    for actual, expected in zip(run(f, x, wild), run(f, x, clipped(wild)), strict=True):
        assert_array_equal(actual, expected)


def test_indices_wrap(wild, run):
    out, grad = run(lambda F, x, i: F.take(x, i, mode="wrap"), X, wild)
    rows = [X.tolist().index(row) for row in out.tolist()]
    assert rows[0] == 0
    assert wild.dtype.kind != "i" or rows == (wild % 3).tolist()
    assert_array_equal(grad[:, 0], np.bincount(rows, minlength=3))


@pytest.mark.parametrize(
    "f",
    [
        lambda F, x, i: F.take(x, i, mode="raise"),
        lambda F, x, i: F.pick(x.T, i, mode="raise"),
        lambda F, x, i: F.gather_nd(x, i.reshape((1, 4))),
        lambda F, x, i: F.scatter_nd(x.T, i.reshape((1, 4)), shape=(3, 3)),
    ],
)
def test_other_indices_are_refused(f, wild, run):
    for index in wild[[0, 1, 3, 6]]:
        with pytest.raises(IndexError, match="out of range for an axis of size 3"):
            run(f, X, np.array([0, 1, index, 2], wild.dtype))


@pytest.mark.parametrize("F", [mx.nd, mx.np])
def test_subscripts_are_refused(F, wild):
    x = F.array(X)
    indices = [F.array(wild[k : k + 1], dtype=wild.dtype) for k in range(len(wild))]
    for index in [*indices, 3, -4, 2**63, -(2**70), [2**63], [2**70], (0, 2**32)]:
        with pytest.raises(mx.MXNetError):
            x[index]
        with pytest.raises(mx.MXNetError):
            x[index] = 0
    assert_array_equal(x[-(2**70) : 2**70].asnumpy(), X)
    assert_array_equal(x[:: 2**70].asnumpy(), X[:1])


def test_one_hot_sets_nothing_out_of_range(wild, run):
    x = np.zeros((8, 3))
    out, _ = run(lambda F, x, i: x + F.one_hot(i, 3, dtype="float64"), x, wild)
    assert_array_equal(out, x)


def embed(F, x, ids):
    return F.Embedding(ids, x, input_dim=3, output_dim=4)


def test_an_id_past_the_vocabulary_is_refused(wild, run):
    for wrong in wild[~(wild < 0)]:
        with pytest.raises(IndexError, match=r"Embedding.*out of range for an axis of size 3"):
            run(embed, X, np.array([0, wrong], wild.dtype))


def test_negative_ids_are_padding(run):
    assert_array_equal(run(embed, X, np.array([2, -1, -9]))[0], X[[2, 0, 0]])


@pytest.mark.parametrize("name", ["SoftmaxOutput", "softmax_cross_entropy"])
def test_a_label_that_names_no_class_is_refused(name, wild, run):
    for wrong in [*wild, *np.array([-1], "int8")]:
        value = int(wrong) if abs(float(wrong)) < 9 else r"-?\d+"
        with pytest.raises(IndexError, match=f"{name}.*label {value} is none of the 3 classes"):
            run(
                lambda F, x, i: getattr(F, name)(x, i), X.T, np.array([0, 1, wrong, 2], wrong.dtype)
            )


@pytest.mark.parametrize("ignored", [-1, 255])
def test_an_ignored_label_need_not_name_a_class(ignored, run):
    def head(F, x, label):
        return F.SoftmaxOutput(x, label, use_ignore=True, ignore_label=ignored)

    _, grad = run(head, np.zeros((2, 2)), np.array([ignored, 1.0]))
    assert_allclose(grad, [[0, 0], [0.5, -0.5]])
    with pytest.raises(IndexError, match="label 2"):
        run(head, np.zeros((2, 2)), np.array([ignored, 2.0]))


def test_a_prediction_reads_no_label():
    assert_allclose(mx.nd.SoftmaxOutput(mx.nd.zeros((1, 2)), mx.nd.array([7])).asnumpy(), 0.5)


def test_a_label_is_not_rounded_to_the_dtype_of_the_scores(run):
    _, grad = run(
        lambda F, x, i: F.SoftmaxOutput(x, i), np.zeros((1, 3000), "f2"), np.array([2049])
    )
    assert grad.argmin() == 2049


@pytest.mark.parametrize("name", ["SequenceMask", "SequenceLast", "SequenceReverse"])
def test_sequence_lengths(name, wild, run):
    def f(F, x, lengths):
        return getattr(F, name)(x, lengths, use_sequence_length=True)

    for length in wild[1:4]:
        lengths = np.array([length, 1, 2, 3], wild.dtype)
        if length < 0 or name == "SequenceMask":
            assert_array_equal(run(f, X, lengths)[0], run(f, X, np.clip(lengths, 0, 3))[0])
        else:
            with pytest.raises(IndexError, match="out of range"):
                run(f, X, lengths)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_never_traps(dtype, run):
    low = np.iinfo(dtype).min
    a, b = np.array([7, 0, low, low, -7], dtype), np.array([0, 0, 0, -1, 2], dtype)
    assert run(lambda F, a, b: a / b, a, b).tolist() == [0, 0, 0, low, -3]
    assert run(lambda F, a, b: a % b, a, b).tolist() == [0, 0, 0, 0, 1]
    both = run(lambda F, a, b: a / 0 + a % 0 + a % -1 + a / -1 + 0 * b, a, b)
    assert both.tolist() == [-7, 0, low, low, 7]


@pytest.mark.parametrize("size", [2**55, 2**62])
@pytest.mark.parametrize(
    "f",
    [
        lambda F, x, n: F.broadcast_to(x, (n, 4)) + 1,
        lambda F, x, n: F.tile(x, (n, 1)),
        lambda F, x, n: F.one_hot(x, n, dtype="float64"),
        lambda F, x, n: F.dot(F.ones((n, 1), dtype="float64"), x),
        lambda F, x, n: F.broadcast_to(x, (n, 4)).reshape((-1,)).sort(),
    ],
)
def test_a_size_past_memory_is_refused(f, size, run):
    with pytest.raises(mx.MXNetError, match="does not fit"):
        run(lambda F, x, y: F.broadcast_add(f(F, x, size), y), X[:1], np.zeros(1))
