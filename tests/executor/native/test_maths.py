"""The errors of the vector code, in units in the last place."""

import math

import mpmath
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import evaluate

S = mx.sym
x, y = S.var("x"), S.var("y")
CIRCULAR = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
ELEMENTARY = ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", *CIRCULAR]
ELEMENTARY += [f"arc{name}" for name in CIRCULAR]

pytestmark = [
    pytest.mark.usefixtures("native"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def compiled(f, *args):
    executor = mx.as_executor(f, *args)
    assert executor.interpreted_ops == []
    return executor.forward()[0].asnumpy()


def assert_within(ulps, got, want, floor=0):
    """Below the size `floor`, a unit is that of `floor`."""
    want = want.astype(got.dtype)
    ordinary = np.isfinite(want)
    assert_array_equal(got[~ordinary], want[~ordinary])
    size = np.maximum(abs(want), floor).astype(got.dtype)
    assert np.nanmax((abs(got - want) / np.spacing(size))[ordinary]) <= ulps
    assert np.isfinite(got[ordinary]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*ELEMENTARY, "cbrt"])
def test_vector_math_is_within_four_ulps_over_the_whole_range(name, dtype, rng):
    info = np.finfo(dtype)
    limits = np.log([float(info.max), float(info.smallest_subnormal)])
    sizes = [
        np.exp(np.sort(rng.uniform(*limits[::-1], 20_000))),
        *(rng.uniform(0, top, 10_000) for top in (1, 20, 800, 5e5)),
        *(abs(limit) + np.linspace(-1, 1, 500) for limit in limits),
        1 + np.linspace(-1e-4, 1e-4, 500),
        np.pi / 2 * np.arange(2000),
        [0, np.inf, np.nan, info.max, info.smallest_normal, info.smallest_subnormal],
    ]
    values = np.concatenate([*sizes, *map(np.negative, sizes)]).astype(dtype)
    got = evaluate(getattr(S, name)(x), x=values)
    with np.errstate(all="ignore"):
        want = getattr(np, name)(values.astype(np.longdouble)).astype(dtype)
    ordinary = np.isfinite(want) & (abs(want) < info.max)
    assert_array_equal(got[~ordinary], want[~ordinary])
    got, want = got[ordinary], want[ordinary]
    assert (abs(got - want) / np.spacing(abs(want))).max() <= 4
    assert_array_equal(np.signbit(got), np.signbit(want))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "gammaln"])
