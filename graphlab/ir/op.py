"""One op's whole contract, as a record. `declare` fills it in from a function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, TypeVar, cast

import graphlab.blas as blas
from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ArgumentTypeError, GradientError, ShapeError
from graphlab.ir.compute import call_kernel, compute
from graphlab.ir.dims import Dim, Shape
from graphlab.ir.dtypes import DType, as_dtype
from graphlab.ir.lowering import Expansion, LibraryCall, Lowering, Pointwise, View
from graphlab.ir.params import Param
from graphlab.ir.reverse import gradient_from_body
from graphlab.ir.samples import Sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import MAX_RANK, RankRule, require_addressable
from graphlab.ir.signature import Rule, Signature, keywords, taking_attrs
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import TYPE_OF, Attrs, TensorType, Value, attrs_key, current_mode

_R = TypeVar("_R", bound=Rule)

_MAX_CACHED_SIGNATURES = 1024


class Naming(NamedTuple):
    """`name` and `aliases` are in files, and `paths` are below `mx.sym` and `mx.nd`."""

    name: str
    aliases: tuple[str, ...]
    paths: tuple[str, ...]
    doc: str


class Shapes(NamedTuple):
    """The shape rule, its text if it is a pattern, and the rules that infer ranks backwards."""

    rule: Rule | None
    pattern: str | None
    ranks: RankRule | None
    default_ranks: RankRule | None


class Work(NamedTuple):
    """What the op costs, and the pairs (input, output) that may be the same buffer."""

    flops: str | Rule | None
    inplace: list[tuple[int, int]]


@dataclass(eq=False, repr=False)
class Derivative:
    """The gradient's rules: one for each input by its position, or one for all."""

    is_zero: bool
    convention: Rule | None
    """If it is one, the function of which it is the gradient under a head gradient of ones."""
    is_first_order_only: bool
    rules: dict[int, Rule] = field(default_factory=dict)
    joint_rule: Rule | None = None


@dataclass(eq=False, repr=False)
class Effects:
    """How the op falls short of being a pure function of its inputs."""

    variant: Callable[[bool, Attrs], tuple[Op, Attrs] | None] | None = None
    """For an op that depends on the mode: `f(is_train, attrs)` gives the call to make instead.

    That op may take a random `key` as its first input, and gives the new values of the
    auxiliary states after its outputs.
    """
    stateful: bool = False
    """Whether its last output is a handle to state: then no calls are merged or folded."""


class Checks(NamedTuple):
    """What `check_op` runs, and the relative error that it allows if that is more than usual."""

    samples: tuple[Sample, ...]
    tolerance: float


