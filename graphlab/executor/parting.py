"""Parting: derivatives at a tie, from the plain formulas at points nearby.

A smooth loss has smooth derivatives, and the plain formulas give them wherever nothing is tied.
So move off the tie by t, and extrapolate to t = 0. `docs/ties.md` has the steps and their reasons.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from graphlab import _forks
from graphlab._tuples import NamedTuple
from graphlab.context import Buffer, Context, allocate_each, to_device, to_host
from graphlab.errors import ArgumentError, LinAlgError
from graphlab.executor.extrapolation import (
    MAX_POINTS,
    MIN_POINTS,
    Estimate,
    Packing,
    Vector,
    from_both_sides,
    from_one_side,
)
from graphlab.executor.frame import Frame
from graphlab.executor.places import Store
from graphlab.executor.program import Job, Program
from graphlab.ir import watch
from graphlab.ir.dtypes import DType, is_inexact
from graphlab.ir.graph import bulk_allocation, types_of
from graphlab.ir.subgraph import Subgraph
from graphlab.passes.probe import make_probe
from graphlab.passes.tallies import derived, order_of

_FIRST_STEP, _LAST_STEP = 2.0**-4, 2.0**-36
_JIGGLE = 50
"""Rounding units: a nudge that changes little but the rounding errors."""
_STILL_TIED = 1e13
"""The crowding above which a move has not parted the values."""
_GOOD, _PARTED, _PASSABLE = 30, 100, 1e4
"""Errors, in units of the goal: one that ends the search at the first two orders, the rounding
that a first step may leave, and the most that is given out."""


class Parting:
    """The outputs of a graph with fractions in it, at any gap. Only `movable` inputs move."""

    def __init__(self, ctx: Context, graph: Subgraph, movable: Sequence[bool] = ()) -> None:
        with bulk_allocation():
            probe, leading, self.precision, self.is_pure = make_probe(graph)
            self._program = Program(Job(ctx, probe.inputs, list(map(Store, probe.outputs))))
        self.ctx, self.order, self.derived = ctx, order_of(graph.nodes), derived(graph.outputs)
        self.types, self._probe = types_of(graph.outputs), probe
        self.moving = [
            i for i, leads in enumerate(leading) if leads and (not movable or movable[i])
        ]

    def __call__(self, inputs: Sequence[Buffer]) -> list[Buffer]:
        pairs = zip(inputs, self._probe.inputs, strict=False)
        operands = [x.astype(entry.dtype, order="C") for x, entry in pairs]
        with np.errstate(all="ignore"), watch.debug_nans(False):
            found = zip(_Search(self, operands).results(), self.types, strict=True)
            return [to_device(self.ctx, np.asarray(x, dtype, order="C")) for x, (_, dtype) in found]

    def run(self, frame: Frame, operands: Sequence[Buffer]) -> list[Vector]:
        """The outputs of the probe, on the host."""
        outputs = allocate_each(self.ctx, types_of(self._probe.outputs))
        own = Frame(frame.arena, [*operands, *outputs])
        self._program.forward(own)
        frame.share_arena(own)
        return list(map(to_host, outputs))


def _goal(dtype: DType) -> float:
    """The relative error at which nothing more is worth doing."""
    return 1e-7 if is_inexact(dtype) and np.finfo(dtype).bits < 64 else 1e-10


class _Move(NamedTuple):
    """The rates of each input in proportion to its elements, and freely; then the two nudges."""

    scaled: float = 0
    free: float = 0
    nudge: float = 0
    other_nudge: float = 0
    floor: float = 0
    """The size that a smaller array counts as having, in all but the first."""


class _Sample(NamedTuple):
    outputs: list[Vector]
    crowding: float
    cautious_crowding: float
    """By the yardstick, in case the values are tiny on the scale of the loss."""
    choices: Vector


class _Search:
    """One call. An error is measured in units of the goal, against the size of its matrix."""

    def __init__(self, parting: Parting, operands: Sequence[Buffer]) -> None:
        self._parting, self._operands, self._frame = parting, operands, Frame(None, [])
        self._goals = [_goal(dtype) for _, dtype in compress(parting.types, parting.derived)]
        self._jiggle, self._least_goal = _JIGGLE * parting.precision, min(self._goals, default=1)
        self._sample = functools.cache(self._run)
        self._failure: LinAlgError | ArgumentError | None = None

    def results(self) -> list[Vector]:
        here = self._run(_Move(), 0)
        if here and self._parting.is_pure and self._rounding(here.cautious_crowding) <= 1:
            return here.outputs
        jiggled = [self._run(move, self._jiggle) for move in (_Move(nudge=1), _Move(other_nudge=1))]
        samples = list(filter(None, [here, *jiggled]))
        if not samples:
            assert self._failure
            raise self._failure
        first, outputs = samples[0], list(compress(samples[0].outputs, self._parting.derived))
        if not any(x.size for x in outputs):
            return first.outputs
        self._packing = Packing(outputs)
        self._goal = self._packing.spread(self._goals)
        # A choice that rounding errors change is at a corner, or follows the order within a tie.
        self._choices, self._close_by = first.choices, self._vector(samples[-1])
        self._firm = np.all([x.choices == first.choices for x in samples], axis=0)
        found = iter(self._packing.unpack(self._best(self._plain(samples))))
        pairs = zip(first.outputs, self._parting.derived, strict=True)
        return [next(found) if is_derived else x for x, is_derived in pairs]

    def _plain(self, samples: Sequence[_Sample]) -> Estimate:
        """The plain formulas, which stand where a jiggle leaves them so, as in an untied matrix."""
        value, *others = values = list(map(self._vector, samples))
        differences = [value - x for x in others] if len(others) == 2 else [value * np.inf]
        if self._tiny:  # a diagonal one can lose its slopes, and show no noise for it
            differences.append(self._packing.peaks(self._tiny.error))
        plain = Estimate.of(value, value, *differences)
        plain.error[plain.error > 0.01 * self._size(plain)] = np.inf
        if not all(np.isfinite(to_host(x)).all() for x in self._operands):
            plain.error[~np.isfinite(values).any(axis=0)] = 0
        return plain

    def _best(self, plain: Estimate) -> Vector:
        good = min(_GOOD ** max(self._parting.order - 1, 1), _PASSABLE)
        if self._shortfall(plain) <= _GOOD:
            return plain.value
        found = [plain]
        # Only a first derivative has a subgradient.
        for sides in [(1, -1), (1,)][: 1 + (self._parting.order == 1)]:
            for estimate in self._estimates(plain, sides):
                if self._shortfall(estimate) <= good:
                    return estimate.value
                found.append(estimate)
            if self._shortfall(best := min(found, key=self._shortfall)) <= _PASSABLE:
                return best.value
            if self._is_real_gap(plain):
                return plain.value
        raise LinAlgError(
            "svd or eigh has a repeated or zero value, and there is no derivative: the loss is not "
            "smooth at this point, or too close to one where it is not"
        )

    @_forks.cached_property
    def _tiny(self) -> Estimate | None:
        """If some matrix is tiny: the result at a move on its own scale, and its rounding error."""
        sample = self._sample(nudge := _Move(nudge=1), _FIRST_STEP)
        if not sample or sample.cautious_crowding <= 4 * sample.crowding:
            return None
        value, twin = self._vector(sample), self._run(nudge, _FIRST_STEP + self._jiggle)
        return Estimate.of(value, value, value - self._vector(twin or sample))

    def _estimates(self, plain: Estimate, sides: Sequence[int]) -> Iterator[Estimate]:
        """Tiny matrices also move on the scale of 1, and first if rounding drowns their own."""
        floors = [0] if not self._tiny else [0, 1] if self._shortfall(self._tiny) <= 1 else [1, 0]
        for floor in floors:
            yield from self._estimates_above(floor, plain, sides)

    def _estimates_above(
        self, floor: float, plain: Estimate, sides: Sequence[int]
    ) -> Iterator[Estimate]:
        """Moving the inputs keeps together what belongs together, so it comes first if it parts."""
        scaled, free, put_off = _Move(scaled=1), _Move(free=1, floor=floor), []
        for move in ([free] if floor else [scaled, free]) if self._parting.moving else ():
            sample = self._sample(move, _FIRST_STEP)
            if (
                sample
                and self._rounding(sample.cautious_crowding if floor else sample.crowding) > _PARTED
            ):
                put_off += [move] if sample.crowding < _STILL_TIED else []
            else:
                yield self._along(move, plain, sides)
        nudged = self._along(_Move(nudge=1, floor=floor), plain, sides)
        if self._shortfall(nudged) <= _PASSABLE:
            # Operands that move on their own prove nothing, unless another way gives the same.
            nearby = [self._sample(scaled, side * _FIRST_STEP**3) for side in sides]
            moves_inputs = all(map(self._keeps_choices, nearby))
            other = self._along(_Move(moves_inputs / 4, other_nudge=1, floor=floor), plain, sides)
            gap = np.where(nudged.error == 0, 0, nudged.value - other.value)
            yield Estimate.of(nudged.value, nudged.size, nudged.error, gap)
        for move in put_off:
            yield self._along(move, plain, sides)

    def _along(self, move: _Move, plain: Estimate, sides: Sequence[int]) -> Estimate:
        """Halve the step until the error is small, or rounding has taken over."""
        extrapolate = from_both_sides if len(sides) == 2 else from_one_side
        best, shortfall, t = plain, np.inf, _FIRST_STEP
        rows: list[list[Vector]] = []
        while t >= _LAST_STEP:
            samples = [self._sample(move, side * t) for side in sides]
            usable = [x for x in samples if x and self._keeps_choices(x)]
            if len(usable) < len(sides):
                rows, t = [], t / 4
                continue
            if max(x.crowding for x in usable) > _STILL_TIED:
                break
            if not rows and self._rounding(usable[0].cautious_crowding) <= _PARTED:
                best = best.improved(self._zeros(usable[0], self._run(move, t + self._jiggle)))
            rows = [*rows[1 - MAX_POINTS :], list(map(self._vector, usable))]
            if len(rows) >= MIN_POINTS:
                for count in range(MIN_POINTS, len(rows) + 1):
                    best = best.improved(self._agreeing(extrapolate(rows[-count:]), plain))
                before, shortfall = shortfall, self._shortfall(best)
                if shortfall <= 1 or before / 2 < shortfall <= _PASSABLE:
                    break
            t /= 2
        return plain if move == _Move(scaled=1) and self._hides_pole(best) else best

    def _hides_pole(self, estimate: Estimate) -> bool:
        """A move that keeps zeros may leave the vectors where a loss of them happens to be flat."""
        free, t = _Move(free=1), _FIRST_STEP**3
        if not (near := self._sample(free, t)) or not self._keeps_choices(near):
            return False
        peaks, value = functools.partial(self._packing.peaks, of_arrays=True), self._vector(near)
        is_large = peaks(value) > 30 * peaks(self._size(estimate))
        if not is_large.any():
            return False
        far, twin = self._sample(free, _FIRST_STEP), self._run(free, t + self._jiggle)
        if not (far and twin):
            return False
        noise = peaks(value - self._vector(twin))
        return bool((is_large & (peaks(value) > 30 * (peaks(self._vector(far)) + noise))).any())

    def _agreeing(self, estimate: Estimate, plain: Estimate) -> Estimate:
        """Without what contradicts the plain formulas, where they are roughly right.

        An array of zeros must be so close by as well, since the loss may have underflowed.
        """
        peaks = functools.partial(self._packing.peaks, of_arrays=True)
        estimate.error[(peaks(estimate.size) == 0) & (peaks(self._close_by) > 0)] = np.inf
        allowed = 100 * (self._packing.peaks(plain.error) + plain.error + estimate.error)
        allowed += self._goal * self._size(plain)
        estimate.error[np.abs(estimate.value - plain.value) > allowed] = np.inf
        return estimate

    def _zeros(self, sample: _Sample, twin: _Sample | None) -> Estimate:
        """A matrix of mere rounding errors is zero, and has no size to measure an error against."""
        value, peaks = self._vector(sample), self._packing.peaks
        noise = peaks(value - self._vector(twin or sample))
        is_zero = np.isfinite(value) & (peaks(value) < 30 * noise)
        return Estimate(np.zeros_like(value), np.where(is_zero, 0, np.inf), abs(value))

    def _is_real_gap(self, plain: Estimate) -> bool:
        """Whether the plain result is steady, and falls as the gap opens: then 1 / gap is true."""
        sample = self._sample(_Move(nudge=1), _FIRST_STEP)
        if not sample or not np.isfinite(plain.error).all():
            return False
        is_pole = self._size(plain) > 1e4 * self._packing.peaks(self._vector(sample))
        return self._shortfall(plain._replace(error=np.where(is_pole, 0, plain.error))) <= _PASSABLE

    def _size(self, estimate: Estimate) -> Vector:
        trusted = np.where(estimate.error <= 0.01 * estimate.size, estimate.size, 0)
        peaks = self._packing.peaks
        return peaks(trusted) + 1e-3 * peaks(trusted, of_arrays=True)

    def _shortfall(self, estimate: Estimate) -> float:
        ratios = estimate.error / (self._size(estimate) * self._goal)
        return float(np.where(estimate.error == 0, 0, ratios).max())

    def _rounding(self, crowding: float) -> float:
        """About the error that the divisions by gaps can cause."""
        error = self._parting.precision * np.float64(crowding) ** self._parting.order
        return float(error / self._least_goal)

    def _keeps_choices(self, sample: _Sample | None) -> bool:
        return bool(sample and (sample.choices == self._choices)[self._firm].all())

    def _vector(self, sample: _Sample) -> Vector:
        return self._packing.pack(list(compress(sample.outputs, self._parting.derived)))

    def _run(self, move: _Move, t: float) -> _Sample | None:
        """None if the point is outside the domain of some op."""
        ctx, operands, count = self._parting.ctx, list(self._operands), len(self._parting.types)
        for i, (x, scaled, free, size) in self._directions.items() if any(move[:2]) else ():
            moved = x + t * (move.scaled * scaled + move.free * np.maximum(size, move.floor) * free)
            operands[i] = to_device(ctx, np.asarray(moved, order="C"))
        operands += [
            to_device(ctx, np.array(float(t * rate))) for rate in (move.nudge, move.other_nudge)
        ]
        operands.append(to_device(ctx, np.array(float(move.floor))))
        try:
            found = self._parting.run(self._frame, operands)
        except (LinAlgError, ArgumentError) as error:
            self._failure = self._failure or error
            return None
        crowding, cautious, *choices = map(float, found[count:])
        return _Sample(found[:count], crowding, cautious, np.array(choices))

    @_forks.cached_property
    def _directions(self) -> dict[int, tuple[Vector, ...]]:
        rng = np.random.default_rng(0)
        inputs = {i: to_host(self._operands[i]) for i in self._parting.moving}
        return {i: (x, *_directions(x, rng)) for i, x in inputs.items()}


def _directions(x: Vector, rng: np.random.Generator) -> tuple[Vector, Vector, Vector]:
    """One that keeps zeros, signs and scales; a free one, and its size. Both keep x Hermitian."""
    x, axes = np.where(np.isfinite(x), x, 0), tuple(range(x.ndim)[-2:])
    largest = np.abs(x).max(axes, keepdims=True, initial=0)
    rates, free, imaginary = rng.uniform(-1, 1, (3, *x.shape))
    free = free + 1j * imaginary if x.dtype.kind == "c" else free
    if x.ndim > 1 and x.shape[-2] == x.shape[-1]:
        is_hermitian = (np.abs(x - x.conj().mT) <= 1e-6 * largest).all(axes, keepdims=True)
        rates, free = (np.where(is_hermitian, (E + E.conj().mT) / 2, E) for E in (rates, free))
    return x * rates, free, np.where(largest > 0, largest, 1)
