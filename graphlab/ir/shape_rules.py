"""Reusable pieces of FInferShape.

A shape rule runs once the ranks of its inputs are known. A rank rule is how they become known
backwards: it gets the ranks of the inputs and then the outputs, None where unknown, and returns
those that follow.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from graphlab.errors import AllocationError, ArgumentError, AxisError, ShapeError
from graphlab.ir.dims import Shape, Size
from graphlab.ir.solver import Solver

MAX_RANK = 32
MAX_ELEMENTS = 2**58
"""Up to here, offsets in bytes fit 64 bits."""

Ranks: TypeAlias = Sequence[int | None]
RankRule: TypeAlias = Callable[..., Ranks]


def same_rank(ranks: Ranks, **_: Any) -> Ranks:
    """All inputs and outputs have one rank."""
    known = max((rank for rank in ranks if rank is not None), default=None)
    return [known] * len(ranks)


def same_shape(solver: Solver, first: Shape, *others: Shape, **_: Any) -> Shape:
    """All inputs and the output have one shape."""
    for other in others:
        solver.equal_shapes(first, other, "the operands must have the same shape")
    return first


def broadcast_shape(solver: Solver, *shapes: Shape, **_: Any) -> Shape:
    """The inputs broadcast as in NumPy."""
    return solver.broadcast(*shapes)


def require_addressable(shapes: Iterable[Shape]) -> None:
    """Refuse shapes that not even a view can have."""
    for shape in shapes:
        if math.prod([size for size in shape if isinstance(size, int) and size]) > MAX_ELEMENTS:
            raise AllocationError(f"an array of shape {shape} does not fit in any memory")


def normalize_axis(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise AxisError(f"axis {axis} is out of range for an array of rank {rank}")
    return axis % rank


def normalize_axes(axes: Iterable[int], rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in the order given."""
    result = tuple(normalize_axis(axis, rank) for axis in axes)
    if len(set(result)) < len(result):
        raise ShapeError(f"the axes {result} hold one axis twice")
    return result


def chosen_axes(axis: Iterable[int] | None, rank: int) -> tuple[int, ...]:
    """The axes that NumPy's parameter `axis` names: all of them if it is None."""
    return normalize_axes(range(rank) if axis is None else axis, rank)


def collapsed(shape: Shape, axes: Sequence[int]) -> Shape:
    """The shape with size 1 on these axes, which count from the front."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def inverse_order(order: Sequence[int]) -> tuple[int, ...]:
    """The axes of the transpose that undoes one by `order`."""
    return tuple(map(order.index, range(len(order))))


class Pattern:
    """A shape rule written as text, such as `(..., m, k), (..., k, n) -> (..., m, n)`.

    Equal letters are equal sizes, and `...` is one batch shape that all operands share.
    """

    def __init__(self, text: str, input_names: Sequence[str]) -> None:
        inputs, _, outputs = text.partition("->")
        self.inputs, self.outputs = _split(inputs), _split(outputs)
        self.input_names = input_names
        letters = {letter for operand in self.inputs for letter in operand}
        if len(self.inputs) != len(input_names) or not self.outputs:
            raise ArgumentError(f"{text!r} must describe {tuple(input_names)} and the outputs")
        if unbound := {letter for operand in self.outputs for letter in operand} - letters:
            raise ArgumentError(f"no input of {text!r} has the sizes {sorted(unbound)}")

    def ranks(self, ranks: Ranks, **_: Any) -> Ranks:
        """The rank rule that the pattern implies."""
        operands = self.inputs + self.outputs
        known = zip(operands, ranks, strict=True)
        extra = next((r - len(p) for p, r in known if r is not None and "..." in p), None)
        return [
            len(p) if "..." not in p else None if extra is None else len(p) + max(extra, -1)
            for p in operands
        ]

    def __call__(self, solver: Solver, *shapes: Shape, **_: Any) -> Shape | list[Shape]:
        seen: dict[str, tuple[Any, str]] = {}
        for name, letters, shape in zip(self.input_names, self.inputs, shapes, strict=True):
            batched = letters[:1] == ["..."]
            split = len(shape) - len(letters) + batched
            if split < 0 or (split and not batched):
                raise ShapeError(f"{name} must have a shape like ({', '.join(letters)})")
            if batched:
                batch, owner = seen.setdefault("...", (shape[:split], name))
                solver.equal_shapes(
                    batch, shape[:split], f"the batch axes of {owner} and {name} must match"
                )
            for axis, letter in enumerate(letters[batched:], start=split):
                place = f"axis {axis} of {name}"
                size, owner = seen.setdefault(letter, (shape[axis], place))
                square = f"{name} must be square: " if letters[-2:] == [letter] * 2 else ""
                solver.equal(size, shape[axis], f"{square}{owner} must match {place}")

        def fill(letters: list[str]) -> Shape:
            sizes: list[Size] = []
            for letter in letters:
                sizes += seen[letter][0] if letter == "..." else [seen[letter][0]]
            return tuple(sizes)

        results = [fill(letters) for letters in self.outputs]
        return results if len(results) > 1 else results[0]


def _split(text: str) -> list[list[str]]:
    if stray := re.search(r"[^\w\s.,()]", text):
        advice = "compute sizes in a function, under @op.shape"
        raise ArgumentError(f"a shape pattern holds only names, not {stray[0]!r}: {advice}")
    return [re.findall(r"\.\.\.|\w+", operand) for operand in re.findall(r"\((.*?)\)", text)]
