"""Derivatives at ties beyond the limit pass, against equal functions that decompose nothing."""

import functools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphlab as mx
from graphlab.errors import LinAlgError
from graphlab.executor import parting
from tests.graphs import bind
from tests.passes.test_limits import array, with_values

xp = mx.np
EYE, PAIR = np.eye(3), with_values([2, 2, 1], (3, 3))
SYMMETRIC_PAIR = PAIR @ PAIR.T


@pytest.fixture(autouse=True)
def _quick_to_compile(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")


@pytest.fixture
def runs(monkeypatch):
    """Gets an item for each run of a probe."""
    calls, run = [], parting.Parting.run
    monkeypatch.setattr(parting.Parting, "run", lambda *args: calls.append(1) or run(*args))
    return calls


def adjoint(x):
    return xp.conj(xp.swapaxes(x, -1, -2))


class Decomposing:
    @staticmethod
    def ridge(x):
        u, s, vh = xp.linalg.svd(x)
        return (u * (s / (s * s + 1))[..., None, :]) @ vh

    @staticmethod
    def function(x, name):
        w, v = xp.linalg.eigh((x + adjoint(x)) / 2)
        return (v * getattr(xp, name)(w)[..., None, :]) @ adjoint(v)


class Direct:
    function = staticmethod(xp.linalg.sym_funm)

    @staticmethod
    def ridge(x):
        return x @ xp.linalg.inv(adjoint(x) @ x + xp.eye(x.shape[-1], dtype=x.dtype))


def pattern(x, phase=0):
    return np.cos(np.arange(np.size(x)) ** 2 + phase).reshape(x.shape).astype(x.dtype)


def weighed(y, phase=0):
    return xp.sum(xp.real(y * pattern(np.empty(y.shape, y.dtype), phase)))


def reverse(f, x, order=1):
    def along(g, phase):
        return mx.grad(lambda x: weighed(g(x), phase))

    return functools.reduce(along, range(order), f)(x)


def forward(f, x, order=1):
    def along(g, phase):
        return lambda y: mx.jvp(g, (y,), (pattern(x, phase),))[1]

    return mx.jit(functools.reduce(along, range(order), f))(x)


def recorded(f, x, order=1):
    x = array(x)
    x.attach_grad()
    with mx.autograd.record():
        y = f(x)
        for phase in range(order):
            (y,) = mx.autograd.grad(weighed(y, phase), [x], create_graph=phase + 1 < order)
    return y.asnumpy()


def recorded_call(f, x, order=1):
    return recorded(mx.jit(f), x, order)


def hessian(f, x, order=2):
    return mx.hessian(lambda x: weighed(f(x)))(x)


def check(model, x, route=reverse, order=1, tolerance=1e-8):
    got, want = (route(functools.partial(model, m), x, order) for m in (Decomposing, Direct))
    tolerance = max(tolerance, 1e-5) if want.dtype in ("float32", "complex64") else tolerance
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.nanmax(abs(want)))


def ridge(m, x):
    return m.ridge(x)


def logarithm(m, x):
    return m.function(x, "log")


def stack(m, x):
    return m.function(m.ridge(m.ridge(x)) @ adjoint(x), "exp")


def scanned(m, x, turns=2):
    last, rows = mx.scan(lambda a, _: (m.ridge(a) + a / 2, a * a), x, length=turns)
    return last + rows.sum(0)


def branched(m, x):
    return mx.cond(xp.sum(x * x) > 1, m.ridge, lambda a: a * 2, x)


def looped(m, x):
    return mx.while_loop(lambda a: xp.sum(a * a) < 15, lambda a: m.ridge(a) + a, x)


def mapped(m, x):
    return mx.vmap(lambda a: branched(m, a))(xp.stack([x, x / 4, x + pattern(PAIR)]))


