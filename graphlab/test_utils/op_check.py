"""The one test that every op must pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from graphlab.context import Context, array_module
from graphlab.errors import DTypeError, LinAlgError, MXNetError, ShapeError
from graphlab.ir import registry
from graphlab.ir.dtypes import ALL_TYPES, BLAS_TYPES, FLOAT32, FLOAT64, DType, as_dtype
from graphlab.ir.graph import typed_variable
from graphlab.ir.op import Op
from graphlab.ir.samples import Sample
from graphlab.ir.shape_mode import np_shape
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType
from graphlab.ndarray.dispatch import common_context
from graphlab.test_utils import derivative_checks, graph_checks, kernel_checks, transform_checks
from graphlab.test_utils.trial import BrokenPromise, Trial, require

_DOUBLE = (FLOAT64, as_dtype("complex128"))
_WIDEST_FIRST = tuple(dict.fromkeys((*_DOUBLE, *BLAS_TYPES, *ALL_TYPES)))


def check_op(
    name: str | Op,
    ctx: Context | None = None,
    *,
    samples: Sequence[Sample] | None = None,
    seed: int = 0,
    exhaustive: bool = False,
) -> None:
    """Test everything that an op's declaration promises, on its own samples or on those given.

    That is: inferred shapes, symbolic ones too; every dtype that it takes; every req; in-place
    claims and the workspace; non-contiguous and empty inputs and head gradients; first and second
    derivatives; batching and forward mode; and that back ends and devices agree. A failure is an
    `AssertionError` that names the promise and shows the input.

    Compiling is what takes time. So unless `exhaustive`, the native back end runs each sample in
    its widest dtype, and only the first also in float32 and complex128.
    """
    op, ctx = name if isinstance(name, Op) else registry.get(name), common_context([], ctx)
    array_module(ctx)  # a missing device is no fault of the op
    samples = op.samples if samples is None else samples
    if not samples:
        raise BrokenPromise(f"{op.name} has no samples: declare `samples=[sample((3, 4))]`")
    rng = np.random.default_rng(seed)
    for position, sample in enumerate(samples):
        with np_shape(any(0 in domain.shape or not domain.shape for domain in sample.inputs)):
            compiled = () if position else (FLOAT32, *_DOUBLE)
            _check_sample(_trials(op, sample, ctx, rng), ALL_TYPES if exhaustive else compiled)


def _check_sample(trials: dict[DType, Trial], also_compiled: Sequence[DType]) -> None:
    main = next(iter(trials.values()))
    for dtype, trial in trials.items():
        kernel_checks.check_types(trial)
        kernel_checks.check_write(trial)
        kernel_checks.check_eager(trial)
        if trial is main or dtype in BLAS_TYPES:
            kernel_checks.check_reqs(trial)
            kernel_checks.check_inplace(trial)
        if trial is main or dtype in _DOUBLE:
            derivative_checks.check_gradient(trial)
            kernel_checks.check_layouts(trial)
            kernel_checks.check_devices(trial)
        elif dtype.kind in "fc" and np.promote_types(dtype, "float64") in trials:
            kernel_checks.check_precision(trial)
    graph_checks.check_symbolic_shapes(main)
    transform_checks.check_batching(main)
    transform_checks.check_forward_mode(main)

    graph_checks.check_executor(main, "interpreter", "add")
    graph_checks.check_executor(main, "native", "write")
    if main.varied and (also_compiled or len(main.varied) > 1):
        graph_checks.check_executor(main, "interpreter", "null")
    for dtype, trial in trials.items():
        if trial is main or dtype in _DOUBLE:
            derivative_checks.check_higher_orders(trial)
        if trial is not main and dtype in also_compiled:
            graph_checks.check_executor(trial, "native", "add")
    with np_shape():
        for position, trial in enumerate(_emptied(main)):
            kernel_checks.check_types(trial)
            kernel_checks.check_write(trial)
            kernel_checks.check_eager(trial)
            derivative_checks.check_gradient(trial)
            backend = "native" if also_compiled and position == 0 else "interpreter"
            graph_checks.check_executor(trial, backend, "write")


def _trials(op: Op, sample: Sample, ctx: Context, rng: np.random.Generator) -> dict[DType, Trial]:
    """The sample in each dtype that the op takes, the widest first."""
    trials: dict[tuple[DType, ...], tuple[DType, Trial]] = {}
    blank = Trial(op, sample.attrs, (), (), ctx, rng)
    try:
        blank = replace(blank, attrs=op.complete(op.signature.read_attrs(sample.attrs)))
        count = len(op.signature.input_names(blank.attrs, len(sample.inputs)))
        require(count == len(sample.inputs), f"it takes {count} inputs, not {len(sample.inputs)}")
        # A CustomOp cannot say which dtypes it takes.
        for dtype in (FLOAT64, FLOAT32) if op.effects.stateful else _WIDEST_FIRST:
            key = tuple(dtype if domain.dtype is None else domain.dtype for domain in sample.inputs)
            if key not in trials and _takes(blank, sample, key, dtype in (FLOAT32, FLOAT64)):
                with np.errstate(all="ignore"):
                    inputs = [domain.draw(rng, dtype) for domain in sample.inputs]
                trials[key] = dtype, replace(blank, domains=sample.inputs, inputs=inputs)
        require(trials, "its dtype rule refuses every dtype")
    except Exception as error:
        shapes = [domain.shape for domain in sample.inputs]
        raise BrokenPromise(
            f"{op.name} breaks the promise that it takes its samples:\n  {error}\n"
            f"  with the shapes {shapes} and the parameters {sample.attrs}"
        ) from error
    return dict(trials.values())


def _takes(trial: Trial, sample: Sample, dtypes: Sequence[DType], common: bool) -> bool:
    """A composite may leave it to the ops that it calls to refuse a dtype that is not `common`."""
    try:
        trial.op.FInferType(dtypes, trial.attrs)
        if trial.op.body and not common:
            _trace(
                trial, [TensorType(x.shape, t) for x, t in zip(sample.inputs, dtypes, strict=True)]
            )
    except DTypeError:
        return False
    return True


def _trace(trial: Trial, types: Sequence[TensorType]) -> None:
    """Run the rules of the op and of all that it calls, but no kernel."""
    values = [typed_variable("", type_) for type_ in types]
    trial.op.infer(values, trial.attrs)
    with Tracer(differentiable=False):
        trial.op.all(*values, **trial.attrs)


def _emptied(trial: Trial) -> Iterator[Trial]:
    """The trial with each of its sizes in turn set to 0, unless the op clearly refuses that."""
    for size in sorted({size for x in trial.inputs for size in x.shape} - {0}):
        inputs = [
            x[(*(slice(0 if n == size else None) for n in x.shape), ...)].copy()
            for x in trial.inputs
        ]
        empty = replace(trial, inputs=inputs)
        with empty.promise("it computes on empty inputs, or refuses them with an MXNetError"):
            accepted = _accepts(empty)
        if accepted:
            yield empty


def _accepts(trial: Trial) -> bool:
    try:
        _trace(trial, [TensorType(x.shape, x.dtype) for x in trial.inputs])
    except MXNetError:
        return False
    try:
        trial.compute(trial.inputs)
    except MXNetError as error:
        return isinstance(error, ShapeError)  # the kernel contradicts the rule, as a check will say
    try:
        trial.differentiate(trial.placed(trial.inputs), trial.placed(trial.heads))
    except Exception as error:
        # Of an empty matrix, any basis is a full set of singular vectors: there is no derivative.
        return not isinstance(error, LinAlgError)
    return True
