"""The `call` op on arrays: one compiled pass, and under autograd one entry of the tape."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from graphlab import _forks
from graphlab._tuples import NamedTuple
from graphlab.context import Buffer, Context, allocate_each
from graphlab.errors import GradientError
from graphlab.executor import guarded
from graphlab.executor.compile import forward_job, with_backward
from graphlab.executor.frame import Frame, plain
from graphlab.executor.function import CompiledFunction
from graphlab.executor.program import Program
from graphlab.ir import watch
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Req, Tensor
from graphlab.ir.declare import transient
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import bulk_allocation, types_of
from graphlab.ir.lowering import Unchecked
from graphlab.ir.recipe import Recipe
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.shape_mode import np_shape
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType, Value, current_mode
from graphlab.ndarray import state, tape
from graphlab.ndarray.corrected import corrected
from graphlab.ops.control.call import call
from graphlab.passes import tallies

_Flags = tuple[bool, ...]
_SAVED = TensorType((), np.dtype(object))


class Callee(CompiledFunction):
    """A compiled function on tensors, which autograd can record."""

    def __init__(
        self,
        ctx: Context,
        body: Subgraph,
        arenas: list[Buffer],
        memory_limit: int | None = None,
        state_count: int = 0,
    ) -> None:
        super().__init__(ctx, body, arenas, memory_limit)
        self._passes: Cache[_Passes | None] = Cache(8)
        count = len(body.outputs) - state_count  # the last are new values of auxiliary states
        self._given = tuple(i < count and is_inexact(y.dtype) for i, y in enumerate(body.outputs))
        """The outputs that had a head gradient last time, and so will probably have one again."""

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The outputs, which autograd follows if it is recording."""
        wanted = tuple([x.history is not None and is_inexact(x.dtype) for x in inputs])
        if not (state.is_recording() and any(wanted)):
            return list(map(Tensor, self.run([x.data for x in inputs])))
        if not watch.is_on() and (passes := self.passes(wanted, self._given)):
            *results, _ = tape.run(passes.recipe, inputs, record=True, share=False)
            if len(results) == len(self._types) or not results.pop().data:
                return results
        # The derivative at a tie depends on what follows the call, so the tape needs every op.
        if not tallies.order_of(self.body.nodes):
            return tape.run(self._op_by_op, inputs, record=True, share=False)
        right = map(Tensor, self.run([x.data for x in inputs]))
        with tape.Recording(self.ctx, record=True), watch.debug_nans(False):
            pairs = zip(tape.run(self._op_by_op, inputs, True, share=False), right, strict=True)
            return [cast(Tensor, corrected(*pair)) for pair in pairs]

    def passes(self, wanted: _Flags, given: _Flags) -> _Passes | None:
        """Both passes, from the `given` heads to the `wanted` inputs. None without a gradient."""
        if (key := (wanted, given)) not in self._passes:
            found = None
            with contextlib.suppress(GradientError):  # it is raised if backward gets that far
                found = self._compile(wanted, given)
            self._passes.put(key, found)
        return self._passes[key]

    def _compile(self, wanted: _Flags, given: _Flags) -> _Passes:
        inputs, order = self.body.inputs, tallies.order_of(self.body.nodes) + 1
        with np_shape(self._numpy_shapes), bulk_allocation():
            job = with_backward(
                forward_job(self.ctx, inputs, self.body.outputs, self._limit),
                _chosen(self.body.outputs, given),
                dict.fromkeys(_chosen(inputs, wanted), Req.kWriteTo),
            )
            if any(tallies.holds(node.op, node.attrs, DECOMPOSITIONS) for node in self.body.nodes):
                job = guarded.with_decompositions_flagged(job, order)
            results = [store.entry for store in job.forward]
            program = Program(job)  # with no guard, because backward never runs at a tie
        return _Passes(self, program, wanted, given, types_of(results))

    @_forks.cached_property
    def _op_by_op(self) -> Recipe:
        return Recipe(call, types_of(self.body.inputs), {"body": self.body}, self.ctx)


class _Passes:
    """A callee's forward pass with one of its backward passes."""

    def __init__(
        self, callee: Callee, program: Program, wanted: _Flags, given: _Flags, types: Sequence[Any]
    ) -> None:
        self.callee, self.program, self.types = callee, program, types
        self.wanted, self.given = wanted, given
        self.gradient_types = tuple(types_of(_chosen(callee.body.inputs, wanted)))
        self.recipe = Recipe(_forward, types_of(callee.body.inputs), {"passes": self}, callee.ctx)


class _Saved(NamedTuple):
    """What a recorded call leaves for backward. Its arena is spare again once the tape is freed."""

    passes: _Passes
    frame: Frame

    def __del__(self) -> None:
        self.passes.callee._arenas.append(self.frame.arena)


def _run_forward(*inputs: Buffer, passes: _Passes) -> list[Buffer]:
    outputs = allocate_each(passes.callee.ctx, passes.types)
    frame = passes.callee.frame(inputs, outputs)
    passes.program.forward(frame)
    saved = np.empty((), object)
    saved[()] = _Saved(passes, frame)
    return [*outputs, saved]


def _run_backward(saved: Buffer, *operands: Buffer, types: Sequence[Any]) -> Any:
    """The heads are followed by what the pass reads, so that the tape checks it for changes."""
    passes, forward = saved[()]
    heads = plain(operands[: sum(passes.given)])
    grads = allocate_each(passes.callee.ctx, types)
    passes.program.backward(Frame(forward.arena, forward.buffers[1:] + heads + grads))
    return grads if len(grads) > 1 else grads[0]


_forward = transient(
    call.name, _run_forward, Unchecked(), lambda *, passes: [*passes.types, _SAVED]
)
_backward = transient(call.name, _run_backward, Unchecked(), lambda *, types: types)


tape.REPLAYS[_forward] = lambda *inputs, passes: passes.callee.body(*inputs)


@_forward.gradients
def _gradients(
    needed: _Flags, grads: Sequence[Any], outputs: Sequence[Value], *inputs: Value, passes: _Passes
) -> list[Value | None]:
    callee, mode = passes.callee, current_mode.get()
    assert mode
    grads = grads[: len(callee.body.outputs)]
    given = tuple([grad is not None for grad in grads])
    fitting: _Passes | None = passes
    if mode.differentiable:
        fitting = None
    elif given != passes.given:  # zeros would not do for a missing head, since 0 * inf is NaN
        fitting, callee._given = callee.passes(passes.wanted, given), given
    if fitting is None:
        return call.FGradient(grads, outputs, inputs, {"body": callee.body}, needed)
    *results, saved = outputs if fitting is passes else _forward.all(*inputs, passes=fitting)
    read = [(*inputs, *results)[position] for position in fitting.program.read_by_backward()]
    heads = _chosen(grads, given)
    found = iter(_backward.all(saved, *heads, *read, types=fitting.gradient_types))
    return [next(found) if is_wanted else None for is_wanted in fitting.wanted]


def _chosen(items: Sequence[Any], flags: _Flags) -> list[Any]:
    return [item for item, flag in zip(items, flags, strict=True) if flag]
