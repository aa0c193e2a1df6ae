"""The decorators that declare ops. `make_op` lists the options that they share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.dtypes import INEXACT, DType, SameType, as_dtype
from graphlab.ir.lowering import Expansion, Interpreted, LibraryCall, Lowering, Pointwise
from graphlab.ir.op import Checks, Derivative, Effects, Naming, Op, Shapes, Work, input_position
from graphlab.ir.registry import register
from graphlab.ir.samples import Sample
from graphlab.ir.shape_rules import Pattern, RankRule, broadcast_shape, same_rank, same_shape
from graphlab.ir.signature import Names, Rule, Signature, taking_attrs
from graphlab.ir.solver import Checker
from graphlab.ir.trace import shapes_from_body
from graphlab.ir.value import Attrs, TensorType, Value

Decorator: TypeAlias = Callable[[Rule], Op]

_NAMESPACES = {
    "_linalg_": "linalg",
    "_np_": "np",
    "_npi_": "np",
    "_npx_": "npx",
    "_contrib_": "contrib",
}


def make_op(
    name: str,
    definition: Rule,
    lowering: Lowering,
    kind: type[Op] = Op,
    /,
    *,
    shape: str | Rule | None = None,
    ranks: RankRule | None = None,
    default_ranks: RankRule | None = None,
    dtypes: Sequence[DType] | Rule = INEXACT,
    inplace: Mapping[str, int] | None = None,
    flops: str | Rule | None = None,
    samples: Sequence[Sample] = (),
    inputs: Names | None = None,
    outputs: Names = ("output",),
    auxiliary: Sequence[str] = (),
    initializers: Mapping[str, str] | None = None,
    aliases: Sequence[str] = (),
    paths: Sequence[str] | None = None,
    ignored: Sequence[str] = (),
    constant: bool = False,
    gradient_of: Rule | None = None,
    tolerance: float = 0.0,
    once_differentiable: bool = False,
    doc: str | None = None,
) -> Op:
    """An op that is not registered. Its `name` may go on, as in `"Pooling|Pooling_v1|npx.pooling"`,
    with aliases and, where there is a dot, with paths besides those that the others imply.

    Options:
        shape: a pattern such as `"(..., n, n) -> (...)"`, or a rule as for `Op.shape`.
        ranks: a rank rule (see `shape_rules`), with which ranks are also inferred backwards.
        default_ranks: a rank rule that applies only once nothing else can be inferred. It may
            also take `_shapes`, which holds those of the inputs, None where unknown.
        dtypes: the types allowed when all operands share one, or a rule as for `Op.dtype`.
        inplace: for each input that an output may overwrite, that output's position.
        flops: a primitive's floating-point operations, if not one for each element of its results:
            a formula for each m x n matrix of the first input, with k = min(m, n), such as
            `"n**3/3"`; or `rule(out, *inputs)` on `Value`s.
        samples: inputs for the generic test.
        inputs, outputs: their names, or a function of the parameters that gives them.
        auxiliary: the inputs that are auxiliary states rather than arguments.
        initializers: for inputs that get a variable if left out, the `__init__` attribute of it.
        aliases: other names under which the op loads and is called.
        paths: its functions below `mx.sym` and `mx.nd`, if not those that its names imply.
        ignored: parameters that MXNet accepts and that do not affect the result.
        constant: whether the gradient is zero everywhere.
        gradient_of: if the gradient is a convention, the function of which it is the gradient
            under a head gradient of ones. It takes the inputs as `Value`s, and the parameters.
        tolerance: the relative error that `check_op` allows, where that is more than usual.
        once_differentiable: whether the gradient calls an op that has none.
    """
    name, *others = name.split("|")
    paths = _implied_paths(name, *aliases, *others) if paths is None else tuple(paths)
    aliases = [*aliases, *(other for other in others if "." not in other)]
    doc = inspect.cleandoc(doc or definition.__doc__ or f"The op {name}.")
    signature = Signature(
        definition,
        skipped=2 if isinstance(lowering, LibraryCall) else 0,
        inputs=inputs,
        outputs=outputs,
        auxiliary=auxiliary,
        initializers=initializers,
        ignored=ignored,
    )
    pairs = [(input_position(name, signature, x), out) for x, out in (inplace or {}).items()]
    op = kind(
        Naming(name, tuple(aliases), paths, doc),
        signature,
        lowering,
        _shapes(signature, shape, ranks, default_ranks),
        taking_attrs(dtypes) if callable(dtypes) else _same_type(tuple(dtypes)),
        Derivative(constant, gradient_of and taking_attrs(gradient_of), once_differentiable),
        Work(taking_attrs(flops) if callable(flops) else flops, pairs),
        Effects(),
        Checks(tuple(samples), tolerance),
    )
    if shape is None and op.body:
        op.shapes = op.shapes._replace(rule=functools.partial(shapes_from_body, op))
    return op


_OPTIONS = tuple(make_op.__kwdefaults__ or ())


class _Transient(Op):
    def infer(self, inputs: Sequence[Value | Buffer], attrs: Attrs) -> tuple[TensorType, ...]:
        shapes = self.FInferShape(Checker(), (), attrs)
        return tuple(map(TensorType, shapes, self.FInferType((), attrs)))


def transient(name: str, definition: Rule, lowering: Lowering, types: Rule) -> Op:
    """An op that is not registered, and whose parameters hold much that no cache may keep alive.

    `types(**attrs)` gives the shapes and dtypes of its outputs.
    """
    types = taking_attrs(types)
    return make_op(
        name,
        definition,
        lowering,
        _Transient,
        shape=lambda *_, **attrs: [shape for shape, _ in types(**attrs)],
        dtypes=lambda *_, **attrs: [dtype for _, dtype in types(**attrs)],
        outputs=lambda **attrs: [f"output{i}" for i in range(len(types(**attrs)))],
        paths=(),
    )


def _shapes(
    signature: Signature,
    shape: str | Rule | None,
    ranks: RankRule | None,
    default_ranks: RankRule | None,
) -> Shapes:
    text = shape if isinstance(shape, str) else None
    if isinstance(shape, str):
        shape = Pattern(shape, signature.inputs)
        ranks = ranks or shape.ranks
    elif shape is same_shape:
        ranks = ranks or same_rank
    rules: list[Any] = [x and taking_attrs(x) for x in (shape, ranks, default_ranks)]
    return Shapes(rules[0], text, *rules[1:])


@functools.cache
def _same_type(allowed: tuple[Any, ...]) -> SameType:
    return SameType(tuple(map(as_dtype, allowed)))


def _implied_paths(*names: str) -> tuple[str, ...]:
    """MXNet's naming: `_linalg_gemm` is `linalg.gemm` and `linalg_gemm`, `_np_dot` is `np.dot`."""
    paths = []
    for name in names:
        prefix = next((prefix for prefix in _NAMESPACES if name.startswith(prefix)), None)
        if prefix:
            paths.append(f"{_NAMESPACES[prefix]}.{name.removeprefix(prefix)}")
        if prefix == "_linalg_" or not name.startswith("_"):
            paths.append(name.lstrip("_"))
    return tuple(dict.fromkeys(paths))


