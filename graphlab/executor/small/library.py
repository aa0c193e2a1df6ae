"""A library that computes nothing, and writes each request down as statements of a nest."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from graphlab.blas.library import Library, are_thin, as_tuple, where_or_zero
from graphlab.context import Buffer
from graphlab.executor.small import exponential, factorizations, householder, jacobi, products
from graphlab.executor.small.tiles import NestBuilder, Tile
from graphlab.ir.dtypes import BOOL, FLOAT16, DType
from graphlab.ir.loops import Loop, identity
from graphlab.ir.lowering import Move
from graphlab.ir.nests import ENDLESS, Array, Index, Role

_MAX_PRODUCT = 16**3
"""Multiplications. Beyond this BLAS wins, one matrix at a time."""


class Unsuited(Exception):
    """The request has no nest, or is better left to BLAS."""


class NestLibrary(Library):
    """Works on NumPy arrays that stand in for the nest's, so that kernels can take views."""

    def __init__(self) -> None:
        super().__init__()
        self.nest = NestBuilder()
        self._regions: list[tuple[int, int, Tile, Buffer]] = []

    def stand_in(self, array: Array) -> Buffer:
        """Declare an array of the nest."""
        storage = np.empty(array.size, array.dtype)
        self._declare(array, storage)
        return storage

    def adopt(self, view: Buffer, role: Role) -> Buffer:
        """Declare the memory that a view spans as an array of the nest. Gives its first element."""
        low, high = byte_bounds(view)
        self._declare(Array(role, view.dtype, (high - low) // view.itemsize), view)
        return view[(*(slice(-1, None) if step < 0 else slice(1) for step in view.strides), ...)]

    def scratch(self, shape: tuple[int, ...], dtype: DType) -> Buffer:
        return self.stand_in(Array(Role.LOCAL, dtype, math.prod(shape))).reshape(shape)

    def map(self, formula: Callable[..., Any], out: Buffer, *inputs: Buffer) -> None:
        outs = as_tuple(out)
        for cells in self._cells(outs[0].shape, [*inputs, *outs]):
            try:
                results = as_tuple(formula(*[cell[()] for cell in cells[: len(inputs)]]))
            except TypeError:  # the formula goes beyond the loop language
                raise Unsuited from None
            for cell, result in zip(cells[len(inputs) :], results, strict=True):
                cell[()] = result

    def loop(
        self,
        loop: Loop,
        parameters: Sequence[np.generic],
        shape: tuple[int, ...],
        arrays: Sequence[Buffer],
    ) -> None:
        """Run a fused loop, whose only combining writes are reductions."""
        inputs, outputs = arrays[: -len(loop.writes)], arrays[-len(loop.writes) :]
        targets = list(outputs)
        for position, (value, combine) in enumerate(loop.writes):
            if combine:
                dtype = loop.instructions[value].dtype
                targets[position] = self.scratch(outputs[position].shape, dtype)
                self.fill(targets[position], identity(combine, dtype))
        for cells in self._cells(shape, [*inputs, *targets]):
            values: list[Any] = []
            for function, dtype, operands in loop.instructions:
                if function == "load":
                    values.append(cells[operands[0]][()])
                elif function == "parameter":
                    values.append(self.nest.operand(parameters[operands[0]], dtype))
                else:
                    values.append(
                        self.nest.emit(function, dtype, *(values[n].index for n in operands))
                    )
            for cell, (value, combine) in zip(cells[len(inputs) :], loop.writes, strict=True):
                term = values[value]
                cell[()] = getattr(np, combine)(cell[()], term) if combine else term
        for target, out in zip(targets, outputs, strict=True):
            if target is not out:
                self.copy(target, out)

    def move(
        self, kind: Move, table: Buffer, dense: Buffer, indices: Sequence[Buffer], culprit: object
    ) -> None:
        """Get `table[indices]` into `dense`, or set it to that, or add that to it."""
        row, whole, given = table.shape[len(indices) :], self._tile(table), self._tile(dense)
        front = dense.shape[: dense.ndim - len(row)]
        tiles = [self._tile(np.broadcast_to(index, front)) for index in indices]
        for position in self.nest.indices(front):
            pairs = zip(tiles, table.shape, strict=False)
            places = [self.nest.locate(tile[position], size, culprit) for tile, size in pairs]
            for rest in self.nest.indices(row):
                cell, other = whole.at(*places, *rest), given.at(*position, *rest)
                if kind == "get":
                    other[()] = cell[()]
                else:
                    cell[()] = cell[()] + other[()] if kind == "add" else other[()]

    def run_if(self, flag: Buffer, requests: Callable[[], None], *, value: bool = True) -> None:
        """Make the requests if the flag has this value. Only for a single lane."""
        for _ in self.nest.range(0, 1, done=self.nest.variable(self._flag(flag) ^ value, BOOL)):
            requests()

    def run_while(self, flag: Buffer, requests: Callable[[], None]) -> None:
        """Repeat them for as long as the flag is true. Only for a single lane."""
        done = self.nest.variable(~self._flag(flag), BOOL)
        for _ in self.nest.range(0, ENDLESS, done=done):
            requests()
            done[()] = ~self._flag(flag)

    def _flag(self, flag: Buffer) -> Any:
        return self._tile(flag.reshape(()))[()]

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        for (cell,) in self._cells(out.shape, [out]):
            self.nest.require(~np.isnan(cell[()]))

    def add_unless_redone(self, term: Buffer, total: Buffer) -> None:
        """total += term. Call it last: an item that is redone gets its sum from the interpreter."""
        self.map(lambda x, y: np.where(self.nest.redo[()], x, x + y), total, total, term)

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        if C.size * A.shape[-1] > _MAX_PRODUCT:
            raise Unsuited
        for c, a, b in self._matrices(C, A, B):
            products.gemm(a, b, c, alpha=alpha, beta=beta)

    def trmm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        for L, X in self._lower_left(A, B, lower, rightside):
            products.trmm(L, X, alpha=alpha)

    def trsm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        for L, X in self._lower_left(A, B, lower, rightside):
            products.trsm(L, X, alpha=alpha)

    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        for index in self.nest.indices(A.shape[:-2]):
            L, cell = self._tile(A).at(*index), None if status is None else self._tile(status)
            factorizations.potrf(L if lower else L.T, cell and cell.at(*index))

    def potri(self, A: Buffer, *, lower: bool) -> None:
        self.invert_factored(A, A, lower=lower)

    def invert_factored(self, A: Buffer, out: Buffer, *, lower: bool) -> None:
        for inverse, L in self._matrices(out, A):
            factorizations.potri(L if lower else L.T, inverse)

    def getrf(self, A: Buffer, pivots: Buffer, *, check: bool) -> None:
        for LU, rows in self._matrices(A, pivots[..., None, :]):
            factorizations.getrf(LU, rows.at(0))

    def getri(self, A: Buffer, pivots: Buffer) -> None:
        for inverse, LU, rows in self._matrices(A, self.copied(A), pivots[..., None, :]):
            factorizations.set_identity(inverse)
            factorizations.getrs(LU, rows.at(0), inverse)

    def getrs(self, A: Buffer, pivots: Buffer, B: Buffer, *, transposed: bool = False) -> None:
        for X, LU, rows in self._matrices(B, A, pivots[..., None, :]):
            solve = factorizations.transposed_getrs if transposed else factorizations.getrs
            solve(LU, rows.at(0), X)

    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        if not are_thin(U, V):
            raise Unsuited
        for a, u, values, v in self._matrices(A, U, s[..., None, :], V):
            a, u, v = (a, u, v) if a.shape[0] <= a.shape[1] else (a.T, v.T, u.T)
            jacobi.gesvd(a, u, values.at(0), v)

    def syevd(self, A: Buffer, w: Buffer) -> None:
        for U, values in self._matrices(A, w[..., None, :]):
            jacobi.syevd(U, values.at(0))

    def geqrf(self, A: Buffer, tau: Buffer) -> None:
        for packed, factors in self._matrices(A, tau[..., None, :]):
            householder.geqrf(packed, factors.at(0))

    def lq(self, A: Buffer, Q: Buffer, L: Buffer) -> None:
        packed, k = self.copied(A), min(A.shape[-2:])
        self.geqrf(packed, tau := self.scratch((*A.shape[:-2], k), A.dtype))
        for rows, reflectors, factors in self._matrices(Q, packed, tau[..., None, :]):
            householder.orgqr(reflectors, factors.at(0), rows)
        lower = np.tri(L.shape[-2], L.shape[-1], dtype=bool)
        self.map(where_or_zero, L, lower, packed[..., : L.shape[-1]])

    def expm(self, A: Buffer, out: Buffer) -> None:
        """out = the exponential of A. No other library has this."""
        for result, matrix in self._matrices(out, A):
            exponential.expm(matrix, result)

    def _lower_left(
        self, A: Buffer, B: Buffer, lower: bool, rightside: bool
    ) -> Iterator[tuple[Tile, Tile]]:
        """The same problems, with a lower triangle on the left."""
        for X, T in self._matrices(B, A):
            T, X = (T.T, X.T) if rightside else (T, X)
            yield (T, X) if lower != rightside else (T.reversed(), X.reversed())

    def _matrices(self, *arrays: Buffer) -> Iterator[list[Tile]]:
        """A loop over whatever batch axes the first array has within one item."""
        batch = arrays[0].shape[:-2]
        tiles = [self._tile(np.broadcast_to(x, batch + x.shape[-2:])) for x in arrays]
        for index in self.nest.indices(batch):
            yield [tile.at(*index) for tile in tiles]

    def _cells(self, shape: tuple[int, ...], arrays: Sequence[Buffer]) -> Iterator[list[Tile]]:
        """A loop over the elements of arrays that broadcast to `shape`."""
        if 0 in shape:
            return
        tiles = [self._tile(np.broadcast_to(array, shape)) for array in arrays]
        for index in self.nest.indices(shape):
            yield [tile.at(*index) for tile in tiles]

    def _tile(self, view: Buffer) -> Tile:
        address = view.ctypes.data
        for low, high, row, _ in reversed(self._regions):
            if low <= address < high:
                if row.dtype != view.dtype:
                    raise Unsuited
                strides = tuple(stride // view.itemsize for stride in view.strides)
                offset = Index((address - low) // view.itemsize)
                return Tile(self.nest, row.array, offset, view.shape, strides)
        stored = view[(*(slice(None if stride else 1) for stride in view.strides), ...)]
        data = np.array(stored, order="C")
        self._declare(Array(Role.CONSTANT, data.dtype, data.size, data.tobytes()), data)
        return self._tile(np.broadcast_to(data, view.shape))

    def _declare(self, array: Array, storage: Buffer) -> None:
        if array.dtype.kind == "c" or array.dtype == FLOAT16:
            raise Unsuited
        self._regions.append((*byte_bounds(storage), self.nest.declare(array), storage))