@pytest.mark.parametrize(
    ("model", "route", "order"),
    [
        *((model, reverse, 1) for model in (stack, branched, mapped)),
        *((model, reverse, 2) for model in (stack, looped)),
        *((model, forward, 1) for model in (scanned, looped, mapped)),
        *((model, recorded, 2) for model in (scanned, branched)),
        *((model, recorded_call, 1) for model in (stack, looped)),
    ],
)
def test_stacks_loops_and_branches(model, route, order):
    check(model, PAIR, route, order)


@pytest.mark.parametrize(
    ("model", "x", "route"),
    [(ridge, PAIR, recorded), (logarithm, EYE, reverse), (logarithm, EYE, forward)],
)
def test_third_derivatives(model, x, route):
    check(model, x, route, 3, 1e-6)


def test_a_while_loop_in_native_code(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    check(looped, EYE)


def test_other_dtypes():
    check(ridge, with_values([2, 2, 0], (3, 4), "float32"), reverse, 2)
    check(ridge, with_values([2, 2, 0], (3, 4), "complex128"), recorded, 2)
    check(logarithm, EYE.astype("complex64"), reverse, 2)


def exponential(m, x):
    return m.function(x, "exp")


@pytest.mark.parametrize(
    ("x", "route", "order"),
    [
        (pattern(EYE) * 1e-14, reverse, 1),
        (pattern(EYE).astype("float32") * 1e-6, recorded_call, 1),
        (np.diag([1.0, 2, 3]) * 1e-18, recorded, 1),
        (SYMMETRIC_PAIR * 1e-7, recorded, 2),
        (pattern(EYE) * 1e-4, recorded, 3),
    ],
)
def test_values_that_are_tiny_on_the_scale_of_the_loss(x, route, order):
    check(exponential, x, route, order)


@pytest.mark.parametrize("gap", [1e-5, 1e-4, 3e-4, 1e-3])
def test_float32_where_neither_a_limit_nor_a_quotient_is_accurate(gap):
    x = with_values([2, 2 - gap, 1], (3, 3), "float32")
    check(exponential, x @ x.T, recorded, tolerance=1e-4)
    steep = 10 * EYE - 2.48 * SYMMETRIC_PAIR + gap * pattern(EYE)
    check(logarithm, steep.astype(x.dtype), recorded, tolerance=1e-4)


@settings(max_examples=6)
@given(
    st.lists(st.sampled_from([0, 0.5, 2]), min_size=1, max_size=3),
    st.sampled_from([0, 1e-12, 1e-8, 1e-5, 1e-3]),
)
def test_any_pattern_of_small_gaps(values, gap):
    x = with_values([0.3, *(values + gap * np.arange(len(values)))], (4, 4))
    check(ridge, x, recorded, 2, 1e-7)


def doubled(m, x):
    return m.function(xp.kron(xp.eye(2, dtype=x.dtype), x), "exp")


AWKWARD = {
    "zero input": (lambda m, x: logarithm(m, x + EYE), EYE * 0),
    "tiny input": (lambda m, x: logarithm(m, x + EYE), pattern(EYE) * 1e-9),
    "small, for a loss without a scale": (logarithm, SYMMETRIC_PAIR * 1e-9),
    "huge": (logarithm, SYMMETRIC_PAIR * 1e100),
    "small values beside a large one": (logarithm, np.diag([1, 1e-6, 1e-6])),
    "always tied": (doubled, pattern(np.eye(2))),
    "low rank": (lambda m, x: logarithm(m, x @ x.T + 1e-2 * np.eye(4)), pattern(np.eye(4, 2))),
    "a corner at the point": (lambda m, x: m.ridge(x) * xp.maximum(x, 0) + abs(x), EYE),
    "a corner at a zero input": (lambda m, x: m.ridge(xp.maximum(x, 0) + x + EYE), EYE * 0),
    "a corner nearby": (lambda m, x: xp.maximum(m.ridge(x), 0.499) ** 2, EYE * 0.9),
    "a predicate at its edge": (lambda m, x: mx.cond(xp.trace(x) >= 3, m.ridge, abs, x), EYE),
    "an equality": (lambda m, x: m.ridge(xp.where(x == 1, x, 2 * x)), EYE),
    "a constant tie": (lambda m, x: m.ridge(x) @ m.ridge(array(PAIR)), EYE),
    "a linear part": (lambda m, x: xp.stack([m.ridge(x), x]), EYE),
    "a loop that closes the gaps": (
        lambda m, x: mx.fori_loop(0, 50, lambda _, a: m.function(a, "sqrt"), x) * x + x,
        SYMMETRIC_PAIR,
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_points(case, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native" if "loop" in case else "interpreter")
    check(*AWKWARD[case], order=2, tolerance=1e-6)
    if "corner" in case:  # where the first order has a way of its own
        check(*AWKWARD[case], forward)


def test_a_derivative_that_is_zero():
    def rebuilt(x):
        u, s, vh = xp.linalg.svd(x)
        return (u * s) @ vh

    np.testing.assert_allclose(hessian(rebuilt, PAIR), 0, atol=1e-9)


def test_a_gradient_at_a_minimum():
    def loss(x):
        return xp.sum((Decomposing.function(Decomposing.ridge(x) * 2.5, "log")) ** 2)

    np.testing.assert_allclose(mx.grad(loss)(EYE * 2), 0, atol=1e-10)


def test_a_loss_that_underflows_nearby():
    def model(m, x):
        return logarithm(m, x) * xp.exp(-1e9 * xp.sum((x - SYMMETRIC_PAIR) ** 2))

    check(model, SYMMETRIC_PAIR, forward)


def test_other_failures_still_come_out():
    def slope(last):
        return mx.grad(lambda x: xp.sum(last(scanned(Decomposing, x) * -EYE)))

    with pytest.raises(LinAlgError, match="cholesky"):
        slope(xp.linalg.cholesky)(EYE)
    with mx.debug_nans(), pytest.raises(mx.errors.NonFiniteError, match="sqrt"):
        slope(xp.sqrt)(np.diag([1.0, 2, 3]))


def test_a_custom_rule_that_differentiates_a_decomposition():
    def model(m, x):
        f = mx.custom_vjp(m.ridge)
        f.defvjp(lambda x: (m.ridge(x), x), lambda x, head: mx.vjp(m.ridge, x)[1](head))
        return f(x * 2)

    check(model, EYE)
    check(model, EYE, recorded)


def test_indices_that_are_floats_do_not_move():
    def model(m, x):
        return m.ridge(mx.nd.take(x[1:].as_nd_ndarray(), x[0].as_nd_ndarray()).as_np_ndarray())

    check(model, np.vstack([[2, 0, 1], EYE]), order=2)


def test_a_threshold_on_the_values_is_not_stepped_over():
    def truncated(x):
        u, s, vh = xp.linalg.svd(x)
        return (u * xp.where(s > 1e-4, s, 0)) @ vh

    x = with_values([2, 1, 0, 0], (4, 4))
    np.testing.assert_allclose(
        reverse(lambda x: mx.cond(x[0, 0] < 9, truncated, abs, x), x),
        reverse(truncated, x),
        atol=1e-7,
    )


def test_jacobians_in_chunks_and_by_columns(monkeypatch):
    monkeypatch.setattr("graphlab.passes.units.CHUNK_BYTES", 12000)
    check(logarithm, EYE, hessian)
    check(ridge, PAIR, lambda f, x, _: mx.jacrev(f)(x))
    check(ridge, PAIR, lambda f, x, _: mx.jacfwd(f)(x))


def test_a_tie_leaves_the_rest_of_its_batch_alone():
    def projector(x):
        v = xp.linalg.eigh(x)[1][..., :2]
        return v @ adjoint(v)

    others = [np.diag([1, 2, 2.001]), SYMMETRIC_PAIR + np.diag([1, 2, 3]), EYE * np.nan]
    tied, apart = (
        reverse(projector, np.stack([np.diag([1.0, second, 3]), *others]), 2) for second in (1, 2)
    )
    np.testing.assert_allclose(tied[1:], apart[1:], rtol=1e-12, atol=1e-14)
    assert np.isfinite(tied[0]).all()


def lowest_vector(x):
    return xp.linalg.eigh(x)[1][:, 0] ** 2


def in_a_loop(f):
    return lambda x: mx.scan(lambda _, a: (None, f(a)), None, x[None])[1]


def lowest_value(x):
    return xp.linalg.eigvalsh(x)[0]


LOW_PAIR = 5 * EYE - SYMMETRIC_PAIR


@pytest.mark.parametrize(
    ("f", "x", "route", "order"),
    [
        (lowest_vector, EYE, reverse, 2),
        (lowest_vector, LOW_PAIR, forward, 1),
        (in_a_loop(lowest_vector), EYE, recorded_call, 1),
        (lowest_value, EYE, recorded, 2),
        (lowest_value, LOW_PAIR, reverse, 3),
        # These are flat at the vectors that LAPACK chooses.
        (lambda x: xp.linalg.eigh(x)[1][0, 1] ** 4 + logarithm(Decomposing, x), EYE, reverse, 1),
        (lambda x: xp.sum(abs(xp.linalg.svd(x)[0]) ** 4), EYE[:, :2] + 0j, recorded, 1),
        (lambda x: xp.sum(xp.linalg.svd(x)[0] ** 4), np.zeros((2, 1)), recorded, 1),
    ],
)
def test_no_derivative_is_an_error(f, x, route, order):
    with pytest.raises(LinAlgError, match="there is no derivative"):
        route(f, x, order)


def test_a_pole_is_not_within_the_tolerance_of_float32():
    def unequal(x):
        w, v = xp.linalg.eigh(x)
        return (v * (w * np.arange(3, dtype="float32"))) @ v.T

    with pytest.raises(LinAlgError, match="there is no derivative"):
        reverse(in_a_loop(unequal), EYE.astype("float32"))


def test_a_real_gap_in_a_loop_keeps_its_large_gradient():
    def mixing(x):
        v = xp.linalg.eigh(x)[1]
        return v[0, 0] * v[1, 0]

    gap = 2.0**-33
    got = reverse(in_a_loop(mixing), np.diag([1, 1 + gap]))
    np.testing.assert_allclose(got[0, 1], -0.5 / gap, rtol=1e-6)


def test_a_corner_in_a_loop_gets_a_subgradient():
    def f(x):
        return weighed(Decomposing.function(x, "log")) + xp.linalg.eigvalsh(x)[-1]

    share = reverse(in_a_loop(f), EYE) - reverse(lambda x: Direct.function(x, "log"), EYE)
    np.testing.assert_allclose(np.linalg.eigvalsh(share), [0, 0, 1], atol=1e-7)


def test_descent_inside_a_while_loop_from_a_tie():
    def descend(m, x):
        slope = mx.grad(lambda a: xp.sum((logarithm(m, a) - SYMMETRIC_PAIR / 9) ** 2))
        return mx.while_loop(lambda a: ~(xp.trace(a) > 3.9), lambda a: a - 0.1 * slope(a), x)

    check(descend, EYE, lambda f, x, _: mx.jit(f)(x))


def test_values_and_draws_are_those_of_the_plain_run():
    def loss(m, x):
        noise = xp.random.normal(size=(3, 3)).astype(x.dtype)
        return xp.sum(scanned(m, x) * noise), (noise, xp.linalg.svd(x)[0], xp.argmax(x))

    results, x = [], EYE.astype("float32")
    for m in (Decomposing, Direct):
        mx.random.seed(1)
        (_, aux), gradient = mx.value_and_grad(functools.partial(loss, m), has_aux=True)(x)
        results.append([gradient, *aux, xp.random.normal().item()])
    np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-5)
    np.testing.assert_equal(results[0][1:], results[1][1:])


def test_the_gradient_of_a_compiled_gradient_under_autograd():
    check(logarithm, EYE, lambda f, x, _: recorded(mx.grad(lambda x: weighed(f(x))), x))


@mx.util.use_np_shape
def test_an_executor_adds_once_and_updates_its_statistics_once():
    def run(log):
        x, rows = mx.sym.var("x", dtype="float64"), mx.sym.var("rows", dtype="float64")
        y = mx.sym.contrib.foreach(lambda a, _: (log(a), []), x, [])[0].reshape((3, 3))
        net = mx.sym.BatchNorm(mx.sym.Dropout(mx.sym.dot(rows, y) + rows), name="norm")
        executor = mx.sym.sin(net).simple_bind(mx.cpu(), "add", x=(1, 3, 3), rows=(8, 3))
        mx.random.seed(0)
        for value in (EYE, np.diag([1.0, 2, 3]), SYMMETRIC_PAIR):
            executor.forward(is_train=True, x=value[None], rows=pattern(np.eye(8, 3)))
            executor.backward()
        return [x.asnumpy() for x in (*executor.grad_arrays, *executor.aux_arrays)]

    def log(a):
        U, w = mx.sym.linalg.syevd(a)
        return mx.sym.dot(U.T * mx.sym.log(w).reshape((1, 3)), U)

    def direct(a):
        return mx.sym.np.linalg.sym_funm(a.as_np_ndarray(), "log").as_nd_ndarray()

    for got, want in zip(run(log), run(direct), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-8)


@mx.util.use_np_shape
def test_a_saved_gradient_with_the_ops_that_used_to_warn():
    U, w = mx.sym.linalg.syevd(mx.sym.var("x", shape=(2, 2), dtype="float64"))
    first = mx.sym.dot(U.T * mx.sym.log(w), U).slice((0, 1), (1, 2)).gradient("x")
    second = first.slice((0, 0), (1, 1)).gradient("x")
    saved = json.loads(second.tojson())
    nodes = saved["nodes"]
    at = next(i for i, node in enumerate(nodes) if node["op"] == "_gl_limits")
    for extra in [{"op": "_gl_first_order"}, {"op": "_gl_report", "attrs": {"problem": "higher"}}]:
        nodes.append({**extra, "name": extra["op"], "inputs": [saved["heads"][0], [at, 2, 0]]})
        saved["heads"] = [[len(nodes) - 1, 0, 0]]
    saved.pop("node_row_ptr", None)
    (got,) = bind(mx.sym.load_json(json.dumps(saved)), {"x": np.eye(2)}, "null").forward()
    np.testing.assert_allclose(got.asnumpy(), [[0, -0.25], [-0.25, 0]], atol=1e-9)


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_network_keeps_its_draws_and_its_statistics(hybridize):
    def run(m):
        mx.random.seed(0)
        layers = mx.gluon.nn.HybridSequential()
        layers.add(mx.gluon.nn.Dropout(0.3), mx.gluon.nn.BatchNorm())
        layers.initialize()
        layers.hybridize(hybridize)

        def net(x):
            rows = array(pattern(np.eye(8, 3, dtype="float32"))) @ m.ridge(x)
            return xp.sin(layers(rows.as_nd_ndarray()).as_np_ndarray())

        return recorded(net, PAIR.astype("float32"), 2), layers[1].running_mean.data().asnumpy()

    for got, want in zip(run(Decomposing), run(Direct), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-4 * abs(want).max())


def test_a_custom_op_runs_again():
    def model(m, x):
        cubed = mx.nd.Custom(m.ridge(x).as_nd_ndarray(), op_type="_gl_cube")
        return m.ridge(cubed.as_np_ndarray())

    check(model, PAIR, recorded)
    check(model, PAIR.astype("float32"), tolerance=1e-3)


def test_an_input_that_was_overwritten():
    def model(m, x):
        total = array(EYE)
        total += x
        return m.ridge(m.ridge(total))

    check(model, EYE, recorded)


def test_a_crowded_float32_spectrum_takes_one_run(runs, rng):
    x = rng.normal(size=(24, 48))
    check(logarithm, (x @ x.T / 48).astype("float32"), order=2)
    assert len(runs) == 1


def test_the_runs_do_not_grow_with_the_turns(runs, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    check(lambda m, x: scanned(m, x, 30), EYE)
    assert len(runs) < 40
