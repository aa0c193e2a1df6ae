"""What graphlab asks of CuPy, judged by the CuPy that is installed."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphlab as mx
from graphlab.context import to_device, to_host
from graphlab.ir.compute import evaluate
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.lowering import Interpreted, Pointwise, Reduction, View
from graphlab.ops.index.gather import scatter_add

MODULES = {
    **dict.fromkeys(["xp", "cupy", "_cupy", "array_module"], "cupy"),
    **dict.fromkeys(["runtime", "_runtime"], "cupy_backends.cuda.api.runtime"),
    "_driver": "cupy_backends.cuda.api.driver",
    "nvrtc": "cupy_backends.cuda.libs.nvrtc",
    "cuda": "cupy.cuda",
    "cublas": "nvmath.bindings.cublas",
}
"""By the names of the variables that hold them, or of the function that gives them."""


def look_up(node):
    """What an expression stands for, if it is one of the modules or something inside one."""
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("self"), name) | ast.Call(ast.Name(name)):
            return importlib.import_module(MODULES[name]) if name in MODULES else None
        case ast.Attribute(owner, name) if (found := look_up(owner)) is not None:
            return getattr(found, name)
    return None


def signature_of(function):
    """Compiled functions often have theirs only in the first line of their docstring."""
    function = inspect.unwrap(function)
    line = (function.__doc__ or "").strip().split("\n")[0]
    if not (found := re.fullmatch(r"[\w.]+\((.*?)\)( ->.*)?", line)):
        return inspect.signature(function)
    texts = [text.split("=") for text in found[1].split(", ") if text]
    names = [f"{name.split()[-1]}{'=0' * len(default)}" for name, *default in texts]
    return inspect.signature(eval(f"lambda {', '.join(names)}: 0"))


def check_source(text):
    """Look up each use of CuPy, and bind each call. Gives the names of the functions called."""
    called = set()
    for node in ast.walk(ast.parse(text)):
        look_up(node)
        is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if is_method and (function := look_up(node.func)):
            assert not any(isinstance(argument, ast.Starred) for argument in node.args)
            signature_of(function).bind(*node.args, **{keyword.arg: 0 for keyword in node.keywords})
            called.add(node.func.attr)
    return called


def test_every_direct_call_fits_cupys_signature(gpu):
    texts = [path.read_text(encoding="utf-8") for path in Path(mx.__file__).parent.rglob("*.py")]
    checked = set().union(*(check_source(t) for t in texts if re.search("cupy|array_module", t)))
    assert checked >= {"launchKernel", "graphInstantiate", "getCUBIN", "set_workspace", "asarray"}


@pytest.mark.parametrize(
    "line", ["xp.errstate()", "xp.zeros(3, like=x)", "runtime.memcpy(a, b, 1)", "nvrtc.getCubin(p)"]
)
def test_that_check_catches_a_planted_fault(gpu, line):
    with pytest.raises((AttributeError, TypeError)):
        check_source(line)


def calls_of(op, dtypes):
    rng = np.random.default_rng(0)
    for sample in op.samples:
        attrs = op.complete(op.signature.read_attrs(sample.attrs))
        for dtype in dtypes:
            with np.errstate(all="ignore"):
                inputs = [domain.draw(rng, dtype) for domain in sample.inputs]
            try:
                yield inputs, attrs, op.infer(inputs, attrs)
            except mx.errors.DTypeError:
                continue


def offer_to_cupy(op, gpu, simulation):
    """CuPy resolves names, keywords and dtypes as ever, but its kernels are not run."""
    with simulation.changed(runs_kernels=False), mx.np_shape():
        for inputs, attrs, types in calls_of(op, ALL_TYPES):
            evaluate(op, gpu, [to_device(gpu, x) for x in inputs], attrs, types)


def ops_that_run_as(*lowerings):
    ops = map(mx.ops.get, mx.ops.list_ops())
    return [op for op in ops if isinstance(op.lowering, lowerings) and not op.effects.stateful]


def test_cupy_takes_every_formula_and_view_in_every_dtype(gpu, simulation):
    for op in ops_that_run_as(Pointwise, Reduction, View):
        try:
            offer_to_cupy(op, gpu, simulation)
        except Exception as error:
            raise AssertionError(f"CuPy refuses {op.name}") from error


@pytest.mark.parametrize(
    "formula",
    [lambda x: np.spacing(x), lambda x: np.add(x, 1, subok=True), lambda x: x + np.ones(3)],
)
def test_cupy_refuses_a_planted_formula(gpu, simulation, own_ops, formula):
    samples = [mx.ops.sample((3,))]
    op = mx.ops.elementwise("planted", dtypes=["float32"], samples=samples)(formula)
    with pytest.raises(TypeError):
        offer_to_cupy(op, gpu, simulation)


@pytest.mark.parametrize("op", ops_that_run_as(Interpreted), ids=lambda op: op.name)
def test_array_kernels_agree_with_the_cpu(gpu, op):
    with mx.np_shape():
        inputs, attrs, types = next(calls_of(op, [np.dtype(float), np.dtype(complex)]))
        with np.errstate(all="ignore"):
            want = evaluate(op, mx.cpu(), inputs, attrs, types)
        got = evaluate(op, gpu, [to_device(gpu, x) for x in inputs], attrs, types)
    for a, b in zip(got, want, strict=True):
        np.testing.assert_allclose(to_host(a), b, 1e-10, 1e-12, strict=True)


@pytest.mark.parametrize("count", [40, 0])
def test_a_scatter_on_cupy_adds_repeated_indices(gpu, rng, count):
    data, index = rng.normal(size=(count, 2)), rng.integers(-3, 3, count)
    got = scatter_add.definition(to_device(gpu, data), to_device(gpu, index), shape=(4, 2))
    np.testing.assert_allclose(to_host(got), scatter_add.definition(data, index, shape=(4, 2)))


@pytest.mark.parametrize(
    ("cupy", "message"),
    [
        ("None", "needs CuPy: pip install 'graphlab[gpu]'"),
        ("N(cuda=N(runtime=N(getDeviceCount=no_driver)))", "needs an NVIDIA GPU and its driver"),
    ],
)
def test_what_is_missing_is_named(cupy, message):
    script = f"""
import sys, graphlab as mx
from types import SimpleNamespace as N
def no_driver(): raise RuntimeError("cudaErrorInsufficientDriver")
sys.modules["cupy"] = {cupy}
assert mx.context.num_gpus() == 0
mx.nd.zeros(1, mx.gpu())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert message in done.stderr.splitlines()[-1]
