"""Every op's samples in the narrow dtypes against the widest, also with one axis made long."""

import copy

import numpy as np
import pytest

import graphlab as mx
from graphlab.ir.value import TensorType
from graphlab.test_utils.trial import Trial

LONG = 70_000  # past the largest float16, and the largest 16-bit integer
MAX_ELEMENTS = 6 * LONG
HALF = np.finfo("float16")

NOT_COMPARABLE = ["Custom", "_foreach", "RNN", "_gl_matrix_rank"]
"""A handle among the outputs, a state in the user's dtype, a tolerance that follows the dtype."""
ROUNDED_AT_EACH_STEP = ["_npi_isclose", "ftrl_update"]
WRAP_AS_IN_NUMPY = ["_npi_einsum", "_npi_vecdot", "_npi_matrix_power", "_np_dot", "_npi_matmul"]
WRAP_AS_IN_NUMPY += ["_npi_tensordot", "_npi_tensordot_int_axes", "_gl_polyval"]


def stretched(domains):
    """The domains as they are, and then with each of their sizes in turn made long."""
    yield domains
    for size in sorted({n for domain in domains for n in domain.shape}):
        longer = [copy.copy(domain) for domain in domains]
        for domain in longer:
            domain.shape = tuple(LONG if n == size else n for n in domain.shape)
        if all(np.prod(domain.shape, dtype=float) <= MAX_ELEMENTS for domain in longer):
            yield longer


def draw(domain, dtype, rng):
    """Terms that are alike, so that their sums grow, and so small that no single product wraps."""
    if domain.tangent is None or domain.dtype is not None:
        return domain.draw(rng, dtype)
    if dtype.kind == "f":
        x = abs(domain.draw(rng))
        return np.array(x if x.size < LONG else x.mean() + x / 32, dtype)
    return rng.integers(1, 3, domain.shape).astype(dtype)


def trials(op, dtype, wide, rng):
    """Pairs of trials on equal values, wherever the op takes both the dtype and the shapes."""
    for sample in op.samples:
        if sample.attrs.get("ord") == "nuc":
            continue  # alike terms make a matrix of nearly rank 1, which is ill-conditioned
        attrs = op.complete(op.signature.read_attrs(sample.attrs))
        for domains in stretched(sample.inputs):
            try:
                types = op.infer([TensorType(d.shape, d.dtype or dtype) for d in domains], attrs)
                if any(np.prod(shape, dtype=float) > MAX_ELEMENTS for shape, _ in types):
                    continue
                inputs = [draw(domain, dtype, rng) for domain in domains]
                narrow = Trial(op, attrs, domains, inputs, mx.cpu(), rng)
                assert narrow.outputs
            except (mx.MXNetError, ValueError):  # the latter from a domain that fixes its shape
                continue
            widened = [x.astype(wide) if x.dtype == dtype else x for x in inputs]
            yield narrow, Trial(op, attrs, domains, widened, mx.cpu(), rng)


def assert_close(actual, expected, trial):
    if actual.dtype.kind in "fc":
        fits = abs(expected) < 0.99 * HALF.max
        scale = abs(expected[fits]).max(initial=0)
        error = abs(actual[fits] - expected[fits].astype(complex)).max(initial=0)
        assert error <= 0.02 * scale + 2 * float(HALF.smallest_subnormal), str(trial)
    else:
        differs = (actual != expected) & (expected >= 0)  # unsigned differences do wrap
        assert not differs.any(), str(trial)


def reachable_ops(*excused):
    """Those that users call. They widen the operands of the private ones where they must."""
    names = [name for name in mx.ops.list_ops() if name not in excused]
    return [name for name in names if mx.ops.get(name).paths or not name.startswith("_gl_")]


@pytest.mark.parametrize("name", reachable_ops(*NOT_COMPARABLE, *ROUNDED_AT_EACH_STEP))
def test_float16_agrees_with_float64(name, rng):
    for narrow, wide in trials(mx.ops.get(name), HALF.dtype, "float64", rng):
        heads = [np.array(rng.uniform(0.2, 0.3, x.shape), x.dtype) for x in narrow.outputs]
        wide_heads = [h.astype(x.dtype) for h, x in zip(heads, wide.outputs, strict=True)]
        actual = narrow.outputs + narrow.differentiate(narrow.inputs, heads)
        expected = wide.outputs + wide.differentiate(wide.inputs, wide_heads)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, narrow)


@pytest.mark.parametrize("name", reachable_ops(*NOT_COMPARABLE, *WRAP_AS_IN_NUMPY))
def test_bytes_agree_with_int64(name, rng):
    for dtype in "uint8", "int8":
        for narrow, wide in trials(mx.ops.get(name), np.dtype(dtype), "int64", rng):
            for pair in zip(narrow.outputs, wide.outputs, strict=True):
                assert_close(*pair, narrow)
