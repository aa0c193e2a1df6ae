"""The reverse pass over a tape.

The tape becomes a typed graph for `backpropagate`. A training loop records the same tape again
and again, so from its second appearance on, the kernel calls of its reverse pass are kept.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, cast

from graphlab.context import Context
from graphlab.errors import MXNetError
from graphlab.ir import watch
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Tensor, tick
from graphlab.ir.graph import Entry, Node
from graphlab.ir.recipe import Kernels, Slot
from graphlab.ir.reverse import DECOMPOSITIONS, backpropagate
from graphlab.ir.value import TYPE_OF, Origin, TensorType, Value
from graphlab.ndarray import tape
from graphlab.ndarray.autograd.ties import backpropagate_at_ties
from graphlab.ndarray.corrected import corrected
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg.ties.fractions import limits
from graphlab.ops.linalg.ties.gaps import divides_by_values, has_small_gap
from graphlab.passes.tallies import holds

_Source = tuple[int, int]
"""Where a value is kept: the position of a record, and a number in its recipe."""

_seen: Cache[bool] = Cache(64)
_passes: Cache[_Pass] = Cache(16)
_recipe_of, _inputs_of = operator.attrgetter("recipe"), operator.attrgetter("inputs")
_serial_of, _may_decompose = operator.attrgetter("serial"), operator.attrgetter("may_decompose")


class Playback:
    """The records behind some heads, and how they are connected."""

    def __init__(self, heads: Sequence[Tensor]) -> None:
        self.records = tape.records_behind(heads)
        self.variables: list[Tensor] = []
        """One value of each variable."""
        self._numbers: dict[Any, int] = {record: i for i, record in enumerate(self.records)}
        self._recipes = list(map(_recipe_of, self.records))
        inputs = itertools.chain.from_iterable(map(_inputs_of, self.records))
        self._wiring = list(map(self._name, inputs))
        self._heads = tuple(map(self._name, heads))
        self.is_tied = False

    def _name(self, tensor: Tensor) -> _Source | int | None:
        """A name that is the same in every tape like this one: a variable's is an int."""
        history = tensor.history
        if history is None:
            return None
        if type(history) is tuple:
            return self._numbers.get(history[0], -1), history[1]
        if history not in self._numbers:
            self._numbers[history] = len(self.variables)
            self.variables.append(tensor)
        return self._numbers[history]

    def gradients(
        self, seeds: Sequence[Tensor], wanted: Sequence[Tensor], ctx: Context, *, create_graph: bool
    ) -> list[Tensor | None]:
        """The cotangents of `wanted`, given those of the heads; None where one is zero."""
        names = tuple(map(self._name, wanted))
        self.is_tied = any(map(_may_decompose, self._recipes)) and self._meets_small_gap(ctx)
        if self.is_tied:
            self._name_constants()
        if not create_graph and not watch.is_on():
            serials, heads = tuple(map(_serial_of, self._recipes)), tuple(map(TYPE_OF, seeds))
            key = (serials, *self._wiring, self._heads, heads, names, self.is_tied)
            try:
                if kept := _passes.get(key):
                    return kept.run(self.records, seeds)
                if hash(key) in _seen:
                    return _passes.put(key, _Pass(self, seeds, names, ctx)).run(self.records, seeds)
                _seen.put(hash(key), True)
            except (MXNetError, MemoryError):
                pass  # it fails again below, where the error names its op
        with _Graph(self, seeds, ctx) as graph:
            pull_back = functools.partial(
                graph.pull_back, seeds, names, lambda entry: self._tensor(graph, entry)
            )
            with tape.Recording(ctx, record=create_graph and not self.is_tied):
                found = pull_back(is_tied=self.is_tied)
            if create_graph and self.is_tied:
                # The plain formulas go on the tape, whose next pass meets the same gap.
                with tape.Recording(ctx, record=True), watch.debug_nans(False):
                    pairs = zip(pull_back(is_tied=False), found, strict=True)
                    found = [y if x is None else corrected(x, y) for x, y in pairs]
        return cast(list[Tensor | None], found)

    def _meets_small_gap(self, ctx: Context) -> bool:
        """Whether it may: the values within a loop or a branch are not on the tape."""
        spectra, num_fractions = [], 0
        for record in self.records:
            for op, inputs, attrs, outputs in record.recipe.calls:
                if op is limits:
                    num_fractions += 1
                elif op in DECOMPOSITIONS and type(s := record.tensor(outputs[1])) is Tensor:
                    spectra.append((s, divides_by_values(op, record.recipe.types[inputs[0]])))
                elif ("body" in attrs or "rules" in attrs) and holds(op, attrs, DECOMPOSITIONS):
                    return True
        for s, at_zero in spectra:
            order = 1 + -(-num_fractions // len(spectra))
            with tape.Recording(ctx, record=False):
                if cast(Tensor, has_small_gap(s, at_zero=at_zero, order=order)).data:
                    return True
        return False

    def _name_constants(self) -> None:
        """Give equal constants one name, so that the limit pass sees which calls are the same."""
        names: dict[Any, _Source] = {}
        uses = [(x, record.time) for record in self.records for x in record.inputs]
        for place, (x, time) in enumerate(uses):
            maker = x.history[0].recipe.op if type(x.history) is tuple else None
            if x.history is None or maker is scalar_like:
                seen = min(x.version[0], time)
                key = (x.dtype, x.data.tobytes()) if not x.shape and seen < time else (x, seen)
                self._wiring[place] = names.setdefault(key, (-2, len(names)))

    def _tensor(self, graph: _Graph, entry: Entry) -> Tensor:
        position, number = graph.sources[entry]
        return self.records[position].tensor(number)

    def release(self) -> None:
        """Free what the records have saved."""
        for record in self.records:
            record.inputs, record.values = (), []


class _Graph:
    """A tape as a typed graph, which lasts for a `with` block."""

    def __init__(self, playback: Playback, seeds: Sequence[Tensor], ctx: Context) -> None:
        self.sources: dict[Entry, _Source] = {}
        """The first call that met each value, which notices any later change to it."""
        self._ctx = ctx
        self._named: dict[Any, Entry] = {}
        self._nodes: list[Node] = []
        wiring = iter(playback._wiring)
        for position, recipe in enumerate(playback._recipes):
            names = itertools.islice(wiring, recipe.input_count)
            entries = list(map(self._entry, names, recipe.types))
            origin = Origin(recipe.op.title)
            for op, inputs, attrs, outputs in recipe.calls:
                types, operands = [recipe.types[n] for n in outputs], [entries[n] for n in inputs]
                self._nodes.append(Node(op, operands, attrs, types=types, origin=origin))
                entries += self._nodes[-1].outputs
            for number, entry in enumerate(entries):
                self._named[position, number] = entry
                self.sources.setdefault(entry, (position, number))
        types = [TensorType(x.shape, x.dtype) for x in seeds]
        self._heads = list(map(self._entry, playback._heads, types))

    def _entry(self, name: Any, type_: TensorType) -> Entry:
        if name is None or name not in self._named:
            self._nodes.append(Node(None, types=[type_]))
            self._named[name] = self._nodes[-1].outputs[0]
        return self._named[name]

    def pull_back(
        self, seeds: Sequence[Value], names: Sequence[Any], value_of: Any, *, is_tied: bool
    ) -> list[Any]:
        """The cotangents of the values with these names, in the current mode."""
        wanted = [self._named[name] for name in names if name in self._named]
        heads = list(zip(self._heads, seeds, strict=True))
        if is_tied:
            variables = {entry for name, entry in self._named.items() if type(name) is int}
            found = iter(backpropagate_at_ties(heads, wanted, value_of, variables, self._ctx))
        else:
            found = iter(backpropagate(heads, wanted, value_of))
        return [next(found) if name in self._named else None for name in names]

    def __enter__(self) -> _Graph:
        return self

    def __exit__(self, *_: object) -> None:
        for node in self._nodes:
            node.outputs = ()  # else only the cycle collector could free the node


class _Pass:
    """The kernel calls of one tape's reverse pass."""

    def __init__(
        self, playback: Playback, seeds: Sequence[Tensor], names: Sequence[Any], ctx: Context
    ) -> None:
        kernels = self._kernels = Kernels(ctx)
        heads = [kernels.new_slot(TensorType(x.shape, x.dtype)) for x in seeds]
        saved: dict[Entry, Slot] = {}

        def value_of(entry: Entry) -> Slot:
            if entry not in saved:
                saved[entry] = kernels.new_slot(TensorType(entry.shape, entry.dtype))
            return saved[entry]

        with _Graph(playback, seeds, ctx) as graph, kernels:
            found = graph.pull_back(heads, names, value_of, is_tied=playback.is_tied)
        self._results = [None if x is None else kernels.slot(x).place for x in found]
        read = kernels.keep_only(place for place in self._results if place is not None)
        self._loads = [(x.place, *graph.sources[e]) for e, x in saved.items() if x.place in read]

    def run(self, records: Sequence[tape.Record], seeds: Sequence[Tensor]) -> list[Tensor | None]:
        values = self._kernels.blank.copy()
        values[: len(seeds)] = [seed.data for seed in seeds]
        # If the clock has moved for nothing but these records, then no value has changed.
        is_intact = not records or tick() - records[0].time == len(records)
        for place, position, number in self._loads:
            record = records[position]
            if not is_intact:
                values[place] = record.tensor(number).data
            elif number < len(record.inputs):
                values[place] = record.inputs[number].data
            else:
                values[place] = record.values[record.recipe.places[number]]
        self._kernels.run(values)
        return [None if place is None else Tensor(values[place]) for place in self._results]
