"""mx.np against NumPy: values, shapes and dtypes."""

import itertools

import numpy as np
import pytest

import graphlab as mx

UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert cbrt ceil conj cos cosh degrees exp
expm1 floor imag isfinite isinf isnan log log1p log2 log10 logical_not negative positive radians
real reciprocal rint round sign signbit sin sinh square sqrt tan tanh trunc""".split()  # noqa: SIM905
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
copysign divide equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
logical_or logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract
""".split()  # noqa: SIM905
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, 2.5, -3, 7, np.inf, -np.inf, np.nan]


def values(dtype):
    kind = np.dtype(dtype).kind
    given = {"f": SPECIAL, "c": [0.5 + 2j, -1j, 3], "b": [0, 1], "i": [1, 2, 7, -3]}
    return np.array(given.get(kind, [1, 2, 7]), dtype)


def assert_same(actual, expected):
    if isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    tolerance = 8 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


def check_ufunc(name, *arrays):
    try:
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(*arrays)
    except TypeError:
        with pytest.raises(mx.MXNetError):
            getattr(mx.np, name)(*arrays)
    else:
        assert_same(getattr(mx.np, name)(*arrays), expected)


@pytest.mark.parametrize("name", UNARY)
def test_unary_functions(name):
    for dtype in ("float32", "float64", "float16", "int32", "uint8", "complex128"):
        if name != "reciprocal" or "int" not in dtype:
            check_ufunc(name, values(dtype))


@pytest.mark.parametrize("name", BINARY)
def test_binary_functions_promote(name):
    for a, b in itertools.product(("float32", "int64", "uint8", "bool"), ("float64", "uint8", "?")):
        check_ufunc(name, values(a)[:, None], values(b))
    for dtype, number in itertools.product(("float32", "uint8"), (2, 0.1, np.float64(3))):
        check_ufunc(name, values(dtype), number)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_native_kernels_match(dtype):
    names = "tan sinh cosh log2 log10 cbrt asin acos atan asinh acosh atanh"
    pairs = "remainder floor_divide hypot atan2 nextafter logaddexp"

    def f(xp, x):
        twos = [getattr(xp, name)(x[:, None], x) for name in pairs.split()]
        return [getattr(xp, name)(x) for name in names.split()] + twos

    x = np.append(values(dtype), np.zeros(1, dtype))
    with np.errstate(all="ignore"):
        assert_same(mx.jit(lambda x: f(mx.np, x))(x), f(np, x))


