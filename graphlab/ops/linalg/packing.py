"""Diagonals and triangles, kept as vectors."""

from collections.abc import Iterator
from typing import Any

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, library_call
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BLAS_TYPES
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Pattern
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.structure import embed_diagonal

_PACK = Pattern("(..., n, n) -> (..., n)", ["A"])
_UNPACK = Pattern("(..., n) -> (..., n, n)", ["A"])
_CHOICES: list[dict[str, Any]] = [{}, {"lower": False}, {"offset": 1}, {"offset": -2}]


@composite(
    "_linalg_makediag",
    ranks=_UNPACK.ranks,
    dtypes=BLAS_TYPES,
    samples=[sample((3,)), sample((2, 3), offset=-1), sample((2,), offset=2)],
)
def makediag(A: Value, *, offset: int = 0) -> Value:
    """Square matrices with each vector on a diagonal, an upper one if `offset` is positive."""
    order = A.shape[-1] + abs(offset)
    return embed_diagonal(A, order, order, offset)


@makediag.shape
def _makediag_shape(solver: Solver, A: Shape, *, offset: int) -> Shape:
    _UNPACK(solver, A)
    return (*A[:-1], *[A[-1] + abs(offset)] * 2)


def _lines(matrix: Buffer, packed: Buffer, offset: int, lower: bool) -> Iterator[tuple[Any, Any]]:
    """Each row of a lower triangle, or column of an upper one, with its place in the vector."""
    rows = matrix if offset < 0 or (offset == 0 and lower) else matrix.swapaxes(-1, -2)
    for i in range(matrix.shape[-1] - abs(offset)):
        start = _triangular(i)
        yield rows[..., i + abs(offset), : i + 1], packed[..., start : start + i + 1]


def _triangular(side: Any) -> Any:
    return side * (side + 1) // 2


def _side(length: Size) -> Size:
    """The inverse of `_triangular`, as a name plus a number where that is what it is."""
    side: Size = (2 * length) ** 0.5 // 1
    if isinstance(length, int):
        return int(side)  # type: ignore[arg-type]
    for name in length.names if len(length.names) == 1 else ():
        far = 2**20
        guess: Size = dims.named(name) + _side(length.evaluate(**{name: far})) - far
        side = guess if _triangular(guess) == length else side
    return side


@library_call(
    "_linalg_extracttrian",
    flops="0",
    ranks=_PACK.ranks,
    dtypes=BLAS_TYPES,
    samples=[sample((2, 4, 4), **choice) for choice in _CHOICES],
)
def extracttrian(
    lib: Library, out: Buffer, A: Buffer, *, offset: int = 0, lower: bool = True
) -> None:
    """A triangle of square matrices as vectors: a lower one by rows, an upper one by columns.

    It starts at the diagonal `offset`, and is the upper one if that is positive. `lower` decides
    only for an offset of 0.
    """
    for line, part in _lines(A, out, offset, lower):
        lib.copy(line, part)


@extracttrian.shape
def _extracttrian_shape(solver: Solver, A: Shape, *, offset: int) -> Shape:
    _PACK(solver, A)
    if offset:
        solver.at_most(abs(offset), A[-1], "|offset| must not exceed the order of A")
    return (*A[:-2], _triangular(A[-1] - abs(offset)))


@library_call(
    "_linalg_maketrian",
    flops="0",
    ranks=_UNPACK.ranks,
    dtypes=BLAS_TYPES,
    samples=[sample((2, 6), **choice) for choice in _CHOICES],
)
def maketrian(lib: Library, out: Buffer, A: Buffer, *, offset: int = 0, lower: bool = True) -> None:
    """The inverse of `extracttrian`, with zeros outside the triangle."""
    lib.fill(out, 0)
    for line, part in _lines(out, A, offset, lower):
        lib.copy(part, line)


@maketrian.shape
def _maketrian_shape(solver: Solver, A: Shape, *, offset: int) -> Shape:
    _UNPACK(solver, A)
    side = _side(A[-1])
    if isinstance(side, int) and _triangular(side) != A[-1]:
        raise ShapeError(f"a triangle has 1, 3, 6, 10, ... elements, not {A[-1]}")
    solver.equal(_triangular(side), A[-1], "the elements of a triangle must match the length of A")
    return (*A[:-1], *[side + abs(offset)] * 2)


extracttrian.gradient("A")(lambda grad, out, A, **where: maketrian(grad, **where))
maketrian.gradient("A")(lambda grad, out, A, **where: extracttrian(grad, **where))
