"""The user's graph."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

from graphlab import _names
from graphlab._stubs import Methods, NumpyMethods
from graphlab.context import Context
from graphlab.errors import ArgumentError, ArgumentTypeError, IndexingError, NotImplementedForSymbol
from graphlab.formats import atomic, symbol_json
from graphlab.formats.attributes import (
    BARE_ANNOTATIONS,
    as_annotations,
    is_annotation,
    node_strings,
    variable_from_strings,
)
from graphlab.frontend import subscript as indices
from graphlab.frontend.attribute import _annotations
from graphlab.frontend.name import _node_name
from graphlab.frontend.operand import Operand
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.graph import Entry, Node, bulk_allocation, topological
from graphlab.ir.op import Op
from graphlab.ir.shape_mode import write_unknowns
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ops.index import subscript
from graphlab.ops.pointwise import binary
from graphlab.passes import gradient
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.symbol import binding
from graphlab.symbol import cost as costs
from graphlab.symbol.arguments import (
    check_known,
    list_variables,
    output_name,
    read_shapes,
    substitute,
)
from graphlab.symbol.executor import Executor

Inferred: TypeAlias = tuple[Any, Any, Any]
"""A list each for the arguments, the outputs and the auxiliary states."""


_ONLY_FOR_ARRAYS = ("asnumpy", "asscalar", "as_in_context", "backward", "detach", "wait_to_read")


class Symbol(Methods, Operand):
    """The outputs of a graph. Make one with `mx.sym.var` and the functions of `mx.sym`."""

    __slots__ = ("_outputs",)
    _noun = "a Symbol"
    _options = ("name", "attr", "ctx")

    def __init__(self, outputs: Sequence[Entry]) -> None:
        self._outputs = tuple(outputs)

    # Looking at the graph

    @property
    def name(self) -> str | None:
        """The name of the node, or None for a group of several nodes."""
        first = self._outputs[0].node
        return first.name if all(entry.node is first for entry in self._outputs) else None

    def list_arguments(self) -> list[str]:
        """The variables, apart from auxiliary states. Variables of one name are one argument."""
        return list_variables(self._outputs)[0]

    def list_auxiliary_states(self) -> list[str]:
        """The variables that ops update, and that have no gradient."""
        return list_variables(self._outputs)[1]

    def list_inputs(self) -> list[str]:
        """All variables."""
        return list(dict.fromkeys(n.name for n in topological(self._outputs) if n.op is None))

    def list_outputs(self) -> list[str]:
        return [output_name(entry) for entry in self._outputs]

    def list_attr(self) -> dict[str, str]:
        """The node's parameters and annotations, as text."""
        return {} if self.name is None else _listed(self._outputs[0].node)

    def attr(self, key: str) -> str | None:
        """One of `list_attr`, or None."""
        strings = self.list_attr()
        is_op = self._outputs[0].node.op is not None
        return strings.get(key, strings.get(f"__{key}__") if is_op else None)

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """`list_attr` of every node that has any, by the node's name."""
        return {n.name: found for n in topological(self._outputs) if (found := _listed(n))}

    def get_internals(self) -> Self:
        """A group of every variable and every op's outputs, from which to pick by name."""
        nodes = topological(self._outputs)
        visible = (n.outputs[:-1] if n.op and n.op.effects.stateful else n.outputs for n in nodes)
        return type(self)([entry for outputs in visible for entry in outputs])

    def get_children(self) -> Self | Any:
        """A group of the inputs of the outputs' nodes, or None if there are none."""
        nodes = dict.fromkeys(entry.node for entry in self._outputs)
        inputs = [entry for node in nodes for entry in node.inputs]
        return type(self)(inputs) if inputs else None

    def debug_str(self) -> str:
        """One line for each node, with its inputs and attributes."""
        return "".join(
            f"{node}: {[output_name(entry) for entry in node.inputs]}, {node_strings(node)}\n"
            for node in topological(self._outputs)
        )

    def __len__(self) -> int:
        return len(self._outputs)

    def __iter__(self) -> Iterator[Self]:
        return (type(self)([entry]) for entry in self._outputs)

    def __getitem__(self, index: int | str | slice) -> Self:
        """Outputs by position, or one by its name in `list_outputs`."""
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ArgumentError(f"{names.count(index)} outputs are called {index!r}")
            index = names.index(index)
        try:
            chosen = self._outputs[index]
        except IndexError:
            chosen = ()
        except TypeError:
            raise ArgumentTypeError(f"a Symbol's index picks outputs; got {index!r}") from None
        if chosen == ():
            raise IndexingError(f"the symbol has {len(self)} outputs, and none at {index}")
        return type(self)(chosen if isinstance(chosen, tuple) else [chosen])

    def __bool__(self) -> bool:
        raise NotImplementedForSymbol("a Symbol has no truth value: it has not been computed")

    def __getattr__(self, name: str) -> Any:
        if name in _ONLY_FOR_ARRAYS:
            raise NotImplementedForSymbol(f"{name} is for arrays: bind or eval the Symbol first")
        return super().__getattr__(name)

    def __repr__(self) -> str:
        names = ", ".join(entry.node.name for entry in self._outputs)
        return f"<Symbol {self.name or f'group [{names}]'}>"

    def _repr_svg_(self) -> str:
        return str(_names.resolve("viz.notebook_svg")(self))

    # Inference

    def infer_shape(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of the arguments, the outputs and the auxiliary states.

        Give the shapes that are known, in order or by name. A size is an int, a name or a `Dim`.
        If anything stays unknown, the result is `(None, None, None)`.
        """
        inference = self._infer_shapes(args, kwargs)
        result = self._collect(inference, inference.known_shape)
        return self._if_complete(result, "shape", lambda s: s is not None and None not in s)

    def infer_shape_partial(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_shape`, with 0 and `()` for unknowns; -1 and None under `np_shape`."""
        inference = self._infer_shapes(args, kwargs)
        return self._collect(inference, lambda entry: write_unknowns(inference.known_shape(entry)))

    def infer_type(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_shape`, for dtypes."""
        result = self.infer_type_partial(*args, **kwargs)
        return self._if_complete(result, "dtype", lambda dtype: dtype is not None)

    def infer_type_partial(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_type`, with None for unknowns."""
        given = {name: as_dtype(t) for name, t in self._given("infer_type", args, kwargs).items()}
        inference = TypeInference(self._outputs, given, default=False)
        facts = inference.facts
        return self._collect(inference, lambda entry: facts[entry].type if entry in facts else None)

    def _given(self, label: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if args:
            names = self.list_arguments()
            if kwargs or len(args) > len(names):
                raise ArgumentError(f"{label} takes either names or up to {len(names)} positions")
            kwargs = dict(zip(names, args, strict=False))
        check_known(label, kwargs, self.list_inputs())
        return {name: value for name, value in kwargs.items() if value is not None}

    def _infer_shapes(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> ShapeInference:
        shapes = read_shapes(self._given("infer_shape", args, kwargs))
        with bulk_allocation():
            return ShapeInference(self._outputs, shapes)

    def _collect(
        self, inference: ShapeInference | TypeInference, fact: Callable[[Entry], Any]
    ) -> Inferred:
        arguments, auxiliary = (
            [fact(inference.variable(name)) for name in names]
            for names in list_variables(self._outputs)
        )
        return arguments, [fact(entry) for entry in self._outputs], auxiliary

    def _if_complete(self, result: Inferred, what: str, known: Callable[[Any], bool]) -> Inferred:
        if all(known(fact) for facts in result for fact in facts):
            return result
        pairs = zip(self.list_arguments() + self.list_outputs(), result[0] + result[1], strict=True)
        missing = [name for name, fact in pairs if not known(fact)][:10]
        warnings.warn(f"cannot infer the {what} of {', '.join(missing)}", stacklevel=3)
        return None, None, None

    def cost(
        self,
        /,
        is_train: bool = False,
        grad_req: Any = None,
        type_dict: Mapping[str, Any] | None = None,
        **shapes: Any,
    ) -> costs.Cost:
        """The `parameters`, `flops` and `peak_bytes` of a forward pass, or of a training step.

        The keywords are those of `simple_bind`, and sizes that stay named give formulas. Without
        `grad_req`, a training step has the gradients of the arguments that are not data.
        """
        inference = costs.infer_shapes("cost", self._outputs, shapes)
        options = {"grad_req": grad_req, "type_dict": type_dict}
        return costs.cost_of(self._outputs, inference, is_train=is_train, **options)

    # New graphs

    def gradient(self, wrt: Sequence[str]) -> Self:
        """The gradients of the sum of all outputs, one for each named variable.

        The result is an ordinary Symbol with the same arguments. It needs the rank of every
        variable, declared or inferred; sizes may stay open until it is bound.
        """
        names = [wrt] if isinstance(wrt, str) else list(wrt)
        if not names or not all(isinstance(name, str) for name in names):
            raise ArgumentTypeError(f"gradient takes the names of variables, not {wrt!r}")
        with bulk_allocation():
            return type(self)(gradient.symbolic_gradient(self._outputs, names))

    def __call__(self, /, *args: Symbol, **kwargs: Any) -> Self:
        """The graph with other symbols in place of its variables, given in order or by name.

        `name=` renames the node at its head.
        """
        name = kwargs.pop("name") if isinstance(kwargs.get("name"), str) else None
        given = self._given("composition", args, kwargs)
        entries = {key: only_output(symbol, key) for key, symbol in given.items()}
        outputs = substitute(self._outputs, entries)
        old = outputs[0].node
        if name and self.name is not None and old.op:
            new = Node(old.op, old.inputs, old.attrs, name=name, annotations=old.annotations)
            outputs = [new.outputs[entry.index] for entry in outputs]
        return type(self)(outputs)

    def __copy__(self) -> Self:
        return type(self)(self._outputs)  # graphs never change, so copies may share them

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def as_np_ndarray(self) -> NumpySymbol:
        """The same graph, whose operators and methods follow NumPy."""
        return NumpySymbol(self._outputs)

    def as_nd_ndarray(self) -> Symbol:
        """The same graph, whose operators and methods follow MXNet's classic API."""
        return Symbol(self._outputs)

    # Saving

    def tojson(self) -> str:
        """The graph in MXNet's JSON format."""
        return symbol_json.to_json(self._outputs)

    def save(self, fname: str | os.PathLike[str]) -> None:
        """Write `tojson()` to a file, atomically."""
        atomic.write_atomically(fname, self.tojson().encode())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.tojson())

    # Running

    def bind(
        self,
        ctx: Context | None,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Any = None,
        shared_exec: Executor | None = None,
        *,
        memory_limit: int | str | None = None,
    ) -> Executor:
        """An executor that reads and writes the given arrays.

        `args`, `args_grad` and `aux_states` are lists in the order of `list_arguments` (or
        `list_auxiliary_states`), or dicts. `grad_req` is "write", "add" or "null": one for all
        arguments, a list or a dict. An argument without a gradient array gets no gradient.
        Each executor has its own arena, so `shared_exec` changes nothing.

        `memory_limit` bounds `memory_plan.arena_bytes`, in bytes or as text such as "2GiB".
        Backward then recomputes forward values as needed. If that is not enough, an
        `AllocationError` gives the least limit that works.
        """
        binding.refuse_placement(ctx, group2ctx, None)
        graph = binding.limited(self._graph(ctx), memory_limit)
        return binding.bind(graph, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Context | None = None,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Any = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: Any = None,
        *,
        memory_limit: int | str | None = None,
        **kwargs: Any,
    ) -> Executor:
        """An executor with new arrays of zeros, whose shapes follow from those given by name.

        A keyword may also give a named size its value, as in `N=100`. A dtype that is neither in
        `type_dict`, nor declared, nor inferred is float32. The arguments in `shared_arg_names`,
        their gradients and all auxiliary states are those of `shared_exec`. For `memory_limit`,
        see `bind`.
        """
        binding.refuse_placement(ctx, group2ctx, stype_dict)
        sharing = shared_exec, shared_arg_names or ()
        graph = binding.limited(self._graph(ctx), memory_limit)
        return binding.simple_bind(graph, grad_req, type_dict or {}, kwargs, *sharing)

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """The outputs for the given arrays."""
        return binding.bind(self._graph(ctx), kwargs, None, "null", kwargs).forward()

    def _graph(self, ctx: Context | None) -> binding.Graph:
        return binding.Graph.on(ctx, self._outputs, ndarray if self._numpy else NDArray)

    # Building nodes

    @classmethod
    def _coerce(cls, other: Any) -> Any:
        return other if isinstance(other, Symbol) else NotImplemented

    @classmethod
    def _binary(cls, family: binary.Family, lhs: Any, rhs: Any) -> Any:
        return cls._call(family.elemwise, lhs, rhs, **{binary.BROADCAST_MARK: True})

    @classmethod
    def _invoke(
        cls, op: Op, operands: Sequence[Any], attrs: dict[str, Any], options: dict[str, Any]
    ) -> Any:
        # MXNet names the nodes of its operators after an old alias: `_plus0`, `_mulscalar0`.
        old = (alias for alias in op.aliases if alias[0] == "_" and alias[1].isupper())
        hint = next(old, op.title).rpartition(".")[2].lower()
        name = _node_name(check_name(options.get("name") or ""), hint)
        labels = _annotations(options.get("attr"))
        roles = op.signature.input_names(op.complete(attrs), len(operands))
        initial = {role: {"__init__": text} for role, text in op.signature.initializers.items()}
        inputs = [
            variable_from_strings(f"{name}_{role}", {**initial.get(role, {}), **labels}).outputs[0]
            if x is None
            else only_output(x, role)
            for role, x in zip(roles, operands, strict=True)
        ]
        return cls(Node(op, inputs, attrs, name=name, annotations=as_annotations(labels)).outputs)

    @classmethod
    def _call(cls, op: Op, /, *args: Any, **kwargs: Any) -> Any:
        keys = [
            k for k in kwargs if (is_annotation(k) or k in BARE_ANNOTATIONS) and k not in op.params
        ]
        if keys:
            kwargs["attr"] = {**(kwargs.get("attr") or {}), **{k: str(kwargs.pop(k)) for k in keys}}
        return super()._call(op, *args, **kwargs)


class NumpySymbol(NumpyMethods, Symbol):  # type: ignore[misc]
    """A Symbol whose operators and methods follow NumPy."""

    __slots__ = ()
    _numpy = True

    def __getitem__(self, index: Any) -> Any:
        """Elements as in NumPy, where an index array is a Symbol; of a group, its outputs."""
        if len(self) > 1 or isinstance(index, str):
            return super().__getitem__(index)
        key, arrays = indices.encode(index if isinstance(index, tuple) else (index,), Symbol)
        return self._call(subscript.index, self, *arrays, key=key)


def check_name(name: Any) -> str:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"a name must be a string, not {name!r}")
    return name


def _listed(node: Node) -> dict[str, str]:
    strings = node_strings(node)
    return strings | {
        key: strings[f"__{key}__"] for key in BARE_ANNOTATIONS if f"__{key}__" in strings
    }


def only_output(symbol: Any, role: str) -> Entry:
    if not isinstance(symbol, Symbol) or len(symbol) != 1:
        raise ArgumentTypeError(f"{role} must be a Symbol with one output, not {symbol!r}")
    return symbol._outputs[0]


def _restore(kind: type[Symbol], text: str) -> Symbol:
    return kind(symbol_json.from_json(text))
