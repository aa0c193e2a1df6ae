"""MXNet's checks of a whole symbol.

A `location` gives the arguments, as a list in the order of `list_arguments` or as a dict. NumPy
arrays become `dtype`, or keep their own if that is "asnumpy"; NDArrays are used as they are.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentError
from graphlab.ir.dtypes import FLOAT64, as_dtype, is_inexact, real_dtype
from graphlab.ir.samples import Array
from graphlab.ndarray.create import array
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.arguments import by_name, check_known
from graphlab.symbol.executor import Arrays, Executor
from graphlab.symbol.symbol import Symbol
from graphlab.test_utils.comparison import Tolerance, as_numpy, assert_almost_equal, for_dtypes
from graphlab.test_utils.data import normal
from graphlab.test_utils.settings import default_atols, default_numeric_eps, default_rtols


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Assert that the outputs are as `expected`, a list or a dict, and return them."""
    executor = _bind(sym, location, aux_states, ctx, dtype, {})
    outputs = dict(zip(sym.list_outputs(), executor.forward(is_train=False), strict=True))
    if isinstance(expected, np.ndarray | NDArray):
        expected = [expected] if expected.ndim <= executor.outputs[0].ndim else list(expected)
    if isinstance(expected, Mapping):
        check_known("expected", expected, list(outputs))
        pairs = [(name, expected[name], outputs[name]) for name in expected]
    elif isinstance(expected, list | tuple) and expected:
        pairs = list(zip(sym.list_outputs(), expected, executor.outputs, strict=False))
    else:
        raise ArgumentError("expected must be a list with an array for each output, or a dict")
    for name, wanted, actual in pairs:
        assert_almost_equal(wanted, actual, rtol, atol, ("expected", name), equal_nan)
    return executor.outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> Arrays:
    """Assert that the gradients are as `expected`, each under its `grad_req`, and return them."""
    _require_dense(grad_stypes)
    names = sym.list_arguments()
    expected = _named("expected", names, expected)
    reqs = dict.fromkeys(names, grad_req) if isinstance(grad_req, str) else grad_req
    reqs = dict.fromkeys(expected, "null") | _named("grad_req", names, reqs)
    reqs = {name: reqs[name] for name in expected}
    executor = _bind(sym, location, aux_states, ctx, dtype, reqs)
    return _check_backward(executor, out_grads, reqs, expected, "expected", rtol, atol, equal_nan)


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: Tolerance = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Any = None,
    dtype: Any = np.float32,
) -> None:
    """Assert that the gradients under random head gradients match central differences.

    `grad_nodes` names the arguments to check, in a list or in a dict that gives their `grad_req`.
    """
    _require_dense(grad_stype_dict)
    names = sym.list_arguments() if grad_nodes is None else grad_nodes
    check_known("grad_nodes", names, sym.list_arguments())
    reqs = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, "write")
    executor = _bind(sym, location, aux_states, ctx, dtype, reqs)
    heads = [np.asarray(np.random.uniform(0.1, 1.1, y.shape), y.dtype) for y in executor.outputs]
    point = {name: executor.arg_dict[name].asnumpy() for name in reqs}
    dtypes = [x.dtype for x in (*point.values(), *heads) if is_inexact(x.dtype)]
    step = for_dtypes(numeric_eps, default_numeric_eps(), FLOAT64, *dtypes)
    states = {name: state.asnumpy() for name, state in executor.aux_dict.items()}
    numeric = _differences(executor, point, states, step, use_forward_train, heads)
    _check_backward(executor, heads, reqs, numeric, "finite differences", rtol, atol, False)


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, Array]:
    """The gradients of the sum of the first output, by central differences `eps` wide."""
    check_known("numeric_grad", location, list(executor.arg_dict))
    point = {name: as_numpy(value) for name, value in location.items()}
    found = _differences(executor, point, aux_states or {}, eps, use_forward_train, [np.ones(())])
    return {name: g if g.dtype.kind == "c" else g.astype(dtype) for name, g in found.items()}


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Assert that several bindings give the same outputs and gradients on random arguments.

    Each item of `ctx_list` holds keywords for `simple_bind`. The reference, which is returned, is
    `ground_truth` or else the first of the most precise bindings. Head gradients are the outputs.
    Without `raise_on_err`, a difference is a warning.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else list(sym)
    interfaces = {(*s.list_arguments(), None, *s.list_outputs()) for s in symbols}
    if len(ctx_list) < 2 or len(symbols) != len(ctx_list) or len(interfaces) > 1:
        raise ArgumentError(
            "check_consistency needs two bindings or more, and one symbol or else one for each "
            "binding, all with the same arguments and outputs"
        )
    bindings = zip(symbols, ctx_list, strict=True)
    executors = [symbol.simple_bind(grad_req=grad_req, **options) for symbol, options in bindings]
    values = dict(arg_params or {})
    for name, x in sorted(executors[0].arg_dict.items()):
        if name not in values:
            draw = (
                np.random.uniform(-0.92, 0.92, x.shape) if use_uniform else normal(x.shape, FLOAT64)
            )
            values[name] = np.asarray(scale * draw, rand_type)
    for executor in executors:
        for name, x in (executor.arg_dict | executor.aux_dict).items():
            x[...] = {**values, **(aux_params or {})}.get(name, 0)
    dtypes = [np.dtype(executor.outputs[0].dtype) for executor in executors]
    best = max(range(len(dtypes)), key=lambda i: real_dtype(dtypes[i]).itemsize)

    def results(executor: Executor, with_gradients: bool) -> Mapping[str, Any]:
        return executor.output_dict | (executor.grad_dict if with_gradients else {})

    def compare(with_gradients: bool) -> Mapping[str, Any]:
        truth = ground_truth or results(executors[best], with_gradients)
        for i, executor in enumerate(executors):
            for name, actual in results(executor, with_gradients).items():
                if actual is None or truth.get(name) is None or actual is truth[name]:
                    continue
                involved = dtypes[i], np.dtype(actual.dtype), as_numpy(truth[name]).dtype
                relative = for_dtypes(rtol, default_rtols(), *involved)
                absolute = for_dtypes(atol, default_atols(), *involved)
                names = f"{name} of binding {i}", "the reference"
                try:
                    assert_almost_equal(actual, truth[name], relative, absolute, names, equal_nan)
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    warnings.warn(str(error), stacklevel=3)
        return truth

    for executor in executors:
        executor.forward(is_train=False)
    truth = compare(with_gradients=False)
    if grad_req == "null":
        return truth
    # Rounded to the coarsest dtype, the heads are the same numbers for every binding.
    outputs = zip(*[executor.forward(is_train=True) for executor in executors], strict=True)
    heads = [
        functools.reduce(lambda head, y: head.astype(y.dtype), each, each[0].asnumpy())
        for each in outputs
    ]
    for executor in executors:
        executor.backward(heads)
    return compare(with_gradients=True)


