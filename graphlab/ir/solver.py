"""Equations between sizes.

A shape rule states each equation once. What is linear in one unknown is solved at once; the rest
waits until one of its names gets a value.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Dim, Shape, Size

_INT = frozenset([int])


class Contradiction(ShapeError):
    """Two sizes break a rule. `site` is what the solver was told it was working on."""

    def __init__(self, message: str, sizes: Shape = (), site: Any = None) -> None:
        super().__init__(message)
        self.sizes, self.site = sizes, site


class Undecided(ShapeError):
    """Raised by a rule whose result's rank depends on sizes that are not known yet."""


@dataclass(eq=False, repr=False)
class _Constraint:
    holds: Callable[[Size, Size], bool | None]  # None: cannot tell yet
    a: Size
    b: Size
    reason: str
    site: Any
    settled: bool = False


class Solver:
    """Collects what shape rules state, and solves for the unknowns."""

    def __init__(self) -> None:
        self.site: Any = None
        self.solved_at: dict[str, Any] = {}
        self._rounded: deque[tuple[Size, Size, Any]] = deque()
        self._partners: deque[tuple[Size, Size, Any]] = deque()
        self._values: dict[str, Size] = {}
        self._waiting: dict[str, list[_Constraint]] = defaultdict(list)
        self._queue: list[_Constraint] = []
        self._counter = itertools.count()

    def unknown(self) -> Dim:
        """A fresh size."""
        return dims.named(f"?{next(self._counter):09}")

    def equal(self, a: Size, b: Size, reason: str) -> None:
        """State that a = b. `reason` is the sentence for the error."""
        if a != b:
            self._state(self._solve, a, b, reason)

    def equal_shapes(self, a: Shape, b: Shape, reason: str) -> None:
        """State that two shapes are the same."""
        if a == b:
            return
        if len(a) != len(b):
            raise Contradiction(f"{reason}, but the ranks are {len(a)} and {len(b)}", (), self.site)
        for pair in zip(a, b, strict=True):
            self.equal(*pair, reason)

    def quotient(self, total: Size, part: Size, reason: str) -> Size:
        """The size q for which q * part = total."""
        rounded: Size = total // part
        if rounded * part == total or not isinstance(rounded, Dim):
            self.equal(rounded * part, total, reason)
            return rounded
        # An unknown can be solved from either side; `total // part` could not be undone.
        exact = self.unknown()
        self.equal(exact * part, total, reason)
        self._rounded.append((exact, rounded, self.site))
        return exact

    def at_most(self, a: Size, b: Size, reason: str) -> None:
        """State that a <= b."""
        self._state(_at_most, a, b, reason)

    def stretches(self, a: Size, b: Size, reason: str) -> None:
        """State that a is 1 or b."""
        if a not in (1, b):
            self._state(_stretches, a, b, reason)

    def broadcast(self, *shapes: Shape, equal_by_default: bool = False) -> Shape:
        """The shape to which `shapes` broadcast.

        With `equal_by_default`, a size that nothing else decides is taken from its partner.
        """
        result = shapes[0]
        for shape in shapes[1:]:
            if shape == result:
                continue
            pairs = list(itertools.zip_longest(reversed(result), reversed(shape)))[::-1]
            result = tuple(self._broadcast_sizes(a, b, equal_by_default) for a, b in pairs)
        return result

    def apply_last_resort(self, *, defaults: bool) -> bool:
        """Settle one size that no equation will, and say whether there was one.

        First come quotients, as `total // part`. Then, with `defaults`, an unknown size takes the
        one that it broadcasts with.
        """
        for pending in (self._rounded, self._partners)[: 1 + defaults]:
            while pending:
                *pair, self.site = pending.popleft()
                a, b = self.resolve(tuple(pair))
                if a != b and not (dims.is_known(a) and dims.is_known(b)):
                    self.equal(a, b, "a size that nothing else decides must match its partner")
                    return True
        return False

    def resolve(self, value: Any) -> Any:
        """A size, or nested tuples of sizes, in terms of what is still unknown."""
        if isinstance(value, tuple):
            is_open = self._values and not _INT.issuperset(map(type, value))
            return tuple(map(self.resolve, value)) if is_open else value
        if not isinstance(value, Dim) or self._values.keys().isdisjoint(value.names):
            return value
        if type(known := self._values.get(dims.bare_name(value) or "")) is int:
            return known
        # Iterative, because chains of solved names are as long as the graph is deep.
        stack = [name for name in value.names if name in self._values]
        while stack:
            inner = [n for n in dims.names_in(self._values[stack[-1]]) if n in self._values]
            stale = [n for n in inner if self._values.keys() & dims.names_in(self._values[n])]
            if stale:
                stack += stale
            else:
                name = stack.pop()
                self._values[name] = dims.substitute(self._values[name], self._values)
        return dims.substitute(value, self._values)

    def _broadcast_sizes(self, a: Size | None, b: Size | None, equal_by_default: bool) -> Any:
        if a is None or b is None or a == b:
            return b if a is None else a
        self._state(_compatible, a, b, "sizes that broadcast must be equal or 1")
        if equal_by_default and dims.names_in((a, b)):
            self._partners.append((a, b, self.site))
        return dims.broadcast(a, b)

    def _state(
        self, holds: Callable[[Size, Size], bool | None], a: Size, b: Size, reason: str
    ) -> None:
        current = self.site
        self._queue.append(_Constraint(holds, a, b, reason, current))
        try:
            while self._queue:
                self._check(self._queue.pop())
        finally:
            self.site = current

    def _check(self, constraint: _Constraint) -> None:
        if constraint.settled:
            return
        self.site = constraint.site
        stated = constraint.a, constraint.b
        now = self.resolve(stated)
        verdict = constraint.holds(*now)
        if verdict is None:
            for name in dims.names_in(now):
                self._waiting[name].append(constraint)
            return
        if not verdict:
            a, b = (
                str(value) if size == value or not dims.is_known(size) else f"{size} = {value}"
                for size, value in zip(stated, now, strict=True)
            )
            message = f"{constraint.reason}, but they are {a} and {b}"
            raise Contradiction(message, stated, constraint.site)
        constraint.settled = True

    def _solve(self, a: Size, b: Size) -> bool | None:
        for size, number in ((a, b), (b, a)):  # by far the most common equation
            if type(number) is int and number >= 0 and (bare := dims.bare_name(size)):
                self._assign(bare, number)
                return True
        difference = a - b
        if not isinstance(difference, Dim):
            return difference == 0
        # The newest of the solver's own unknowns goes first, so that the user's names survive;
        # and of those, the names on the left.
        left = dims.names_in(a)
        names = sorted(
            difference.names,
            key=lambda n: (n[0] == "?", n[0] == "_", dims.is_user_name(n) and n not in left, n),
            reverse=True,
        )
        candidates = [name for name in names if not dims.is_user_name(name)] or names
        solutions = []
        for name in candidates:
            line = dims.split_linear(difference, name)
            if line is None:
                continue
            slope, rest = line
            if not all(map(dims.is_user_name, dims.names_in(slope))):
                continue  # the slope may yet turn out to be 0
            value = -rest // slope
            if value * slope == -rest and (isinstance(slope, int) or candidates is not names):
                solutions.append((name, value))
            elif not dims.names_in(line):
                return False
        if not solutions:
            return None
        name, value = max(solutions, key=lambda solution: dims.never_negative(solution[1]))
        if isinstance(value, int) and value < 0:
            return False
        self._assign(name, value)
        if isinstance(value, Dim) and not dims.never_negative(value):
            self._queue.append(_Constraint(_at_most, 0, value, _NEGATIVE, self.site))
        return True

    def _assign(self, name: str, value: Size) -> None:
        self._values[name] = value
        self.solved_at[name] = self.site
        self._queue += self._waiting.pop(name, ())


class Checker(Solver):
    """A solver that only checks numbers, for shapes that have been solved already."""

    def _state(
        self, holds: Callable[[Size, Size], bool | None], a: Size, b: Size, reason: str
    ) -> None:
        if not dims.names_in((a, b)):
            super()._state(holds, a, b, reason)

    def quotient(self, total: Size, part: Size, reason: str) -> Size:
        rounded: Size = total // part
        self.equal(rounded * part, total, reason)
        return rounded


_NEGATIVE = "0 must not exceed a size"


def _at_most(a: Size, b: Size) -> bool | None:
    slack = b - a
    return None if isinstance(slack, Dim) else slack >= 0


def _stretches(a: Size, b: Size) -> bool | None:
    return True if a in (1, b) else None if dims.names_in((a, b)) else False


def _compatible(a: Size, b: Size) -> bool | None:
    return True if b == 1 else _stretches(a, b)