def test_an_extreme_neighbour_changes_no_bit(name, dtype, rng):
    values = rng.uniform(0.01, 80, 4000).astype(dtype)
    plain = evaluate(getattr(S, name)(x), x=values)
    values[::2] = -1e30
    assert_array_equal(evaluate(getattr(S, name)(x), x=values)[1::2], plain[1::2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_are_within_an_ulp_and_follow_c_on_special_values(dtype, rng):
    special = np.array([0, 1e-40, 0.5, 1, 2, 2.5, 3, 2**24 + 2, 1e38, np.inf, np.nan])
    top = 1.1 * np.log(float(np.finfo(dtype).max))
    pairs = [
        np.reshape(np.meshgrid(*[np.append(special, -special)] * 2), (2, -1)),
        [np.exp(rng.uniform(-9, 9, 5000)), rng.uniform(-12, 12, 5000)],
        [np.exp(logs := rng.normal(size=5000) ** 3), rng.uniform(-1, 1, 5000) * top / logs],
        [rng.normal(size=2000), rng.integers(1, 3, 2000)],
    ]
    a, b = np.concatenate(pairs, axis=1).astype(dtype)
    with np.errstate(all="ignore"):
        want = np.power(a.astype(np.longdouble), b).astype(dtype)
    got, info, known = evaluate(x**y, x=a, y=b), np.finfo(dtype), ~np.isnan(want)
    assert_allclose(got, want, rtol=info.eps, atol=info.smallest_subnormal)
    assert_array_equal(np.signbit(got[known]), np.signbit(want[known]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole_results_are_exact(dtype):
    n = np.arange(11 if dtype == np.float32 else 23)
    tens = np.array([10**k for k in n.tolist()], float).astype(dtype)
    assert_array_equal(compiled(mx.np.log10, tens), n)
    assert_array_equal(compiled(mx.np.log2, (2.0**n).astype(dtype)), n)
    assert_array_equal(compiled(mx.np.cbrt, (n**3).astype(dtype)), n)
    top = 2 ** (np.finfo(dtype).nmant + 1)
    a, b = np.array([(a, b) for a in range(200) for b in range(54) if a**b < top]).T
    assert_array_equal(
        compiled(mx.np.power, a.astype(dtype), b.astype(dtype)), (a**b).astype(dtype)
    )
    factorials = np.array(list(map(math.factorial, range(16))), dtype)
    assert_array_equal(compiled(mx.npx.gamma, np.arange(1, 17, dtype=dtype)), factorials)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "ulps"), [("arctan2", 4), ("hypot", 1), ("nextafter", 0)])
def test_functions_of_two(name, ulps, dtype, rng):
    info = np.finfo(dtype)
    special = np.array([0, info.smallest_subnormal, info.tiny, 1, info.max, np.inf, np.nan])
    scales = np.exp(rng.uniform(np.log(float(info.tiny)), np.log(float(info.max)), 20_000))
    pairs = [np.reshape(np.meshgrid(*[np.append(special, -special)] * 2), (2, -1))]
    pairs += [rng.uniform(-1, 1, (2, 20_000)) * scales, scales.reshape(2, -1)]
    a, b = np.concatenate(pairs, axis=1).astype(dtype)
    got = compiled(getattr(mx.np, name), a, b)
    want = getattr(np, name)(a.astype(np.longdouble) if ulps else a, b)
    assert_within(ulps, got, want)
    assert_array_equal(np.signbit(got[got == got]), np.signbit(want[got == got]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("erf", (0, 0)),
        ("gamma", (0, 0)),
        ("gammaln", (0, 8)),
        ("digamma", (2, 8)),
        ("ndtr", (0, 0.1)),
    ],
)
def test_special_functions(name, floors, dtype, rng):
    """Floors are for the two signs, where a function is a difference that passes through 0."""
    exact = {"gammaln": lambda x: mpmath.loggamma(x).real, "ndtr": mpmath.ncdf}
    exact, f = exact.get(name) or getattr(mpmath, name), getattr(mx.scipy.special, name)
    sizes = [np.exp(rng.uniform(-80, 5, 60)), *(rng.uniform(0, top, 60) for top in (3, 12, 180))]
    for sign, floor in zip((1, -1), floors, strict=True):
        values = sign * np.concatenate(sizes).astype(dtype)
        with mpmath.workdps(25):
            want = np.array([float(exact(value)) for value in values.tolist()])
        assert_within(8, compiled(f, values), want, floor)
    edges = np.array([0, -0.0, 1, 2, 1e30, -1, -7, -1e30, np.inf, np.nan], dtype)
    want = getattr(scipy.special, name)(edges)
    assert_allclose(compiled(f, edges), want, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", ELEMENTARY)
def test_complex_functions_are_accurate_and_keep_to_their_side_of_a_cut(name, dtype, rng):
    parts = np.array([0, 1e-9, 0.5, 1, 1.0001, 3, 30])
    grid = np.stack(np.meshgrid(*[np.append(parts, -parts)] * 2), axis=-1).view(complex).ravel()
    z = np.append(grid, rng.normal(size=1000).view(complex) * 3).astype(dtype)
    want = (scipy.special if name == "log1p" else np).__dict__[name](z.astype(complex))
    got, known = compiled(getattr(mx.np, name), z), np.isfinite(want)
    assert_allclose(got[known], want[known], rtol=8 * np.finfo(dtype).eps)
    assert not np.isfinite(got[~known]).any()


def test_complex_powers(rng):
    z, w = rng.normal(size=(2, 400)).view(complex)
    z[:3], w[:4] = 0, [0, 2, 0.5, 0]
    assert_allclose(compiled(mx.np.power, z, w), z**w, rtol=1e-14)
