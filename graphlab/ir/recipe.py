"""Op calls as flat lists of kernel calls, so that eager mode expands each only once.

Nothing here builds a `Node`, whose cycle with its outputs only the cycle collector can free.
"""

from __future__ import annotations

import contextvars
import ctypes
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas import Immediate
from graphlab.context import Buffer, Context, activate, to_device
from graphlab.errors import LinAlgError
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Tensor, conform, evaluate
from graphlab.ir.graph import Entry, is_constant, types_of
from graphlab.ir.lowering import LibraryCall, Pointwise, Reduction, Unchecked, View
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.value import Attrs, Mode, TensorType, Value, as_values, attrs_key

if TYPE_CHECKING:
    from graphlab.ir.op import Op

_SMALL_CONSTANT = 1024
"""What does not depend on the inputs is computed once, if it has at most this many elements."""

KERNEL_CHOICES: list[Callable[..., Callable[..., Any]]] = []
"""Each takes (op, inputs, attrs, kernel) for the CPU, and gives that kernel or a quicker one."""

_SELF_CONTAINED = (Pointwise, Reduction, View, LibraryCall)
QUIET = contextvars.Context()
"""NumPy's error state is a context variable, and a context is far quicker to enter than it."""
QUIET.run(np.seterr, all="ignore")


@functools.cache
def _keep_freed_pages() -> None:
    """Spare each step of a loop the page faults for memory that the last step gave back.

    glibc holds on to twice the largest block that it has seen freed, up to blocks of 32 MiB
    (see M_MMAP_THRESHOLD in mallopt(3)). This block is never touched, so it costs nothing.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        libc.free(ctypes.c_void_p(libc.malloc(ctypes.c_size_t(31 << 20))))


class Slot(Value):
    """A value that will be found at `place` in the list that the kernels fill."""

    __slots__ = ("place",)

    def __init__(self, type_: TensorType, place: int) -> None:
        (self.shape, self.dtype), self.place = type_, place


_Fetch = Callable[[list[Buffer]], Sequence[Buffer]]
_Step = tuple[Callable[..., Any], _Fetch, tuple[int, ...], int | slice, list[int]]
"""A kernel, what fetches its operands, their places, those of its results, and those to free.

It is a plain tuple, which Python unpacks several times faster than a named one.
"""


class Kernels(Mode):
    """Writes down the kernel calls that ops come down to, and runs them as often as asked."""

    def __init__(self, ctx: Context) -> None:
        _keep_freed_pages()
        self.ctx = ctx
        self.blank: list[Buffer] = []
        """The list before a run, which holds only constants."""
        self.roots: list[int] = []
        """For each place, the place whose memory it may be a view of; else itself."""
        self._steps: list[_Step] = []
        self._are_programs = ctx.device_type == "cpu"
        """Whether each kernel is a compiled program, which needs no scope."""
        self._runs_anywhere = ctx.device_type == "cpu"
        """Whether no kernel reads the switches of its thread, as the user's code might."""

    def new_slot(self, type_: TensorType, data: Buffer = None, root: int | None = None) -> Slot:
        self.roots.append(len(self.blank) if root is None else root)
        self.blank.append(data)
        return Slot(type_, len(self.blank) - 1)

    def slot(self, value: Value) -> Slot:
        """The value as a slot. One from elsewhere must be a constant."""
        if isinstance(value, Slot):
            return value
        if isinstance(value, Tensor):
            data = value.data
        else:
            assert isinstance(value, Entry)
            assert is_constant(value)
            data = value.node.attrs["data"]
        return self.new_slot(TensorType(value.shape, value.dtype), to_device(self.ctx, data.copy()))

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        if op.body:
            return as_values(op.body(*inputs, **attrs))
        types = op.infer(inputs, attrs)
        operands = tuple([self.slot(value).place for value in inputs])
        root = self.roots[operands[0]] if isinstance(op.lowering, View) else None
        results = [self.new_slot(type_, root=root) for type_ in types]
        first = results[0].place
        places = first if len(results) == 1 else slice(first, first + len(results))
        kernel, known = _kernel(op, self.ctx, attrs, types), [self.blank[i] for i in operands]
        for improve in KERNEL_CHOICES if self.ctx.device_type == "cpu" else ():
            kernel = improve(op, inputs, attrs, kernel)
        if all(data is not None for data in known) and (
            root is not None or all(result.size <= _SMALL_CONSTANT for result in results)
        ):
            try:
                with activate(self.ctx):
                    self.blank[places] = kernel(*known)
                return results
            except LinAlgError:
                pass  # it fails again at each run
        self._are_programs &= isinstance(op.lowering, Unchecked)
        self._runs_anywhere &= op.is_builtin and type(op.lowering) in _SELF_CONTAINED
        self._steps.append((kernel, _getter(operands), operands, places, []))
        return results

    def keep_only(self, places: Iterable[int]) -> set[int]:
        """Drop the steps that `places` do not need, free the rest early, and give what is read."""
        needed, steps = set(places), []
        for step in reversed(self._steps):
            _, _, operands, at, dead = step
            if at in needed if isinstance(at, int) else needed & {*range(at.start, at.stop)}:
                dead.extend(set(operands) - needed)
                needed.update(operands)
                steps.append(step)
        self._steps = steps[::-1]
        return needed

    def run(self, values: list[Buffer]) -> None:
        """Fill a copy of `blank` that holds the inputs."""
        if self._runs_anywhere:
            QUIET.copy().run(self._run, values)
        elif self._are_programs:
            self._run(values)
        else:
            with activate(self.ctx):
                self._run(values)

    def _run(self, values: list[Buffer]) -> None:
        for kernel, fetch, _, results, dead in self._steps:
            values[results] = kernel(*fetch(values))
            for place in dead:
                values[place] = None

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        del self._token  # which would keep an outer mode alive