X = np.array([[[3.0, -1, 0, 2], [5, 5, -2, 0.5], [1, 0, 4, -3]]] * 2) * [[[1]], [[-2]]]
ON_SYMBOLS_TOO = [
    "np.sum(x, axis=(0, -1), keepdims=True), np.sum(x > 0), x.sum(1), x.mean(), x.max(0)",
    "np.prod(x, axis=1), np.min(x, axis=()), np.count_nonzero(x, axis=2), np.all(x), x.any(1)",
    "np.var(x), np.var(x, axis=1, ddof=1), np.std(x, axis=(0, 2), correction=1)",
    "np.cumsum(x), np.cumulative_sum(x > 0, axis=1, include_initial=True), np.cumprod(x, axis=0)",
    "np.argmax(x), x.argmin(axis=1), np.argmax(x, keepdims=True), np.argmax(x > 0, axis=-1)",
    "np.sort(x, axis=1), np.argsort(x, stable=True), np.sort(x, axis=None)",
    "np.searchsorted(np.sort(x[0, 1]), x, side='right'), np.isin(x, x[0, 0])",
    "np.diff(x), np.diff(x, n=2, axis=1), np.diff(x > 0), np.diff(x, prepend=1, append=x)",
    "np.take(x, np.argmin(x, axis=0)), np.take(x, -1, axis=1), np.take(x, 9, axis=2, mode='wrap')",
    "np.take_along_axis(x, np.argsort(-x, axis=1, stable=True), axis=1)",
    "np.where(x > 0, x, 0), np.where(x, 1, 0.5), np.where(x[0] < 0, x > 0, 2)",
    "np.clip(x, -1, 2), np.clip(x, max=x[0]), x.clip(0), np.round(x / 3, 2), np.round(x, -1)",
    "np.reshape(x, (4, -1)), np.reshape(x, shape=24), x.reshape(6, 4, order='F'), x.flatten()",
    "x.T, x.mT, np.permute_dims(x, (1, 2, 0)), np.moveaxis(x, (0, 1), (2, 0)), x.swapaxes(0, 1)",
    "np.expand_dims(x, (0, -1)), np.squeeze(x[:1, :1, :1]), np.squeeze(x[:1], axis=0)",
    "np.flip(x), np.flip(x, 1), np.roll(x, 5), np.roll(x, (1, -5), axis=(0, 2))",
    "np.tile(x[0], (2, 1, 2)), np.repeat(x, 2), np.repeat(x, (1, 0, 2), axis=1)",
    "np.concat([x, x > 0], axis=1), np.concatenate((x, x[0]), None), np.stack([x, x], -1)",
    "np.vstack([x[0, 0], x[1]]), np.hstack([x[0, 0], x[0, 1]]), np.column_stack([x[0, 0], x[1].T])",
    "*np.split(x, 2, axis=2), *np.split(x, [1, 5], axis=1)",
    "np.broadcast_to(x[0, 0], (2, 4)), *np.broadcast_arrays(x[0, :, :1], x[:, :1] > 0)",
    "*np.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0]), *np.meshgrid(x[0, 0], x[0], indexing='ij')",
    "np.vecdot(x, x[0]), np.vecdot(x, x[0], axis=-2), np.diag(x[0], 1), np.diag(x[0, 0], -2)",
    "np.zeros_like(x), np.ones_like(x, dtype='int8'), np.full_like(x, 0.1), np.astype(x, 'int32')",
    "np.isclose(x, x[0] + 1e-9), np.allclose(x, x), x // 2, x % 2, 2 % (x + 9), ~(x > 0) ^ (x < 2)",
    "x.sum() + np.arange(1, 2, 0.3, dtype='f8'), x.sum() * np.linspace(0, 1, 7, dtype='f8')",
    "x[0, 0] * np.full(4, 0.1, 'f8'), x[0, :, :3] + np.identity(3), x[0] * np.eye(3, 4, 1)",
]
NEED_SHAPES = [
    "np.concatenate(x), np.stack(x, axis=1), np.full_like(x > 0, x[0]), np.array_equal(X, X[0])",
    "*np.unstack(x, axis=1), np.atleast_2d(x[0, 0]), np.atleast_1d(x.sum()), np.full(4, x[0, 0])",
    "np.array([[x[0, 0, 0], 1], [2, 3]]), np.asarray(x), x + [1, 2, 3, 4], np.take(x, [[1, 2]])",
]


def run(expressions, xp, x):
    return eval(f"[{expressions}]", {"np": xp, "x": x, "X": X})


