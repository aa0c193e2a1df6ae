"""A graph bound to arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphlab import _forks
from graphlab.context import assign, to_device
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, MXNetError, ShapeError
from graphlab.executor.memory import MemoryPlan
from graphlab.executor.over_limit import allowing_for
from graphlab.ir import dims
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, topological
from graphlab.ir.shape_mode import np_shape
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray
from graphlab.passes.infer import require_complete
from graphlab.symbol.arguments import by_name, check_known, output_name, read_shapes
from graphlab.symbol.compiled import Compiled, Graph
from graphlab.symbol.wiring import Indirect, Wiring

Arrays = dict[str, NDArray]
Monitor = Callable[[str, NDArray], object]

_PROGRAMS_KEPT = 16
"""For as many sizes, or half as many in both modes."""


class Executor:
    """Runs a graph forwards and backwards. Make one with `Symbol.bind` or `Symbol.simple_bind`.

    It reads `arg_dict` and `aux_dict`, and writes `outputs` and `grad_dict`, always in the same
    memory: to change an argument, assign to it with `[:]`, or pass it to `forward`.
    """

    def __init__(
        self, graph: Graph, args: Arrays, grads: Arrays, reqs: dict[str, Req], aux: Arrays
    ) -> None:
        self._graph, self._reqs, self._lock = graph, reqs, _forks.lock_of(self, "_lock")
        self._monitor: Monitor | None = None
        self._taps: list[Entry] = []
        self._wanted = {name: reqs[name] for name in grads if reqs[name] is not Req.kNullOp}
        self._indirect = Indirect.among(args | aux, {name: grads[name] for name in self._wanted})
        self._programs: Cache[Compiled] = Cache(_PROGRAMS_KEPT)
        self._adopt(args, grads, aux, None)

    def _adopt(
        self,
        args: Arrays,
        grads: Arrays,
        aux: Arrays,
        arena: Any,
        outputs: Sequence[NDArray] = (),
    ) -> None:
        """Take these arrays. Any outputs and tapped values that are not given get new ones."""
        arrays, is_train = args | aux, bool(self._wanted)

        def other_mode() -> None:
            if any(
                node.op and node.op.effects.variant for node in topological(self._graph.outputs)
            ):
                self._compile(arrays, not is_train)

        with allowing_for(other_mode):
            compiled = self._compile(arrays, is_train)
        missing = compiled.results[len(outputs) :]
        results = [*outputs, *(self._graph.zeros(entry.shape, entry.dtype) for entry in missing)]
        self._wiring = Wiring(compiled, arrays, grads, results, self._indirect, arena)
        self._by_mode = {is_train: self._wiring}
        self._args, self._grads, self._aux, self._results = args, grads, aux, results
        self.outputs = results[: len(self._graph.outputs)]
        self.arg_dict, self.aux_dict = dict(args), dict(aux)
        self.grad_dict: dict[str, NDArray | Any] = dict.fromkeys(args) | grads
        self._has_run = False

    def _compile(self, arrays: Arrays, is_train: bool) -> Compiled:
        key = (is_train, len(self._taps), *[array._value.shape for array in arrays.values()])
        return self._programs.get(key) or self._programs.put(
            key, Compiled(self._graph, arrays, self._wanted, self._taps, is_train=is_train)
        )

    @property
    def _compiled(self) -> Compiled:
        return self._wiring.compiled

    @property
    def arg_arrays(self) -> list[NDArray]:
        return list(self._args.values())

    @property
    def grad_arrays(self) -> list[NDArray | Any]:
        """In the order of the arguments, with None where there is no gradient."""
        return [self._grads.get(name) for name in self._args]

    @property
    def aux_arrays(self) -> list[NDArray]:
        return list(self._aux.values())

    @property
    def output_dict(self) -> Arrays:
        return dict(zip(map(output_name, self._graph.outputs), self.outputs, strict=True))

    @property
    def memory_plan(self) -> MemoryPlan:
        return self._compiled.program.plan

    @property
    def backend(self) -> str:
        """Either "native" or "interpreter". `GRAPHLAB_BACKEND` chooses, at bind."""
        return self._compiled.program.backend

    @property
    def interpreted_ops(self) -> list[str]:
        """The ops that run through Python."""
        return list(self._compiled.program.interpreted_ops)

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy the given arrays into the arguments, and compute `outputs`.

        If the graph names its sizes, the arrays may have other sizes than before. Those
        arguments, their gradients and the outputs then get new arrays; the rest keep theirs.
        """
        with self._lock:
            if kwargs:
                self._feed(kwargs)
            if self._wiring.compiled.depends_on_mode:
                self._switch_to(bool(is_train))
            self._has_run = False
            token = state.training.set(bool(is_train))
            try:
                self._wiring.forward()
            finally:
                state.training.reset(token)
            self._has_run = True
            if monitor := self._monitor:
                for entry, array in zip(
                    self._taps, self._results[len(self._graph.outputs) :], strict=True
                ):
                    monitor(output_name(entry), array)
            return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Compute the gradients for the last `forward`, each as its `grad_req` says.

        `out_grads` has a head gradient for each output: an array, a list or a dict. One that is
        missing or None is all ones.
        """
        with self._lock:
            if not self._has_run:
                raise MXNetError("backward needs a forward pass that has succeeded")
            heads = self._wiring.heads
            if out_grads is None or isinstance(out_grads, NDArray):  # the quickest test first
                out_grads = [out_grads]
            elif isinstance(out_grads, Mapping):
                check_known("backward", out_grads, list(self.output_dict))
                out_grads = [out_grads.get(name) for name in map(output_name, self._graph.outputs)]
            elif not isinstance(out_grads, list | tuple):
                out_grads = [out_grads]
            if len(out_grads) > len(heads):
                raise ArgumentError(
                    f"backward: {len(out_grads)} gradients for {len(heads)} outputs"
                )
            for position, head in enumerate(heads):
                given = out_grads[position] if position < len(out_grads) else None
                assign(head, 1 if given is None else self._head(position, given))
            self._wiring.backward()
            if monitor := self._monitor:
                for name, grad in self._grads.items():
                    if self._reqs[name] is not Req.kNullOp:
                        monitor(f"{name}_grad", grad)

    def set_monitor_callback(self, callback: Monitor | None, monitor_all: bool = False) -> None:
        """Call `callback(name, array)` with every node's outputs after each `forward`, and with
        the gradients after each `backward`. `monitor_all` adds the variables; None removes it.

        This compiles the graph again, so that it keeps those values: they take memory and time.
        """
        if not (callback is None or callable(callback)):
            raise ArgumentTypeError(f"the monitor callback must be callable, not {callback!r}")
        nodes = topological(self._graph.outputs if callback else [])
        distinct = {node if node.op else node.name: node for node in nodes}.values()
        taps = [entry for node in distinct if node.op or monitor_all for entry in node.outputs]
        with self._lock:
            before, self._taps = self._taps, taps
            try:
                if taps != before:
                    outputs = self._results[: len(self._graph.outputs)]
                    arena = self._wiring.frame.arena
                    self._adopt(self._args, self._grads, self._aux, arena, outputs)
            except MXNetError:
                self._taps = before
                raise
            self._monitor = callback

    def debug_str(self) -> str:
        """The ops of each step, and the memory plan."""
        program = self._compiled.program
        steps = program.forward_steps + program.backward_steps
        lines = [", ".join(dict.fromkeys(str(node.origin) for node in s.nodes)) for s in steps]
        return "\n".join([*lines, str(program.plan)])

    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the arguments and the auxiliary states of the same names."""
        for params, arrays in ((arg_params, self._args), (aux_params or {}, self._aux)):
            if not allow_extra_params:
                check_known("copy_params_from", params, list(arrays))
            for name, value in by_name("params", list(arrays), params).items():
                _assign(name, arrays[name], _buffer(name, value))

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> Executor:
        """A new executor for other shapes, which shares this one's arrays wherever they fit.

        As in MXNet, an argument that is not named may change only with `partial_shaping`, and an
        array may grow only with `allow_up_sizing`. A graph that names its sizes needs neither.
        """
        current = self._args | self._aux
        check_known("reshape", kwargs, list(current))
        with np_shape(self._graph.numpy_shapes):
            given = read_shapes(kwargs)
        shapes = self._shapes_after(given)
        is_open = any(map(dims.names_in, self._declared_shapes.values()))

        def resized(name: str, array: NDArray) -> NDArray:
            shape, size = shapes[name], math.prod(shapes[name])
            if shape == array.shape:
                return array
            change = f"reshape: {name!r} would go from {array.shape} to {shape}, which needs"
            if not (name in given or partial_shaping or is_open):
                raise ShapeError(f"{change} partial_shaping=True")
            if size <= array.size:
                return array._alias(array._data.reshape(-1)[:size].reshape(shape))
            if not (allow_up_sizing or is_open):
                raise ShapeError(f"{change} allow_up_sizing=True")
            return self._graph.zeros(shape, array.dtype)

        args, grads, aux = (
            {name: resized(name, array) for name, array in arrays.items()}
            for arrays in (self._args, self._grads, self._aux)
        )
        return Executor(self._graph, args, grads, self._reqs, aux)

    def _shapes_after(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Keep the other arguments' shapes if they still fit, else those that do not follow."""
        kept = {name: array.shape for name, array in (self._args | self._aux).items()}
        try:
            inference = self._graph.infer_shapes({**kept, **given})
        except ShapeError:
            inference = self._graph.infer_shapes(given)
            for name in inference.variables:
                shape = inference.shape(inference.variable(name))
                if shape is not None and not dims.names_in(shape):
                    del kept[name]
            inference = self._graph.infer_shapes({**kept, **given})
        require_complete(inference, "reshape")
        return {n: inference.shape(inference.variable(n)) for n in inference.variables}

    @_forks.cached_property
    def _declared_shapes(self) -> dict[str, Any]:
        nodes = topological(self._graph.outputs)
        return {n.name: n.attrs["shape"] for n in nodes if n.op is None and "shape" in n.attrs}

    def _switch_to(self, is_train: bool) -> None:
        if is_train not in self._by_mode:
            arrays, arena = self._args | self._aux, self._wiring.frame.arena
            compiled = self._compile(arrays, is_train)
            self._by_mode[is_train] = Wiring(
                compiled, arrays, self._grads, self._results, self._indirect, arena
            )
            self._wiring.frame.share_arena(self._by_mode[is_train].frame)
        self._wiring = self._by_mode[is_train]

    def _feed(self, values: Mapping[str, Any]) -> None:
        if not values.keys() <= self._args.keys():
            check_known("forward", values, list(self._args))
        buffers = {name: _buffer(name, value) for name, value in values.items()}
        if resized := {n: b.shape for n, b in buffers.items() if b.shape != self._args[n].shape}:
            self._rebind(resized)
        for name, buffer in buffers.items():
            _assign(name, self._args[name], buffer)

    def _rebind(self, resized: Mapping[str, tuple[int, ...]]) -> None:
        declared = self._declared_shapes
        is_open = any(map(dims.names_in, declared.values()))
        for name, shape in resized.items():
            if not is_open or (name in declared and not dims.names_in(declared[name])):
                raise ShapeError(
                    f"forward: {name!r} has shape {self._args[name].shape}, not {shape}; "
                    "name the sizes that vary, as in var('x', shape=('N', 3)), or use reshape"
                )
        args, grads = (
            old | {n: self._graph.zeros(resized[n], old[n].dtype) for n in resized if n in old}
            for old in (self._args, self._grads)
        )
        self._adopt(args, grads, self._aux, self._wiring.frame.arena)

    def _head(self, position: int, given: Any) -> Any:
        head = self._wiring.heads[position]
        value = given._data if isinstance(given, NDArray) else _buffer("out_grads", given)
        if value.shape != head.shape:
            # A loss may have shape () or (1,), depending on the op that reduced it.
            if not value.size == head.size == 1:
                name = output_name(self._graph.outputs[position])
                shapes = f"is {head.shape}, but its gradient {value.shape}"
                raise ShapeError(f"backward: {name!r} {shapes}")
            value = value.reshape(head.shape)
        if value.dtype.kind == "c" and head.dtype.kind != "c":
            raise DTypeError(f"backward: a real output cannot take a {value.dtype} gradient")
        return to_device(self._graph.ctx, value)


def _buffer(name: str, value: Any) -> Any:
    if isinstance(value, NDArray):
        return value._data
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biufc":
        raise ArgumentTypeError(f"{name!r} must be an NDArray or a NumPy array of numbers")
    return np.asarray(value)


def _assign(name: str, array: NDArray, buffer: Any) -> None:
    try:
        if buffer.shape != array.shape:
            raise ShapeError(f"it has shape {array.shape}, not {buffer.shape}")
        array[...] = NDArray(buffer, array.context)
    except MXNetError as error:
        raise error._within(f"the argument {name!r}") from None
