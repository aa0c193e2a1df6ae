"""One op's whole contract."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar, cast

import graphlab.blas as blas
from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ArgumentTypeError, GradientError, ShapeError
from graphlab.ir.compute import call_kernel, compute
from graphlab.ir.dims import Dim, Shape
from graphlab.ir.dtypes import INEXACT, DType, SameType, as_dtype
from graphlab.ir.lowering import Expansion, LibraryCall, Lowering, Pointwise, View
from graphlab.ir.params import REQUIRED, Param, reader_for
from graphlab.ir.reverse import gradient_from_body
from graphlab.ir.samples import Sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import MAX_RANK, Pattern, RankRule, require_addressable
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.trace import shapes_from_body
from graphlab.ir.value import Attrs, TensorType, Value, attrs_key, current_mode

Rule: TypeAlias = Callable[..., Any]
Names: TypeAlias = Sequence[str] | Callable[..., Sequence[str]]
_R = TypeVar("_R", bound=Rule)

_MAX_CACHED_SIGNATURES = 1024
_NAMESPACES = {
    "_linalg_": "linalg",
    "_np_": "np",
    "_npi_": "np",
    "_npx_": "npx",
    "_contrib_": "contrib",
}


class Op:
    """An operator. The decorators in `graphlab.ops` make one from a function, its definition.

    The definition's positional parameters are the inputs, and its keyword-only ones the op's
    parameters. Rules that are attached later take whichever of those keywords they need.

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

    stateful = False
    """Whether its last output is a handle to state: then no calls are merged or folded."""

    def __init__(
        self,
        name: str,
        definition: Rule,
        lowering: Lowering,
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
    ) -> None:
        self.name, self.aliases, self.definition = name, tuple(aliases), definition
        self.lowering, self.samples, self.ignored = lowering, tuple(samples), tuple(ignored)
        self.body = lowering.body if isinstance(lowering, Expansion) else None
        self.auxiliary = tuple(auxiliary)
        self.flops = _taking_attrs(flops) if callable(flops) else flops
        self.initializers = dict(initializers or {})
        self.gradient_of = gradient_of and _taking_attrs(gradient_of)
        self.tolerance, self.once_differentiable = tolerance, once_differentiable
        self.__doc__ = inspect.cleandoc(doc or definition.__doc__ or f"The op {name}.")
        self.paths = _implied_paths(name, *aliases) if paths is None else tuple(paths)
        self.title = self.paths[0] if self.paths else name
        self.is_builtin = str(definition.__module__).startswith("graphlab.")

        code = definition.__code__
        skipped = 2 if isinstance(lowering, LibraryCall) else 0
        self.variadic = bool(code.co_flags & inspect.CO_VARARGS)
        self.all_inputs = code.co_varnames[skipped : code.co_argcount]
        if inputs is not None and not callable(inputs):
            self.all_inputs = tuple(inputs)
        self._inputs = _taking_attrs(inputs) if callable(inputs) else None
        self._outputs = _taking_attrs(outputs) if callable(outputs) else tuple(outputs)
        self.defaults: Attrs = definition.__kwdefaults__ or {}

        self.pattern, self.is_constant = shape if isinstance(shape, str) else None, constant
        if isinstance(shape, str):
            shape = Pattern(shape, self.all_inputs)
            ranks = ranks or shape.ranks
        if shape is None and self.body:
            shape = functools.partial(shapes_from_body, self)
        self._shape_rule = shape and _taking_attrs(shape)
        self.rank_rule = ranks and _taking_attrs(ranks)
        self.default_ranks = default_ranks and _taking_attrs(default_ranks)
        self.type_rule = _taking_attrs(dtypes) if callable(dtypes) else _same_type(tuple(dtypes))
        self._gradients: dict[int, Rule] = {}
        self._joint_gradient: Rule | None = _zero_gradient if constant else None
        self._types: dict[Any, tuple[TensorType, ...]] = {}

        self.variant: Callable[[bool, Attrs], tuple[Op, Attrs] | None] | None = None
        """For an op that depends on the mode: `f(is_train, attrs)` gives the call to make instead.

        That op may take a random `key` as its first input, and gives the new values of the
        auxiliary states after its outputs.
        """
        self.FInplaceOption = [(self._position(name), o) for name, o in (inplace or {}).items()]
        """Pairs (input, output) that may be the same buffer."""
        self.FCompute = {d: functools.partial(compute, self, d) for d in ("cpu", "gpu")}
        """Per device type, `f(inputs, outputs, reqs, attrs, workspace)`."""

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    # Declaring the rest of the contract

    def shape(self, rule: _R) -> _R:
        """Declare FInferShape: `rule(solver, *input_shapes)` gives a shape, or a list of them."""
        self._shape_rule = self._attach(rule)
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
        position = self._position(input_name)

        def declare(rule: _R) -> _R:
            self._gradients[position] = self._attach(rule)
            return rule

        return declare

    def gradients(self, rule: _R) -> _R:
        """Declare FGradient for all inputs at once: `rule(needed, grad, out, *inputs)`."""
        self._joint_gradient = self._attach(rule)
        return rule

    def _position(self, input_name: str) -> int:
        if input_name not in self.all_inputs:
            raise ArgumentError(
                f"{self.title} has the inputs {self.all_inputs}, not {input_name!r}"
            )
        return self.all_inputs.index(input_name)

    def _attach(self, rule: Rule) -> Rule:
        known = _keywords(self.definition)
        if unknown := known is not None and set(_keywords(rule) or ()).difference(known):
            raise ArgumentError(f"{self.title} has no parameter {min(unknown)!r} for its rule")
        self._types.clear()
        return _taking_attrs(rule)

    # The contract

    @functools.cached_property
    def params(self) -> dict[str, Param]:
        """The parameters, in the order of the definition."""
        names, annotations = _keywords(self.definition) or (), self.definition.__annotations__
        if missing := [name for name in names if name not in annotations]:
            raise ArgumentError(f"{self.title}: the parameter {missing[0]} needs an annotation")
        # Only these annotations are evaluated: those of the inputs may be anything.
        holder = SimpleNamespace(__annotations__={name: annotations[name] for name in names})
        hints = typing.get_type_hints(holder, self.definition.__globals__)
        return {
            name: Param(
                name, hints[name], self.defaults.get(name, REQUIRED), reader_for(hints[name])
            )
            for name in names
        }

    @property
    def has_gradient_rule(self) -> bool:
        """Whether the op has a rule of its own, as opposed to none or that of its body."""
        return bool(self._gradients or self._joint_gradient)

    @property
    def takes_key(self) -> bool:
        """Whether its first input is a random key, as that of a `variant` may be."""
        return self.all_inputs[:1] == ("key",)

    def FInferShape(self, solver: Solver, shapes: Sequence[Shape], attrs: Attrs) -> list[Shape]:
        """State the op's equations to `solver`, and give the shapes of the outputs."""
        if self._shape_rule is None:
            raise ShapeError(
                f'{self.title} declares no shape rule: give it one like shape="(..., n) -> (...)"'
            )
        result = self._shape_rule(solver, *shapes, **attrs)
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
        names = self.output_names(attrs)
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
        results = result if isinstance(result, list) else [result] * len(self.output_names(attrs))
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
        heads = (grads[0], outputs[0]) if len(outputs) == 1 else (tuple(grads), tuple(outputs))
        if self._joint_gradient:
            results = list(self._joint_gradient(tuple(needed), *heads, *inputs, **attrs))
        elif self._gradients:
            rules = [self._gradients.get(i) if need else None for i, need in enumerate(needed)]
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
        for position, name in enumerate(self.input_names(attrs, len(needed))):
            if needed[position] and position not in self._gradients:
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

    def input_names(self, attrs: Attrs, count: int) -> Sequence[str]:
        """The names of the inputs. `count` matters only to an op that takes any number."""
        if self._inputs and ((names := tuple(self._inputs(**attrs))) or not self.variadic):
            return names
        extra = count - len(self.all_inputs) if self.variadic else 0
        return (*self.all_inputs, *(f"arg{i}" for i in range(extra)))

    def output_names(self, attrs: Attrs) -> Sequence[str]:
        """The names of the outputs."""
        return self._outputs(**attrs) if callable(self._outputs) else self._outputs

    def auxiliary_inputs(self, attrs: Attrs) -> Sequence[str]:
        """The names of the inputs that are auxiliary states."""
        return self.auxiliary

    def input_shapes(self, shapes: Iterable[Shape | None], attrs: Attrs) -> Sequence[Shape | None]:
        """The shapes of inputs that follow, where a rank rule cannot say it. None is unknown."""
        return ()

    def read_attrs(self, given: Attrs) -> dict[str, Any]:
        """Check and convert the parameters that a user or a file gave."""
        params, attrs = self.params, {}
        for key, value in given.items():
            if key == "dtype" and value is None and self.defaults.get(key) is not None:
                continue  # as if left out, so that a traced function can choose the default
            if key in params:
                attrs[key] = params[key].read(value)
            elif key not in self.ignored and not (self.variadic and key == "num_args"):
                choices = ", ".join(name for name in params if name[0] != "_") or "none"
                raise ArgumentTypeError(f"there is no parameter {key!r}; the op has {choices}")
        for key in params:
            if key not in attrs and key not in self.defaults:
                raise ArgumentTypeError(f"the parameter {key!r} is required")
        return attrs

    def complete(self, attrs: Attrs) -> Attrs:
        """The parameters with their defaults filled in."""
        return {**self.defaults, **attrs} if self.defaults else attrs

    def infer(self, inputs: Sequence[Value | Buffer], attrs: Attrs) -> tuple[TensorType, ...]:
        """The types of the outputs, once those of the inputs are settled."""
        key = (*[(x.shape, x.dtype) for x in inputs], attrs_key(attrs), is_np_shape())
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
        if current_mode.get() is None:
            for operand in inputs:
                if call := getattr(operand, "_call", None):
                    return cast(Value, call(self, *inputs, **attrs))
        (result,) = self.all(*inputs, **attrs)
        return result