def _decorator(
    name: str,
    options: dict[str, Any],
    lowering: Callable[[Rule], Lowering],
    implied: Callable[[Rule], dict[str, Any]] = lambda _: {},
) -> Decorator:
    if not isinstance(name, str):
        raise ArgumentTypeError('an op needs a name, as in @mx.ops.primitive("name", ...)')
    if not (own := name.partition("|")[0]).isidentifier() or own == "null":
        raise ArgumentError(f"{name!r} cannot be the name of an op")
    if unknown := [key for key in options if key not in _OPTIONS]:
        choices = ", ".join(_OPTIONS)
        raise ArgumentTypeError(f"{name}: there is no option {unknown[0]!r}, only {choices}")

    def declare(definition: Rule) -> Op:
        if not inspect.isfunction(definition):
            raise ArgumentTypeError(f"{name}: the definition must be a `def` or a lambda")
        op = make_op(name, definition, lowering(definition), **(implied(definition) | options))
        if not op.is_builtin:  # the built-in ops are tested, and this would slow the import
            _check_signature(op)
        return register(op)

    return declare


def _check_signature(op: Op) -> None:
    if op.definition.__defaults__:
        raise ArgumentError(
            f"{op.name}: an input cannot have a default; a parameter comes after `*`, "
            "as in `def f(data, *, scale: float = 1.0)`"
        )
    try:
        names = (*op.params, *op.signature.inputs)
    except ArgumentError as error:
        raise error._within(op.title) from None
    if taken := {"name", "attr", "out", "ctx"}.intersection(names):
        raise ArgumentError(f"{op.name}: {min(taken)!r} is a keyword of every op's function")


def composite(name: str, **options: Any) -> Decorator:
    """Declare an op by the ops that it calls on `Value`s.

    Kernels come from those ops, and so do the shape rule and the gradient unless it declares
    its own. It keeps its name in JSON and in errors.
    """
    return _decorator(name, options, Expansion)


def elementwise(name: str, **options: Any) -> Decorator:
    """Declare an op by a formula in NumPy's ufuncs and `numpy.where`, over broadcast inputs.

    The formula is the kernel on both devices, and the body of a fused loop. A gradient rule may
    return the broadcast shape: it is summed back to its input's.
    """

    def implied(formula: Rule) -> dict[str, Any]:
        code = formula.__code__
        inputs = options.get("inputs") or code.co_varnames[: code.co_argcount]
        return {
            "shape": broadcast_shape,
            "ranks": same_rank if len(inputs) == 1 else None,
            "inplace": dict.fromkeys(inputs, 0),
        }

    return _decorator(name, options, Pointwise, implied)


def library_call(
    name: str, *, accumulates: bool = False, batched: bool = False, **options: Any
) -> Decorator:
    """Declare an op by a kernel `f(lib, out, *inputs)` that fills `out` through a `Library`.

    The kernel may take views of its arrays, but touches elements only through `lib`. So the same
    function computes on either device, sizes the workspace and is recorded as native calls.
    """
    return _decorator(name, options, lambda kernel: LibraryCall(kernel, accumulates, batched))


def primitive(name: str, **options: Any) -> Decorator:
    """Declare an op by a function from NumPy (or CuPy) arrays to an array or a tuple of them.

    A compiled graph calls it through Python, unless the op declares a `lowering` or a view.
    """
    lowering = options.pop("lowering", Interpreted())
    return _decorator(name, options, lambda _: lowering)
