"""Derivatives at repeated and zero values, by every route that leads to one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphlab as mx
from graphlab.errors import LinAlgError
from graphlab.passes import limits
from tests.graphs import bind


def svd(xp, x):
    return xp.linalg.svd(x, full_matrices=False)


def adjoint(xp, x):
    return xp.conj(xp.swapaxes(x, -1, -2))


def rebuilt(xp, u, values, vh):
    return (u * xp.expand_dims(values, -2)) @ vh


def polar(xp, x):
    u, _, vh = svd(xp, x)
    return u @ vh


def ridge(xp, x):
    u, s, vh = svd(xp, x)
    return rebuilt(xp, u, s / (s * s + 1), vh)


def coupled(xp, x):
    u, s, vh = svd(xp, x)
    y = rebuilt(xp, u, xp.exp(s) / xp.sum(xp.exp(s)), vh)
    return y * y


def quartic_norm(xp, x):
    return xp.sum(xp.linalg.svdvals(x) ** 4)


def whitening(xp, x):
    w, v = xp.linalg.eigh((x + adjoint(xp, x)) / 2)
    return rebuilt(xp, v, 1 / xp.sqrt(w), adjoint(xp, v))


def stacked(xp, x):
    return ridge(xp, ridge(xp, ridge(xp, x)))


def side_by_side(xp, x):
    return ridge(xp, x) @ whitening(xp, x * 3) * quartic_norm(xp, x * 2)


def three_calls(xp, x):
    return rebuilt(xp, svd(xp, x * 2)[0], xp.sin(xp.linalg.svdvals(x * 2)), svd(xp, x * 2)[2])


def first_vector(xp, x):
    return svd(xp, x)[0][:, :1]


def with_values(values, shape, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)

    def basis(n):
        draw = rng.normal(size=(n, n, 2)) @ [1, 1j if "complex" in dtype else 0]
        return np.linalg.qr(draw)[0][:, : len(values)]

    return (basis(shape[0]) * values @ basis(shape[1]).conj().T).astype(dtype)


def loss_of(function, x):
    """A loss for any namespace: the real part of a fixed linear form of the function."""
    shape = np.shape(function(np, x))
    weights = np.cos(np.arange(np.prod(shape, dtype=int)) ** 2).reshape(shape)
    return lambda xp, x, w: xp.sum(xp.real(function(xp, x)) * w), weights.astype(x.real.dtype)


def differences(f, x, step):
    """The gradient of a real function, with an error of the order step^4."""
    x = x.astype(np.result_type(x, float))

    def along(d):
        return (8 * (f(x + d) - f(x - d)) - f(x + 2 * d) + f(x - 2 * d)) / (12 * step)

    moves = step * np.eye(x.size).reshape(x.size, *x.shape)
    parts = [along(d) + (1j * along(1j * d) if x.dtype.kind == "c" else 0) for d in moves]
    return np.reshape(parts, x.shape)


def expected(function, x, direction=None):
    loss, w = loss_of(function, x)
    if direction is None:
        return differences(lambda y: loss(np, y, w), x, 1e-4)

    def slope(y):
        return differences(lambda t: loss(np, y + t * direction, w), np.zeros(()), 1e-3)

    return differences(slope, x, 1e-3)


def array(x):
    return mx.np.array(x, dtype=x.dtype)


def eagerly(function, x, direction=None):
    loss, w = loss_of(function, x)
    x = array(x)
    x.attach_grad()
    with mx.autograd.record():
        y = loss(mx.np, x, array(w))
        if direction is not None:
            y = mx.np.sum(mx.autograd.grad(y, [x], create_graph=True)[0] * array(direction))
    y.backward()
    return x.grad.asnumpy()


def as_symbol(function, x):
    loss, w = loss_of(function, x)
    values = {"x": x, "w": w}
    inputs = [mx.sym.var(name, shape=v.shape, dtype=v.dtype) for name, v in values.items()]
    return loss(mx.sym.np, *[v.as_np_ndarray() for v in inputs]), values


def saved_gradient(symbol):
    return mx.sym.load_json(symbol.gradient("x").tojson())


@mx.util.use_np_shape
def bound(function, x, direction=None):
    symbol, values = as_symbol(function, x)
    executor = bind(symbol if direction is None else saved_gradient(symbol), values)
    executor.forward(is_train=True)
    executor.backward(None if direction is None else array(direction))
    return executor.grad_dict["x"].asnumpy()


@mx.util.use_np_shape
def symbolic(function, x):
    symbol, values = as_symbol(function, x)
    return bind(saved_gradient(symbol), values, "null").forward()[0].asnumpy()


def traced(function, x, direction=None):
    loss, w = loss_of(function, x)

    def f(x, w):
        return loss(mx.np, x, w)

    return mx.grad(f)(x, w) if direction is None else mx.hvp(f)(x, direction, w)


def by_hessian(function, x, direction):
    loss, w = loss_of(function, x)
    return np.tensordot(mx.hessian(lambda x, w: loss(mx.np, x, w))(x, w), direction, 2)


TIES = {
    "identity": (ridge, np.eye(3)),
    "zero matrix": (ridge, np.zeros((2, 4))),
    "tall with zeros": (ridge, with_values([2, 0, 0], (5, 3))),
    "complex": (ridge, with_values([2, 2, 0], (3, 4), "complex128")),
    "float32": (ridge, with_values([2, 2, 1], (3, 3), "float32")),
    "nearly": (ridge, with_values([2, 2 - 1e-13, 1], (3, 3))),
    "mixed batch": (ridge, np.stack([np.eye(2), [[1.0, 2], [3, 5]], np.zeros((2, 2))])),
    "coupled": (coupled, with_values([1, 1, 1], (3, 3))),
    "polar": (polar, with_values([3, 3, 1], (4, 3))),
    "whitening": (whitening, np.eye(3)),
    "complex whitening": (whitening, np.eye(3) + np.outer([1, 1j, 2], [1, -1j, 2])),
    "stacked": (stacked, with_values([2, 2, 0], (3, 3))),
    "three calls": (three_calls, np.eye(3)),
    "side by side": (side_by_side, np.eye(3)),
}
COMPILED = ["identity", "tall with zeros", "float32", "whitening"]


def assert_close(got, want, tolerance=1e-8):
    tolerance = 2e-5 if got.dtype == np.float32 else tolerance
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * max(1, abs(want).max()))


@pytest.mark.parametrize("route", [eagerly, bound, symbolic, traced])
@pytest.mark.parametrize("case", TIES)
def test_first_derivatives_are_right(case, route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    assert_close(route(*TIES[case]), expected(*TIES[case]))


@pytest.mark.parametrize("route", [bound, traced])
@pytest.mark.parametrize("case", COMPILED)
def test_first_derivatives_are_right_in_native_code(case, route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    assert_close(route(*TIES[case]), expected(*TIES[case]))


@settings(max_examples=20)
@given(st.lists(st.sampled_from([0, 0.5, 2]), min_size=1, max_size=3), st.integers(-2, 2))
def test_any_pattern_of_ties_is_right(values, extra):
    x = with_values(values, (len(values) + max(extra, 0), len(values) - min(extra, 0)))
    assert_close(eagerly(ridge, x), expected(ridge, x))


@pytest.mark.parametrize("route", [eagerly, bound, traced, by_hessian])
@pytest.mark.parametrize(
    ("function", "x"), [(polar, with_values([1, 1], (3, 2))), (quartic_norm, np.diag([1.0, 1, 0]))]
)
def test_second_derivatives_of_values_and_of_polar_are_right_and_quiet(function, x, route, backend):
    direction = np.sin(np.arange(x.size)).reshape(x.shape)
    assert_close(route(function, x, direction), expected(function, x, direction), 1e-7)


@pytest.mark.parametrize("route", [eagerly, bound, traced, by_hessian])
def test_a_second_derivative_is_right_at_a_tie_and_away_from_one(route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    direction, apart = np.sin(np.arange(9.0)).reshape(3, 3), np.diag([1.0, 2, 3])
    for x in (np.eye(3), apart):
        assert_close(route(whitening, x, direction), expected(whitening, x, direction), 1e-7)


@pytest.mark.parametrize("route", [eagerly, bound, symbolic, traced])
@pytest.mark.parametrize(
    ("function", "x"), [(first_vector, with_values([1, 1], (2, 2))), (polar, np.eye(3, 2) * [1, 0])]
)
def test_no_derivative_is_an_error(function, x, route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    with pytest.raises(LinAlgError, match=r"svd.*there is no derivative"):
        route(function, x)


@pytest.mark.parametrize("route", [eagerly, traced])
def test_tied_vectors_may_feed_another_tie(route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")

    def in_two_stages(xp, x):
        u, s, vh = svd(xp, x)
        return ridge(xp, u * s) @ vh

    x = with_values([2, 2, 1], (3, 3))
    assert_close(route(in_two_stages, x), expected(in_two_stages, x))


def test_a_real_gap_keeps_its_large_gradient():
    def mixing(xp, x):
        u = svd(xp, x)[0]
        return u[0, 0] * u[1, 0]

    gap = 2.0**-36
    np.testing.assert_allclose(eagerly(mixing, np.diag([1 + gap, 1]))[0, 1], 0.5 / gap, rtol=1e-9)


def test_a_steep_loss_is_not_taken_for_one_without_a_derivative():
    w = np.array([1e-15, 2e-15, 1])

    def logarithm(xp, x):
        w, v = xp.linalg.eigh(x)
        return xp.sum(xp.log(w) * v[0] * v[1])

    got = eagerly(logarithm, np.diag(w))
    np.testing.assert_allclose(2 * got[0, 1], np.log(2) / 1e-15, rtol=1e-9)


@mx.util.use_np_shape
def test_limits_are_built_once_and_only_when_a_gap_is_small(backend, monkeypatch):
    calls, resolve = [], limits.resolve
    monkeypatch.setattr(limits, "resolve", lambda *args: calls.append(args) or resolve(*args))
    apart, tied = with_values([3, 2, 1], (3, 3)), np.eye(3)
    executor = bind(*as_symbol(ridge, apart), req="add", start=0)
    total = 0
    for x, built in [(apart, 0), (tied, 1), (tied, 1), (apart, 1), (apart, 1), (tied, 1)]:
        executor.forward(is_train=True, x=array(x))
        executor.backward()
        total += expected(ridge, x)
        assert_close(executor.grad_dict["x"].asnumpy(), total)
        assert len(calls) == built
    assert backend == "interpreter" or not executor.interpreted_ops


@mx.util.use_np_shape
def test_a_limit_in_doubt_is_added_once(backend):
    close, tied = (with_values([2, 2 - gap, 1], (3, 3), "float32") for gap in (6e-4, 0))
    executor, total = bind(*as_symbol(coupled, tied), req="add", start=0), 0
    for x in [close, tied, close, with_values([3, 2, 1], (3, 3), "float32"), close]:
        executor.forward(is_train=True, x=array(x))
        executor.backward()
        total += expected(coupled, x)
        np.testing.assert_allclose(executor.grad_dict["x"].asnumpy(), total, atol=1e-5)


def test_a_sum_over_the_rows_of_a_jacobian_counts_each_once(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")

    x, weights = with_values([2, 2], (2, 2)), np.sin(np.arange(16.0)).reshape(2, 2, 2, 2)
    jacobian = mx.jacobian(lambda x: polar(mx.np, x))
    got = mx.grad(lambda x, weights: mx.np.sum(jacobian(x) * weights))(x, weights)
    assert_close(got, differences(lambda y: np.sum(jacobian(y) * weights), x, 1e-3))


def test_a_repeated_tape_notices_a_tie():
    apart = with_values([3, 2, 1], (3, 3))
    for x in [apart] * 3 + [np.eye(3)] * 3 + [apart]:
        assert_close(eagerly(ridge, x), expected(ridge, x))


class Doubled(mx.autograd.Function):
    def forward(self, x):
        return 2 * x

    def backward(self, dy):
        return 2 * dy


def doubled(xp, x):
    return 2 * x if xp is np else Doubled()(x)


def test_an_op_without_a_second_derivative_does_no_harm():
    def harmless(xp, x):
        return ridge(xp, doubled(xp, x)) + doubled(xp, polar(xp, x))

    def in_the_way(xp, x):
        u, s, vh = svd(xp, x)
        return rebuilt(xp, u, doubled(xp, s), vh)

    assert_close(eagerly(harmless, np.eye(2)), expected(harmless, np.eye(2)))
    close = np.diag([1, 1 + 1e-6])
    assert_close(eagerly(in_the_way, close), expected(in_the_way, close))
    assert_close(eagerly(in_the_way, np.eye(2)), expected(in_the_way, np.eye(2)))


def test_a_crowded_float32_spectrum_is_no_worse_for_the_limits(rng):
    x = with_values(rng.uniform(0, 3, 64), (64, 64))
    x = x @ x.T + np.eye(64)
    assert_close(eagerly(whitening, x.astype("float32")).astype(float), eagerly(whitening, x), 1e-3)


@pytest.mark.parametrize("shape", [(3, 5), (3, 3), (5, 3)])
@mx.util.use_np_shape
def test_a_gradient_over_symbolic_sizes_finds_the_limits_when_bound(shape, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    x = with_values([2, 2, 0], shape)
    loss, w = loss_of(ridge, x)
    inputs = [mx.sym.var(name, shape=("M", "N")).as_np_ndarray() for name in "xw"]
    executor = bind(saved_gradient(loss(mx.sym.np, *inputs)), {"x": x, "w": w}, "null")
    assert_close(executor.forward()[0].asnumpy(), expected(ridge, x))


@pytest.mark.parametrize("route", [eagerly, traced])
def test_a_matrix_with_nan_does_not_spoil_the_tie_next_to_it(route, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")

    def of_batch(xp, x):
        return ridge(xp, np.nan_to_num(x) if xp is np else x)

    x = np.stack([np.eye(2), np.full((2, 2), np.nan)])
    got = route(of_batch, x)
    assert np.isnan(got[1]).all()
    assert_close(got[0], expected(ridge, x[0]))


@pytest.mark.parametrize("route", [eagerly, bound, traced])
def test_vectors_may_be_weighted_by_another_decomposition(route):
    def borrowed(xp, x):
        u, _, vh = svd(xp, x)
        return rebuilt(xp, u, xp.log(xp.linalg.svdvals(x @ adjoint(xp, x))), vh)

    for x in (np.eye(3), np.diag([3.0, 2, 1])):
        assert_close(route(borrowed, x), expected(borrowed, x))


def test_autograd_finds_the_limits_inside_a_compiled_function():
    def compiled(xp, x):
        return ridge(np, x) if xp is np else mx.jit(lambda x: ridge(mx.np, x))(x)

    assert_close(eagerly(compiled, np.eye(3)), expected(ridge, np.eye(3)))
