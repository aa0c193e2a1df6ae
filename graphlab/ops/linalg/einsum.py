"""Einstein summation, as transposes, sums and matrix products."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.errors import ArgumentError, DTypeError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BLAS_TYPES, BOOL, FLOAT16, FLOAT32, INT64, DType, Promoting
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.structure import diagonal
from graphlab.ops.reduce.totals import reduce_sum

_Labels = tuple[str, ...]
"""A letter for each axis. The axes of an ellipsis are "-1", "-2" and so on from its end."""

_TYPICAL_SIZE = 64
"""Stands in for a symbolic size when the order of the products is chosen."""


class _Term(NamedTuple):
    value: Value
    labels: _Labels

    def grouped(self, *groups: Sequence[str]) -> Value:
        """One axis for each group of labels. A label that the term lacks counts as size 1."""
        sizes = dict(zip(self.labels, self.value.shape, strict=True))
        order = [self.labels.index(label) for group in groups for label in group if label in sizes]
        shape = tuple(math.prod(sizes.get(label, 1) for label in group) for group in groups)
        return self.value.transpose(order).reshape(shape)

    def arranged(self, labels: Sequence[str]) -> Value:
        return self.grouped(*([label] for label in labels))

    def summed(self, keep: Collection[str]) -> _Term:
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in keep)
        if not axes:
            return self
        kept = tuple(label for label in self.labels if label in keep)
        return _Term(_Term(reduce_sum(self.value, axes=axes), self.labels).only(kept), kept)

    def only(self, labels: _Labels) -> Value:
        """Without the other axes, which have size 1."""
        return self.value.reshape(tuple(self.value.shape[self.labels.index(i)] for i in labels))


def _split(subscripts: str, count: int) -> tuple[list[str], str]:
    """The subscripts of the inputs and of the output, with "." for an ellipsis."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    for text in (*left.split(","), output):
        if not re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", text):
            raise ArgumentError(f"subscripts are letters and at most one '...', not {text!r}")
    left, output = left.replace("...", "."), output.replace("...", ".")
    inputs = left.split(",")
    if len(inputs) != count:
        raise ArgumentError(f"{subscripts!r} describes {len(inputs)} operands, not {count}")
    if not arrow:
        once = [letter for letter, n in Counter(left).items() if n == 1 and letter.isalpha()]
        output = "." * ("." in left) + "".join(sorted(once))
    for letter in output.replace(".", ""):
        if output.count(letter) > 1 or letter not in left:
            raise ArgumentError(f"the output's {letter!r} must occur once there, and in an input")
    return inputs, output


def _labels(subscripts: str, ranks: Sequence[int]) -> tuple[list[_Labels], _Labels]:
    inputs, output = _split(subscripts, len(ranks))
    extras = [rank - len(text.replace(".", "")) for text, rank in zip(inputs, ranks, strict=True)]
    for position, (text, extra) in enumerate(zip(inputs, extras, strict=True)):
        if extra < 0 or (extra and "." not in text):
            text = text.replace(".", "...")
            raise ShapeError(f"{text!r} does not fit operand {position}, of rank {ranks[position]}")
    if max(extras) and "." not in output:
        raise ShapeError("the output needs '...' for the axes that the inputs' '...' stand for")

    def spelled(text: str, extra: int) -> _Labels:
        before, dot, after = text.partition(".")
        return (*before, *map(str, range(-extra if dot else 0, 0)), *after)

    return list(map(spelled, inputs, extras)), spelled(output, max(extras))


def _ranks(ranks: Ranks, *, subscripts: str) -> Ranks:
    inputs, output = _split(subscripts, len(ranks) - 1)
    return [None if "." in text else len(text) for text in (*inputs, output)]


def _shape(solver: Solver, *shapes: Shape, subscripts: str) -> Shape:
    inputs, output = _labels(subscripts, [len(shape) for shape in shapes])
    sizes: dict[str, Size] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: dict[str, Size] = {}
        for label, size in zip(labels, shape, strict=True):
            reason = f"the axes that one operand calls {label!r} must match"
            solver.equal(own.setdefault(label, size), size, reason)
        for label, size in own.items():
            pair = (sizes.get(label, size),), (size,)
            try:
                (sizes[label],) = solver.broadcast(*pair, equal_by_default=True)
            except ShapeError as error:
                raise error._within(f"subscript {label if label.isalpha() else '...'!r}") from None
    return tuple(sizes[label] for label in output)