@pytest.mark.parametrize("expressions", ON_SYMBOLS_TOO + NEED_SHAPES)
def test_arrays_and_traces(expressions, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    expected = run(expressions, np, X)
    assert_same(run(expressions, mx.np, mx.np.array(X)), expected)
    assert_same(mx.jit(lambda x: run(expressions, mx.np, x))(X), expected)


@pytest.mark.parametrize("expressions", ON_SYMBOLS_TOO)
def test_symbols(expressions, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    group = mx.sym.Group(run(expressions, mx.sym.np, mx.sym.var("x").as_np_ndarray()))
    with mx.np_shape():
        results = mx.sym.load_json(group.tojson()).eval(x=mx.np.array(X))
    assert_same(results, run(expressions, np, X))


def test_the_standards_other_names_exist():
    names = """asarray empty empty_like from_dlpack can_cast finfo iinfo isdtype result_type matmul
    tensordot tril triu cumulative_prod broadcast_shapes e inf nan newaxis pi bool uint64"""
    x = mx.np.ones(1, device=mx.cpu(), dtype=None)
    assert [name for name in names.split() if not hasattr(x.__array_namespace__(), name)] == []
    assert mx.np.result_type(x, 1j) == np.complex64
    assert mx.np.finfo(x).bits == 32


def test_python_numbers_keep_their_value():
    assert (mx.np.ones(1, dtype="float64") * 0.1).item() == 0.1
    assert (mx.nd.ones(1, dtype="float64") * 0.1).item() == 0.1
    assert mx.np.where(mx.np.ones(1), 0.1, 0.2).item() == 0.1
    assert (mx.np.zeros(1, dtype="int64") + (2**53 + 1)).item() == 2**53 + 1
    small = mx.np.array([44], dtype="uint8")
    assert [(small == 300).item(), (small > -1).item(), (small / 440).item()] == [False, True, 0.1]
    assert [(small.as_nd_ndarray() == v).item() for v in (44, 44.5, 300)] == [1, 0, 0]
    with pytest.raises(mx.MXNetError, match="300 is out of range for uint8"):
        small + 300


def test_extreme_values():
    signed, unsigned = np.array([[-1], [2**62], [0]]), np.array([2**62 + 1, 2**64 - 1, 0], "uint64")
    for name in ("equal", "not_equal", "less", "greater_equal"):
        check_ufunc(name, signed, unsigned)
        check_ufunc(name, unsigned, signed)
    assert mx.np.round(np.array([1e300, 2.5]), 20).tolist() == [1e300, 2.5]
    assert mx.np.round(np.float16(1000), 2) == 1000
    with pytest.raises(IndexError):
        mx.np.ones(2)[unsigned[1:]]


def test_repeat_takes_an_array_of_counts():
    assert mx.np.repeat([1, 2], mx.np.asarray([0, 2])).tolist() == [2, 2]


def test_descending_sorts_are_stable():
    assert mx.np.argsort(mx.np.array([1, 2, 1, 2]), descending=True).tolist() == [1, 3, 0, 2]


def test_products_have_derivatives_at_zeros():
    x = np.array([2.0, 0, 3, 0])
    assert mx.grad(mx.np.prod)(x[:3]).tolist() == [0, 6, 0]
    assert mx.hessian(mx.np.prod)(x)[1].tolist() == [0, 0, 0, 6]
    assert mx.grad(lambda x: mx.np.cumprod(x).sum())(x).tolist() == [1, 8, 0, 0]


def test_lengths_have_the_subgradient_zero_at_zero():
    def f(x):
        return mx.np.std(x) + mx.np.hypot(x[0], x[1]) + x.as_nd_ndarray().norm().as_np_ndarray()[0]

    assert mx.grad(f)(np.zeros(2)).tolist() == [0, 0]


@pytest.mark.parametrize("index", [3, -4, np.nan, np.inf, 1e30])
def test_wild_indices_are_clipped_wrapped_or_refused(index, backend):
    x, i = mx.nd.arange(3), mx.nd.array([index])
    take = mx.jit(lambda x, i, wrap: x.take(i, mode="wrap" if wrap else "clip"))
    assert take(x, i, False).item() == (0 if index < 0 else 2)
    assert take(x, i, True).item() in (0, 1, 2)
    assert mx.nd.one_hot(i, 3).tolist() == [[0, 0, 0]]
    for refuses in (lambda: x.take(i, mode="raise"), lambda: mx.nd.gather_nd(x, i[None])):
        with pytest.raises(IndexError, match="out of range"):
            refuses()


@pytest.mark.parametrize(
    "layout",
    [
        lambda A, v: [[A, v[:, None]], [v, 0.1]],
        lambda A, v: [v, 1, v],
        lambda A, v: [[v], [v]],
        lambda A, v: [[A[None], A[None]]],
    ],
)
def test_block(layout):
    A, v = np.arange(4.0).reshape(2, 2), np.array([5.0, 6.0])
    expected = np.block(layout(A, v))
    for f in (lambda *x: mx.np.block(layout(*x)), mx.jit(lambda *x: mx.np.block(layout(*x)))):
        np.testing.assert_array_equal(f(mx.np.array(A), v).asnumpy(), expected, strict=True)
    for bad in ([[A], A], [[], []]):
        with pytest.raises(mx.MXNetError, match="nested equally"):
            mx.np.block(bad)


@pytest.mark.parametrize("name", ["diag_indices", "tril_indices", "triu_indices"])
def test_indices_of_triangles_can_be_traced(name):
    def fill(xp, x):
        A = xp.zeros((3, 3))
        A[getattr(xp, name)(3)] = x
        return A

    x = 1.0 + np.arange(len(getattr(np, name)(3)[0]))
    np.testing.assert_array_equal(mx.jit(lambda x: fill(mx.np, x))(x), fill(np, x))
    with pytest.raises(mx.MXNetError):
        getattr(mx.sym.np, name)(3)