@dataclass(eq=False, repr=False)
class Op:
    """An operator. The decorators in `graphlab.ops` make one from a function, its definition.

    Rules that are attached later take whichever of the definition's keywords they need.
    """

    naming: Naming
    signature: Signature
    lowering: Lowering
    shapes: Shapes
    type_rule: Rule
    derivative: Derivative
    work: Work
    effects: Effects
    checks: Checks

    def __post_init__(self) -> None:
        self.name, self.aliases, self.paths, self.__doc__ = self.naming
        self.title = self.paths[0] if self.paths else self.name
        self.definition, self.samples = self.signature.definition, self.checks.samples
        self.body = self.lowering.body if isinstance(self.lowering, Expansion) else None
        self.is_builtin = str(self.definition.__module__).startswith("graphlab.")
        self.FInplaceOption = self.work.inplace
        self.FCompute = {d: functools.partial(compute, self, d) for d in ("cpu", "gpu")}
        """Per device type, `f(inputs, outputs, reqs, attrs, workspace)`."""
        self._types: dict[Any, tuple[TensorType, ...]] = {}

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    # Declaring the rest of the contract

    def shape(self, rule: _R) -> _R:
        """Declare FInferShape: `rule(solver, *input_shapes)` gives a shape, or a list of them."""
        self.shapes = self.shapes._replace(rule=self._attach(rule))
        return rule

    def dtype(self, rule: _R) -> _R:
        """Declare FInferType: `rule(*input_dtypes)` gives a dtype, or a list of them."""
        self.type_rule = self._attach(rule)
        return rule

    def view(self, rule: _R) -> _R:
        """Declare that the output is a view: `rule(layout)` gives its layout."""
        self.lowering = View(self._attach(rule))
        return rule

    def gradient(self, input_name: str) -> Callable[[_R], _R]:
        """Declare FGradient for one input: `rule(grad, out, *inputs)` gives its cotangent.

        With several outputs `grad` and `out` are tuples, and an absent cotangent is None. The
        rule calls only ops, and may return None for zero. Only built-in ops may leave out the rule
        of an input whose gradient is zero.
        """
        position = input_position(self.title, self.signature, input_name)

        def declare(rule: _R) -> _R:
            self.derivative.rules[position] = self._attach(rule)
            return rule

        return declare

    def gradients(self, rule: _R) -> _R:
        """Declare FGradient for all inputs at once: `rule(needed, grad, out, *inputs)`."""
        self.derivative.joint_rule = self._attach(rule)
        return rule

    def _attach(self, rule: Rule) -> Rule:
        known = keywords(self.definition)
        if unknown := known is not None and set(keywords(rule) or ()).difference(known):
            raise ArgumentError(f"{self.title} has no parameter {min(unknown)!r} for its rule")
        self._types.clear()
        return taking_attrs(rule)

    # The contract

    @property
    def params(self) -> dict[str, Param]:
        """The parameters, in the order of the definition."""
        return self.signature.params

    @property
    def has_gradient_rule(self) -> bool:
        """Whether the op has a rule of its own, as opposed to none or that of its body."""
        derivative = self.derivative
        return bool(derivative.is_zero or derivative.rules or derivative.joint_rule)

    def FInferShape(self, solver: Solver, shapes: Sequence[Shape], attrs: Attrs) -> list[Shape]:
        """State the op's equations to `solver`, and give the shapes of the outputs."""
        if self.shapes.rule is None:
            raise ShapeError(
                f'{self.title} declares no shape rule: give it one like shape="(..., n) -> (...)"'
            )
        result = self.shapes.rule(solver, *shapes, **attrs)
        results = result if isinstance(result, list) else [result]
        if not self.is_builtin:
            self._check_shapes(results, attrs)
        results = [tuple(shape) for shape in results]
        for shape in results:
            if len(shape) > MAX_RANK:
                raise ShapeError(f"the rank may be {MAX_RANK} at most, not {len(shape)}")
            if any(isinstance(size, int) and size < 0 for size in shape):
                raise ShapeError(f"the result would have the negative size in {shape}")
        return results

    def _check_shapes(self, shapes: list[Any], attrs: Attrs) -> None:
        names = self.signature.output_names(attrs)
        if len(shapes) != len(names) or not all(
            isinstance(shape, tuple | list) and all(isinstance(n, Integral | Dim) for n in shape)
            for shape in shapes
        ):
            raise ShapeError(
                f"the shape rule must give a tuple of sizes for each of outputs={tuple(names)}, "
                f"in a list if there are several, but it gave {shapes}"
            )

    def FInferType(self, dtypes: Sequence[DType], attrs: Attrs) -> list[DType]:
        """Check the dtypes of the inputs, and give those of the outputs."""
        result = self.type_rule(*dtypes, **attrs)
        results = (
            result
            if isinstance(result, list)
            else [result] * len(self.signature.output_names(attrs))
        )
        return results if self.is_builtin else list(map(as_dtype, results))

    def FGradient(
        self,
        grads: Sequence[Value | None],
        outputs: Sequence[Value],
        inputs: Sequence[Value],
        attrs: Attrs,
        needed: Sequence[bool],
    ) -> list[Value | None]:
        """The cotangent of each input that is `needed`, built from ops; None where it is zero."""
        if self.derivative.is_zero:
            return [None] * len(needed)
        heads = (grads[0], outputs[0]) if len(outputs) == 1 else (tuple(grads), tuple(outputs))
        if self.derivative.joint_rule:
            results = list(self.derivative.joint_rule(tuple(needed), *heads, *inputs, **attrs))
        elif self.derivative.rules:
            rules = [
                self.derivative.rules.get(i) if need else None for i, need in enumerate(needed)
            ]
            if not self.is_builtin:
                self._require_rules(needed, attrs)
            results = [rule and rule(*heads, *inputs, **attrs) for rule in rules]
        elif self.body:
            return gradient_from_body(self, grads, inputs, attrs, needed)
        else:
            raise GradientError(f"{self.title} has no gradient")
        if not self.is_builtin:
            _check_cotangents(results, len(inputs))
        broadcasts = isinstance(self.lowering, Pointwise)
        return [
            None if result is None or not need else result.sum_to(x.shape) if broadcasts else result
            for result, x, need in zip(results, inputs, needed, strict=True)
        ]

    def _require_rules(self, needed: Sequence[bool], attrs: Attrs) -> None:
        for position, name in enumerate(self.signature.input_names(attrs, len(needed))):
            if needed[position] and position not in self.derivative.rules:
                raise GradientError(
                    f"{self.title} has no gradient for {name!r}: declare a rule for it, which may "
                    "return None for zero"
                )

    def FResourceRequest(
        self, inputs: Sequence[Buffer], outputs: Sequence[Buffer], attrs: Attrs
    ) -> int:
        """The bytes of workspace that FCompute takes. Only the arrays' layouts are read."""
        if not isinstance(self.lowering, LibraryCall):
            return 0
        dry_run = blas.DryRun()
        call_kernel(self.lowering, dry_run, inputs, outputs, self.complete(attrs))
        return dry_run.scratch_bytes

    # Using the contract

    def complete(self, attrs: Attrs) -> Attrs:
        """The parameters with their defaults filled in."""
        defaults = self.signature.defaults
        return {**defaults, **attrs} if defaults else attrs

    def infer(self, inputs: Sequence[Value | Buffer], attrs: Attrs) -> tuple[TensorType, ...]:
        """The types of the outputs, once those of the inputs are settled."""
        key = (*map(TYPE_OF, inputs), attrs_key(attrs), is_np_shape())
        types = self._types.get(key)
        if types is None:
            dtypes = self.FInferType([x.dtype for x in inputs], attrs)
            shapes = self.FInferShape(Checker(), [x.shape for x in inputs], attrs)
            require_addressable(shapes)
            if len(self._types) >= _MAX_CACHED_SIGNATURES:
                self._types.clear()
            types = self._types[key] = tuple(map(TensorType, shapes, dtypes))
        return types

    def all(self, *inputs: Value, **attrs: Any) -> Sequence[Value]:
        """Call the op inside a composite or a gradient rule, and give all of its outputs."""
        mode = current_mode.get()
        if mode is None:
            raise ArgumentTypeError(
                f"outside another op, {self.title} takes graphlab's arrays or symbols"
            )
        return mode.apply(self, inputs, self.complete(attrs))

    def __call__(self, *inputs: Value, **attrs: Any) -> Value:
        """Like `all`, for an op with one output. Elsewhere it takes arrays or symbols."""
        if mode := current_mode.get():
            (result,) = mode.apply(self, inputs, self.complete(attrs))
            return result
        for operand in inputs:
            if call := getattr(operand, "_call", None):
                return cast(Value, call(self, *inputs, **attrs))
        return self.all(*inputs, **attrs)[0]  # which says what is wrong


def input_position(title: str, signature: Signature, name: str) -> int:
    """Where the input of this name stands among those of the op called `title`."""
    if name not in signature.inputs:
        raise ArgumentError(f"{title} has the inputs {signature.inputs}, not {name!r}")
    return signature.inputs.index(name)


def _check_cotangents(results: Sequence[Any], count: int) -> None:
    if len(results) != count:
        raise GradientError(f"the rule gave {len(results)} gradients for {count} inputs")
    for result in results:
        if not (result is None or isinstance(result, Value)):
            raise GradientError(
                f"a rule must build its result from ops, but it gave a {type(result).__name__}"
            )