def _result_type(*dtypes: DType, dtype: DType | None, **_: str) -> DType:
    promoted = np.result_type(*dtypes)
    if dtype is not None and not np.can_cast(promoted, dtype):
        raise DTypeError(f"{promoted} cannot be cast safely to the dtype {dtype}")
    return promoted if dtype is None else dtype


def _without_repeats(term: _Term) -> _Term:
    """Take the diagonal of each pair of axes that share a label."""
    value, labels = term
    for first, second in itertools.combinations(range(len(labels)), 2):
        if labels[first] == labels[second]:
            rest = [axis for axis in range(len(labels)) if axis not in (first, second)]
            value = diagonal(value.transpose([*rest, first, second]))
            return _without_repeats(_Term(value, tuple(labels[axis] for axis in (*rest, first))))
    return term


def _stretched(term: _Term, sizes: dict[str, Size]) -> _Term:
    """The term with each label at its full size. It is constant along an axis of size 1."""
    pairs = zip(term.labels, term.value.shape, strict=True)
    labels = tuple(label for label, size in pairs if size != 1 or sizes[label] == 1)
    return _Term(term.only(labels).broadcast_to(tuple(sizes[label] for label in labels)), labels)


def _product(a: _Term, b: _Term, keep: Collection[str], sizes: dict[str, Size]) -> _Term:
    a, b = a.summed({*keep, *b.labels}), b.summed({*keep, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in keep]
    inner = [label for label in a.labels if label not in keep]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    labels = (*batch, *rows, *columns)
    if not inner or not (rows or columns) or a.value.dtype not in BLAS_TYPES:
        every = (*labels, *inner)
        return _Term(a.arranged(every) * b.arranged(every), every).summed(keep)
    stacked = [[label] for label in batch]
    product = a.grouped(*stacked, rows, inner) @ b.grouped(*stacked, inner, columns)
    return _Term(product.reshape(tuple(sizes[label] for label in labels)), labels)


def _contract(terms: list[_Term], output: _Labels, sizes: dict[str, Size]) -> _Term:
    """Multiply pair by pair, always the pair that shrinks the data most."""

    def others(pair: tuple[int, ...]) -> list[_Term]:
        return [term for position, term in enumerate(terms) if position not in pair]

    def needed(pair: tuple[int, ...]) -> set[str]:
        return set(output).union(*(term.labels for term in others(pair)))

    def elements(labels: Collection[str]) -> int:
        return math.prod(n if isinstance(n := sizes[i], int) else _TYPICAL_SIZE for i in labels)

    def growth(pair: tuple[int, ...]) -> int:
        a, b = (terms[position].labels for position in pair)
        return elements({*a, *b} & needed(pair)) - elements(a) - elements(b)

    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=growth)
        terms = [_product(terms[pair[0]], terms[pair[1]], needed(pair), sizes), *others(pair)]
    return terms[0].summed(output)


@composite(
    "_npi_einsum",
    shape=_shape,
    ranks=_ranks,
    dtypes=Promoting(_result_type),
    ignored=["optimize"],
    samples=[
        sample((2, 3), (3, 4), subscripts="ij,jk"),
        sample((2, 3, 3), subscripts="...ii->..."),
        sample((2, 1, 3), (4, 3, 2), (2,), subscripts="...i,...ij,j->j..."),
    ],
)
def einsum(*operands: Value, subscripts: str, dtype: DType | None = None) -> Value:
    """NumPy's einsum: the product of the operands, summed over the labels that the output lacks."""
    inputs, output = _labels(subscripts, [x.ndim for x in operands])
    dtype = _result_type(*[x.dtype for x in operands], dtype=dtype)
    working = {BOOL: INT64, FLOAT16: FLOAT32}.get(dtype, dtype)
    terms = [
        _without_repeats(_Term(x.astype(working), labels))
        for x, labels in zip(operands, inputs, strict=True)
    ]
    seen: dict[str, list[Size]] = {}
    for term in terms:
        for label, size in zip(term.labels, term.value.shape, strict=True):
            seen.setdefault(label, []).append(size)
    sizes = {label: functools.reduce(_broadcast, found) for label, found in seen.items()}
    result = _contract([_stretched(term, sizes) for term in terms], output, sizes)
    return result.arranged(output).astype(dtype)


def _broadcast(a: Size, b: Size) -> Size:
    return a if a == b else dims.broadcast(a, b)