def _require_dense(stypes: Mapping[str, str | None] | None) -> None:
    if sparse := set((stypes or {}).values()) - {None, "default"}:
        raise ArgumentError(f"arrays are dense, so a gradient cannot be {sparse.pop()!r}")


def _named(label: str, names: Sequence[str], values: Any) -> dict[str, Any]:
    """Like `by_name`, but a list may have any length, and a dict may hold nothing else."""
    if isinstance(values, Mapping):
        check_known(label, values, names)
    elif isinstance(values, list | tuple):
        values = dict(zip(names, values, strict=False))
    return by_name(label, names, values)


def _bind(
    sym: Symbol, location: Any, aux: Any, ctx: Context | None, dtype: Any, reqs: Mapping[str, str]
) -> Executor:
    """An executor whose gradient arrays start out random, to show what `grad_req` does."""
    device = common_context([], ctx)

    def converted(label: str, names: Sequence[str], values: Any) -> Arrays:
        arrays = _named(label, names, {} if values is None else values)
        for name, x in arrays.items():
            if not isinstance(x, NDArray):
                keep = isinstance(dtype, str) and dtype == "asnumpy"
                arrays[name] = array(x, device, as_dtype(np.asarray(x).dtype if keep else dtype))
        return arrays

    args = converted("location", sym.list_arguments(), location)
    grads = {
        name: array(normal(x.shape, np.dtype(x.dtype)) / 100, device, x.dtype)
        for name, x in args.items()
        if name in reqs
    }
    states = converted("aux_states", sym.list_auxiliary_states(), aux)
    return sym.bind(device, args, grads, dict(reqs), states)


def _check_backward(
    executor: Executor,
    heads: Any,
    reqs: Mapping[str, str],
    expected: Mapping[str, Any],
    source: str,
    rtol: Tolerance,
    atol: Tolerance,
    equal_nan: bool,
) -> Arrays:
    grads = {name: grad for name, grad in executor.grad_dict.items() if grad is not None}
    starts = {name: grad.asnumpy() for name, grad in grads.items()}
    executor.forward(is_train=True)
    executor.backward(heads)
    for name, req in reqs.items():
        wanted = starts[name] if req == "null" else expected[name]
        actual = grads[name].asnumpy() - starts[name] if req == "add" else grads[name]
        names = "its old value" if req == "null" else source, f"the gradient of {name}"
        assert_almost_equal(wanted, actual, rtol, atol, names, equal_nan)
    return grads


def _differences(
    executor: Executor,
    point: Mapping[str, Array],
    states: Mapping[str, Any],
    width: float,
    is_train: bool,
    heads: Sequence[Array],
) -> dict[str, Array]:
    """The gradient of the sum of `heads` times the outputs. It leaves the executor at `point`."""

    def reset(arguments: Mapping[str, Array]) -> None:
        for name, value in {**arguments, **states}.items():
            (executor.arg_dict | executor.aux_dict)[name][...] = value

    def outputs_at(name: str, x: Array) -> list[Array]:
        reset({name: x})
        return [y.asnumpy().astype(complex) for y in executor.forward(is_train=is_train)]

    reset(point)
    gradients = {}
    for name, given in point.items():
        x = executor.arg_dict[name].asnumpy()
        gradient = gradients[name] = np.zeros_like(x)
        varies = is_inexact(given.dtype) and is_inexact(x.dtype)
        units: list[complex] = [1, 1j] if x.dtype.kind == "c" else [1]
        for index in np.ndindex(x.shape) if varies else ():
            for unit in units:
                above, below = x.copy(), x.copy()
                above[index] += unit * width / 2
                below[index] -= unit * width / 2
                if not (taken := abs(complex(above[index]) - complex(below[index]))):
                    raise ArgumentError(
                        f"a step of {width} is lost in rounding {x.dtype} {x[index]}"
                    )
                terms = zip(heads, outputs_at(name, above), outputs_at(name, below), strict=False)
                change = sum((head * (a - b)).real.sum() for head, a, b in terms)
                gradient[index] += unit * change / taken
        reset({name: x})
    return gradients