def _getter(places: Sequence[int]) -> Callable[[list[Buffer]], Sequence[Buffer]]:
    """The quickest way from a list to a sequence of the items at these places."""
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _kernel(op: Op, ctx: Context, attrs: Attrs, types: Sequence[TensorType]) -> Callable[..., Any]:
    """The function from an op's inputs to its output, or to a list if it has several."""
    if isinstance(op.lowering, Unchecked):
        return functools.partial(op.definition, **attrs)
    if len(types) > 1:
        return lambda *inputs: evaluate(op, ctx, inputs, attrs, types)
    if isinstance(op.lowering, LibraryCall) and ctx.device_type == "cpu":
        return functools.partial(_fill, functools.partial(op.lowering.kernel, **attrs), *types)
    if not isinstance(op.lowering, Pointwise | Reduction | View):
        return lambda *inputs: evaluate(op, ctx, inputs, attrs, types)[0]
    definition = functools.partial(op.definition, **attrs) if attrs else op.definition
    ((shape, dtype),) = types
    if isinstance(op.lowering, View) and shape:
        return definition

    def kernel(*inputs: Buffer) -> Buffer:
        result = definition(*inputs)
        if type(result) is np.ndarray and result.shape == shape:
            if result.dtype is not dtype:
                return result.astype(dtype)
            if result.base is None and id(result) not in map(id, inputs):
                return result
        return conform(op, ctx, result, inputs, types[0])

    return kernel


def _fill(kernel: Callable[..., None], type_: Any, *inputs: Buffer) -> Buffer:
    kernel(Immediate(), out := np.empty(*type_), *inputs)
    return out


class Call(NamedTuple):
    """An op as gradients see it. Values go by their numbers in a `Recipe`."""

    op: Op | None
    inputs: tuple[int, ...]
    attrs: Attrs
    outputs: range


class Recipe(Kernels):
    """One op on inputs of given types: the kernels to run, and the calls to differentiate.

    The values are numbered, with the inputs first.
    """

    _serials = itertools.count()

    def __init__(self, op: Op, types: Sequence[TensorType], attrs: Attrs, ctx: Context) -> None:
        super().__init__(ctx)
        self.op, self.attrs, self.serial = op, attrs, next(self._serials)
        self.input_count = len(types)
        self.calls: list[Call] = []
        self._numbers: dict[Value, int] = {self.new_slot(t): i for i, t in enumerate(types)}
        self._depth = 0
        inputs = list(self._numbers)
        op.infer(inputs, attrs)  # the op's own rules give the clearest errors
        with self:
            self.outputs = [self._number(x) for x in self.apply(op, inputs, attrs)]
        self.types = types_of(self._numbers)
        self.places = [self.slot(value).place for value in self._numbers]
        kept = {*self.places[len(inputs) :], *(self.places[number] for number in self.outputs)}
        read = self.keep_only(kept | {self.roots[place] for place in kept})
        self.read = [place for place in range(len(inputs)) if place in read]
        """The inputs whose elements matter."""
        self.results = [(n, self.places[n], self.roots[self.places[n]]) for n in self.outputs]
        """For each output its number, its place and that place's root."""
        self.may_decompose = any(
            call.op in DECOMPOSITIONS or not {"body", "rules"}.isdisjoint(call.attrs)
            for call in self.calls
        )
        """Whether a gradient may meet a tie."""
        del self._numbers

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        if self._depth or (op.body and not op.has_gradient_rule):
            return super().apply(op, inputs, attrs)
        operands = tuple(map(self._number, inputs))
        self._depth += 1
        results = super().apply(op, inputs, attrs)
        self._depth -= 1
        # An output is a value of its own, even where it is an input's elements.
        outputs = [Slot(TensorType(x.shape, x.dtype), self.slot(x).place) for x in results]
        self._log(op, operands, attrs, outputs)
        return outputs

    def only_kernel(self) -> Callable[..., Buffer] | None:
        """The kernel, if `run` comes to one call of it on the inputs, within `QUIET`."""
        count = self.input_count
        if self._runs_anywhere and len(self._steps) == 1 and len(self.blank) == count + 1:
            kernel, _, operands, _, _ = self._steps[0]
            return kernel if operands == tuple(range(count)) else None
        return None

    def _number(self, value: Value) -> int:
        if value not in self._numbers:
            self._log(None, (), {}, [value])
        return self._numbers[value]

    def _log(
        self, op: Op | None, operands: tuple[int, ...], attrs: Attrs, outputs: Sequence[Value]
    ) -> None:
        numbers = range(len(self._numbers), len(self._numbers) + len(outputs))
        self._numbers.update(zip(outputs, numbers, strict=True))
        self.calls.append(Call(op, operands, attrs, numbers))


class _PerOp(Cache[Cache[Any]]):
    """A cache for each op, so that one whose scalar is new at each call crowds out no other."""

    def __init__(self) -> None:
        super().__init__(2048)

    def __missing__(self, op: Op) -> Cache[Any]:
        return self.put(op, Cache(256))


recipes = _PerOp()
"""By the operands' types and the parameters; and, as shortcuts, by what a front end was given."""


def recipe_for(op: Op, inputs: Sequence[Value], attrs: Attrs, ctx: Context) -> Recipe:
    """The cached recipe for a call. `attrs` is complete."""
    device = (ctx.device_type, ctx.device_id)
    key = (*[(x.shape, x.dtype) for x in inputs], attrs_key(attrs), is_np_shape(), device)
    cache: Cache[Recipe] = recipes[op]
    return cache.get(key) or cache.put(key, Recipe(op, types_of(inputs), attrs, ctx))
