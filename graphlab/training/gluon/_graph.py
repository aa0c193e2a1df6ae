"""A hybridized block's graph, which runs on arrays as the `call` op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphlab.context import Buffer, Context, assign, copy_of
from graphlab.errors import ArgumentError
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Tensor, tick
from graphlab.ir.graph import bulk_allocation
from graphlab.ir.registry import OPS
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Origin
from graphlab.ndarray import keys, state
from graphlab.ndarray.calls import Callee
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ops.control.call import call
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.symbol.create import Group, var
from graphlab.symbol.symbol import Symbol
from graphlab.training.gluon._operands import converted, op
from graphlab.training.gluon.parameter import Parameter

_PLANS_KEPT = 64
_LEAST_COMPILED, _SHAPES_COMPILED = 1 << 13, 8
"""Planning one op repays itself on so many elements, unless their shape keeps changing."""


class _Plan(NamedTuple):
    """The graph for one set of types, in one mode. Random keys follow its other inputs."""

    callee: Callee
    key_count: int
    updated: list[int]
    """The positions of the inputs whose new values follow the outputs."""


class Graph:
    """The `outputs` as a function of the named inputs and of parameters."""

    def __init__(
        self, inputs: Sequence[str], outputs: Sequence[Symbol], params: Mapping[str, Parameter]
    ) -> None:
        self.inputs, self.symbol = list(inputs), Group(outputs)
        self._is_numpy = [output._numpy for output in outputs for _ in range(len(output))]
        used = dict.fromkeys(self.symbol.list_inputs())
        if unknown := [name for name in used if name not in params and name not in inputs]:
            raise ArgumentError(
                f"{unknown[0]!r} is neither an input nor one of the block's parameters: a block "
                "that is kept in a list or a dict needs register_child"
            )
        self.params = [params[name] for name in used if name not in inputs]
        self._used = [position for position, name in enumerate(inputs) if name in used]
        self._names = [*(inputs[i] for i in self._used), *(n for n in used if n not in inputs)]
        self._plans: Cache[_Plan] = Cache(_PLANS_KEPT)
        self._arenas: list[Buffer] = []

    def infer_parameters(self, arrays: Sequence[NDArray]) -> None:
        """Give the parameters the sizes that follow from these inputs."""
        given: dict[str, Any] = {self.inputs[i]: arrays[i].shape for i in self._used}
        names = self._names[len(given) :]
        for name, param in zip(names, self.params, strict=True):
            given[name] = param._partial_shape
        shapes = ShapeInference(self.symbol._outputs, given)
        source = f"was inferred from a first input of {', '.join(str(x.shape) for x in arrays)}"
        for name, param in zip(names, self.params, strict=True):
            param._learn_shape(shapes.known_shape(shapes.variable(name)), source)

    def __call__(self, inputs: Sequence[NDArray], *, numpy: bool = False) -> list[NDArray]:
        """The outputs. Those of classic symbols are classic arrays, unless `numpy`."""
        ctx = common_context(inputs)
        arrays = [inputs[i] for i in self._used] + [param.data(ctx) for param in self.params]
        values = [array._followable() for array in arrays]
        key = ctx, state.is_training(), is_np_shape(), *[(x.shape, x.dtype) for x in values]
        plan = self._plans.get(key) or self._plans.put(key, self._plan(ctx, values))
        values += [keys.next_key(ctx) for _ in range(plan.key_count)]
        count, trace = len(self._is_numpy), state.current_trace.get()
        if trace:
            results: Any = trace.call(call, values, {"body": plan.callee.body}, Origin("a block"))
            for position, new in zip(plan.updated, results[count:], strict=True):
                trace.note_update(values[position], new)
                trace.rebind(arrays[position], new)
        else:
            if not all(isinstance(value, Tensor) for value in values):
                state.require_trace()
            for position in plan.updated:  # backward must see them as they were
                values[position] = Tensor(copy_of(values[position].data))
            results = plan.callee(values)
            for position, new in zip(plan.updated, results[count:], strict=True):
                assign(arrays[position]._data, new.data)
                arrays[position]._value.version[0] = tick()
        pairs = zip(self._is_numpy, results, strict=False)
        return [(ndarray if numpy or is_numpy else NDArray)(x, ctx) for is_numpy, x in pairs]

    def _plan(self, ctx: Context, values: Sequence[Any]) -> _Plan:
        outputs, effects = self.symbol._outputs, Effects(state.is_training())
        named = dict(zip(self._names, values, strict=True))
        with bulk_allocation():
            shapes = ShapeInference(outputs, {name: x.shape for name, x in named.items()})
            dtypes = TypeInference(outputs, {n: x.dtype for n, x in named.items()}, default=True)
            typed = expand(outputs, shapes, dtypes, concrete=True, effects=effects)
        inputs = [typed[shapes.variable(name)] for name in named]
        updates = {inputs.index(old): new for old, new in effects.updates.items() if old in inputs}
        body = Subgraph([*inputs, *effects.keys], [*(typed[y] for y in outputs), *updates.values()])
        callee = Callee(ctx, body, self._arenas, state_count=len(updates))
        for earlier in self._plans.values():  # whose backward has shown which outputs get heads
            if len(earlier.callee.body.outputs) == len(body.outputs):
                callee._given = earlier.callee._given
        return _Plan(callee, len(effects.keys), list(updates))


class Memo:
    """What a block remembers of its last trace. Neither `mx.jit` nor a copy sees into it."""

    graph: Graph | None = None
    is_numpy = needs_arrays = False
    in_format: Any = None
    out_format: Any = None

    def __init__(self) -> None:
        self._single_ops: dict[Any, Graph] = {}

    def op(self, title: str, x: Any, *others: Any, **attrs: Any) -> Any:
        """A layer's main op. Training repeats it, so there it is compiled if `x` is large."""
        if not (isinstance(x, NDArray) and state.is_recording() and x.size >= _LEAST_COMPILED):
            return op(title, x, *others, name="fwd", **attrs)
        key = x.shape, x._numpy, repr(attrs)
        if key not in self._single_ops:
            if len(self._single_ops) == _SHAPES_COMPILED:
                return op(title, x, *others, **attrs)
            names = OPS[title].signature.inputs[: 1 + len(others)]
            inputs = [converted(var(name), numpy=x._numpy) for name in names]
            self._single_ops[key] = Graph(names, [op(title, *inputs, name="fwd", **attrs)], {})
        return self._single_ops[key]([x, *others])[0]

    def _reads(self) -> Sequence[Any]:
        return []

    def __reduce__(self) -> Any:
        return Memo, (), {"in_format": self.in_format, "out_format": self.out_format}