class Transient(Op):
    """An op outside the registry, whose parameters hold much that no cache may keep alive.

    `types(*inputs, **attrs)` gives the types of its outputs.
    """

    def __init__(self, name: str, definition: Rule, lowering: Lowering, types: Rule) -> None:
        super().__init__(name, definition, lowering, paths=())
        self._type_rule = _taking_attrs(types)

    def infer(self, inputs: Sequence[Value | Buffer], attrs: Attrs) -> tuple[TensorType, ...]:
        return tuple(self._type_rule(*inputs, **attrs))


@functools.cache
def _same_type(allowed: tuple[Any, ...]) -> SameType:
    return SameType(tuple(map(as_dtype, allowed)))


def _check_cotangents(results: Sequence[Any], count: int) -> None:
    if len(results) != count:
        raise GradientError(f"the rule gave {len(results)} gradients for {count} inputs")
    for result in results:
        if not (result is None or isinstance(result, Value)):
            raise GradientError(
                f"a rule must build its result from ops, but it gave a {type(result).__name__}"
            )


def _zero_gradient(needed: Sequence[bool], *_: Any, **__: Any) -> list[None]:
    return [None] * len(needed)


def _keywords(function: Rule) -> tuple[str, ...] | None:
    """The keyword-only parameters, or None if the function takes any."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    return tuple(code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount])


def _taking_attrs(rule: Rule) -> Rule:
    """Let a rule be called with every parameter of its op, though it names only some."""
    names = _keywords(rule)
    if names is None:
        return rule
    return lambda *args, **attrs: rule(*args, **{name: attrs[name] for name in names})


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
