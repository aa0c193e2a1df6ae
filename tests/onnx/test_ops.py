"""onnxruntime gives graphlab's results for every op that exports."""

import numpy as np
import pytest

import graphlab as mx
from graphlab.ir.graph import Node

sym = mx.sym
BEYOND_ONNX = {
    *("gamma", "gammaln", "_npi_cumprod", "_npi_left_shift", "_npi_right_shift"),
    *("_npi_nextafter", "_npx_multivariate_normal_logpdf"),
    *("_npi_eig", "_npi_eigvals", "_npi_pinv_scalar_rcond"),
}
FAMILIES_BEYOND_ONNX = (
    "graphlab.ops.linalg",
    "graphlab.ops.random.sampling",
    "graphlab.ops.exported.samplers",
    "graphlab.ops.control",
    "graphlab.ndarray.custom",
)
OPS = [op for op in map(mx.ops.get, mx.ops.list_ops()) if not op.name.startswith("_gl_")]


def compare(session, symbol, inputs, tolerance):
    arrays = {name: mx.nd.array(x, dtype=x.dtype) for name, x in inputs.items()}
    wanted = symbol.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays).forward()
    results = session.run(None, {x.name: inputs[x.name] for x in session.get_inputs()})
    for result, expected in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result, expected.asnumpy(), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
def test_samples(op, exported, rng):
    for sample in op.samples:
        inputs = {f"x{i}": domain.draw(rng, "float32") for i, domain in enumerate(sample.inputs)}
        entries = [sym.var(name)._outputs[0] for name in inputs]
        symbol = sym.Symbol(
            Node(op, entries, op.signature.read_attrs(sample.attrs), name="op").outputs
        )
        types = {name: x.dtype for name, x in inputs.items()}
        with mx.np_shape(True):
            try:
                symbol.infer_type(**types)
            except mx.errors.DTypeError:  # an op on integers or complex numbers only
                continue
            labels = ["x1"] * op.name.endswith("Output")
            declared = {n: x for n, x in inputs.items() if n not in labels}
            try:
                session = exported(
                    symbol,
                    {},
                    {name: x.shape for name, x in declared.items()},
                    {name: x.dtype for name, x in declared.items()},
                )
            except mx.MXNetError as error:
                assert f"cannot express these ops: {op.title} 'op'" in str(error)
                module = op.definition.__module__
                assert op.name in BEYOND_ONNX or module.startswith(FAMILIES_BEYOND_ONNX)
            else:
                compare(session, symbol, inputs, 2e-5)


EDGES = [0, 1e-20, -1e-12, 1e-5, 0.5, -0.5, 1, -1, 2.5, -3.5, 30, 1e30, -1e200, np.inf, -np.inf]
UNARY = "expm1 log1p tan sinh cosh arcsin arccos arctan arcsinh arccosh arctanh cbrt round rint fix"


@pytest.mark.parametrize("name", [*UNARY.split(), "erf"])
def test_float64_keeps_its_digits(name, exported):
    x = np.array([x for x in EDGES if name != "tan" or abs(x) < 1e9])
    symbol = getattr(sym, name)(sym.var("x"))
    (result,) = exported(symbol, {}, [x.shape], "float64").run(None, {"x": x})
    expected = getattr(mx.nd, name)(mx.nd.array(x, dtype="float64")).asnumpy()
    np.testing.assert_allclose(result, expected, rtol=1e-13)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "float16", "float64"])
def test_arithmetic_in_every_dtype(dtype, exported):
    a, b = sym.var("a"), sym.var("b")
    results = [a + b, a * b, a / b, a % b, -a, a < b, sym.maximum(a, b), sym.max(a), sym.sort(a)]
    symbol = sym.Group(results)
    values = {"a": [7, -7, 7, -7, 0, 100, 5], "b": [2, 2, -2, -2, 3, 100, 0]}
    inputs = {name: np.array(x).astype(dtype) for name, x in values.items()}
    compare(exported(symbol, {}, [(7,), (7,)], dtype), symbol, inputs, 1e-3 * (dtype == "float16"))


def pool(x, kind, convention, **attrs):
    attrs = {"kernel": (3, 2), "stride": (2, 2), **attrs}
    return sym.Pooling(x, pool_type=kind, pooling_convention=convention, **attrs)


FILTERS = {"kernel": (3, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0), "no_bias": True}
IMAGE_MODELS = {
    "convolution": lambda x, w: sym.Convolution(x, w, num_filter=4, num_group=2, **FILTERS),
    "deconvolution": lambda x, w: sym.Deconvolution(
        x, w, num_filter=4, num_group=2, adj=(1, 0), **FILTERS
    ),
    "max pooling": lambda x, w: pool(x, "max", "full", pad=(1, 0)),
    "padding alone in a window": lambda x, w: pool(x, "max", "full", pad=(1, 1), stride=(3, 3)),
    "mean pooling": lambda x, w: pool(x, "avg", "full", pad=(1, 0), count_include_pad=False),
    "mean with overhang": lambda x, w: pool(x, "avg", "full", pad=(1, 0)),
    "same pooling": lambda x, w: pool(x, "sum", "same"),
    "maximum of zero padding": lambda x, w: pool(
        sym.pad(x, mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 1, 1)), "max", "valid"
    ),
    "mean": lambda x, w: sym.mean(x, axis=(0, 2)),
    "reshape": lambda x, w: sym.softmax(sym.reshape(x, shape=(-3, -1))),
    "slice": lambda x, w: sym.slice(
        x, begin=(0, 3, -2, 1), end=(None, 0, None, 7), step=(1, -2, -1, 2)
    ),
    "reflection": lambda x, w: sym.pad(x, mode="reflect", pad_width=(0, 0, 0, 0, 2, 1, 0, 3)),
    "upsampling": lambda x, w: sym.UpSampling(x, scale=2, sample_type="nearest"),
    "resizing": lambda x, w: sym.contrib.BilinearResize2D(x, height=4, width=11),
    "adaptive pooling": lambda x, w: sym.contrib.AdaptiveAvgPooling2D(x, output_size=(2, 3)),
    "top": lambda x, w: sym.topk(x, axis=2, k=2, ret_typ="both"),
    "sizes as numbers": lambda x, w: (mx.Dim("N") - x) / mx.Dim("H*W/2") + mx.Dim("(H - 9)//2"),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("model", IMAGE_MODELS)
def test_one_file_serves_all_sizes(model, dtype, exported, rng):
    symbol = IMAGE_MODELS[model](sym.var("x", shape=("N", 4, "H", "W")), sym.var("w"))
    params = {"w": rng.normal(size=(4, 2, 3, 2)).astype(dtype)}
    session = exported(symbol, params, in_types=dtype)
    for shape in [(1, 4, 6, 5), (3, 4, 7, 10)]:
        inputs = {"x": rng.normal(size=shape).astype(dtype), **params}
        compare(session, symbol, inputs, 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("x", [np.float32([1, np.nan, 3, np.inf]), np.int64([2**60 + 1, 3, 5, 7])])
def test_reductions_keep_nan_and_the_last_digit(x, exported):
    data, x = sym.var("x"), x.reshape(2, 2)
    results = [f(data, axis=axis) for f in (sym.sum, sym.max, sym.min) for axis in (1, None)]
    actual = exported(sym.Group(results), {}, [("N", 2)], x.dtype).run(None, {"x": x})
    expected = [f(x, axis=axis) for f in (np.sum, np.max, np.min) for axis in (1, None)]
    np.testing.assert_array_equal(np.hstack(actual), np.hstack(expected), strict=True)
