"""A recorder that prefers generated kernels: for products where they beat BLAS, and for images."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from graphlab.blas.direct import PACKED_DEPTH, Geometry, Slide, shares
from graphlab.blas.fortran import Array
from graphlab.context import Buffer
from graphlab.executor.native import jit, tile_kernel, window_kernel
from graphlab.executor.native.sharing import SharingRecorder
from graphlab.executor.native.tile_kernel import TURNED_BYTES, Product, Tile, Turning, best_tile
from graphlab.executor.words import scalar_bits
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ir.layout import merge_axes

_FIRST_CACHE = 32 << 10
_WORTH_COMPILING = 1 << 12
"""Fewer multiplications take a fraction of a microsecond, whoever does them."""
_UNROLL, _WORTH_UNROLLING = 4, 1 << 21
"""Unrolling takes one more kernel, and saves a sixth of the time on AVX2."""


class TiledRecorder(SharingRecorder):
    """Adds the tile and window kernels."""

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        if alpha == 0 or not _beats_blas(A, B, C):
            super().gemm(A, B, C, alpha=alpha, beta=beta)
            return
        (*batch, m, n), k = C.shape, A.shape[-1]
        A, B = np.broadcast_to(A, (*batch, m, k)), np.broadcast_to(B, (*batch, k, n))
        tile = best_tile(C.dtype, m, n)
        count = self.tasks_for(math.prod(batch) * tile.cycles(m, n) * k)
        product = functools.partial(self._share_of_gemm, tile, alpha, beta)
        self.share_product(product, tile, count, A, B, C)

    def in_chunks(self, size: int, step: Callable[..., None], *arrays: Array) -> None:
        count, rest = divmod(len(arrays[0]), size)
        if count:
            first_word, chunks = len(self._words), [array[:size] for array in arrays]
            record = self._apart(lambda: step(*chunks))
            moves = {}
            for chunk in chunks:
                (start, base), (low, high) = self._pointer(chunk), byte_bounds(chunk)
                span = range(start + low - chunk.ctypes.data, start + high - chunk.ctypes.data)
                for slot, word in enumerate(self._words[first_word:], first_word):
                    if word.base == base and word.value in span:
                        moves[slot] = size * chunk.strides[0]
            self._records.append(self._repeat(record, [*moves], [count], [(*moves.values(),)])[0])
        if rest:
            step(*[array[-rest:] for array in arrays])

    def contract(self, A: Array, B: Array, C: Array) -> None:
        rank = C.ndim - 2
        terms = _offsets(A, rank + 1, A.ndim), _offsets(B, rank, B.ndim - 1)
        self._tiles(best_tile(C.dtype, *C.shape[-2:]), A, B, C, terms, alpha=1, beta=0)

    def add_products(self, A: Array, B: Array, C: Array) -> None:
        rank, tile = C.ndim - 2, best_tile(C.dtype, *C.shape[-2:])
        packer = tile_kernel.transposing_packer(C.dtype, tile.lanes)
        runs, columns = A.shape[-2], self._table(_offsets(B, rank + 2, B.ndim))

        for a, b, c in _blocks(A, B, C, PACKED_DEPTH // runs):
            terms = _packed_terms(tile, _offsets(a, rank + 2, a.ndim))
            packing = packer, runs, B.strides[rank], a.shape[-1], 0, columns
            self._tiles(tile, a, b, c, terms, *packing, alpha=1, beta=1)

    def slide(self, kind: Slide, geometry: Geometry, *arrays: Array) -> None:
        source, target = arrays[:2]
        taps = window_kernel.tap_table(
            kind, geometry, source.shape[2:], target.shape[-len(geometry.kernel) :]
        )
        kernel = window_kernel.slider(kind, source.dtype, geometry.stride[-1])
        head = len(taps), target.shape[-1], source.shape[-1], self._table(taps), taps[0].nbytes

        def record(cut: tuple[slice, ...]) -> None:
            parts = [array[cut] for array in arrays]
            extents, steps = merge_axes(parts[0].shape[:2], [part.strides[:2] for part in parts])
            if not extents or (kind is Slide.WEIGHTS and not steps[-1][2]):
                # Planes that go together must not add to the same weights.
                extents, steps = [*extents, 1], [*steps, (0,) * len(parts)]
            pairs = itertools.chain(*zip(parts, steps[-1], strict=True))
            words = window_kernel.Planes(extents[-1], *head, *pairs)
            self.run_nested([kernel, *words], extents[:-1], steps[:-1])

        images, channels = source.shape[:2]
        count = self.tasks_for(images * channels * taps.size * -(-target.shape[-1] // 8))
        if kind is not Slide.WEIGHTS and (images % count == 0 or images > channels):
            cuts: list[tuple[slice, ...]] = [(part,) for part in shares(images, count)]
        else:
            cuts = [(slice(None), part) for part in shares(channels, count)]
        self.side_by_side([functools.partial(record, cut) for cut in cuts])

    def _share_of_gemm(
        self, tile: Tile, alpha: float, beta: float, A: Array, B: Array, C: Array
    ) -> None:
        (k, n), (down, across) = B.shape[-2:], B.strides[-2:]
        is_scattered = min(k, PACKED_DEPTH) * abs(down) > _FIRST_CACHE
        packer: jit.Address | int
        if n > 1 and across != B.itemsize:
            packer, step = tile_kernel.transposing_packer(C.dtype, tile.lanes), across
        elif n % tile.width or (is_scattered and C.shape[-2] > 2 * tile.rows):
            packer, step = tile_kernel.row_packer(C.dtype, tile.lanes, tile.vectors), down
        else:
            packer, step = 0, 0
        # A transposed A has a cache line for each term. Unless it is thin, a copy pays.
        turns = A.strides[-2] == A.itemsize != A.strides[-1] and min(k, *C.shape[-2:]) >= 64
        for a, b, c in _blocks(A, B, C, PACKED_DEPTH):
            indices = np.arange(a.shape[-1])
            offsets = indices * a.strides[-1]
            terms = _packed_terms(tile, offsets) if packer else (offsets, indices * down)
            packing = packer, 1, 0, len(indices), step
            self._tiles(tile, a, b, c, terms, *packing, alpha=alpha, beta=beta, turns=turns)
            beta = 1

    def _tiles(
        self,
        tile: Tile,
        A: Array,
        B: Array,
        C: Array,
        terms: tuple[Array, Array],
        *packing: Any,
        alpha: float,
        beta: float,
        turns: bool = False,
    ) -> None:
        """One `Product`, repeated over C's batch. If it `turns`, it reads copies of A."""
        rank, (a_terms, b_terms), size = C.ndim - 2, terms, A.itemsize
        if turns:
            a_terms = np.arange(len(a_terms)) * size
        is_adjacent = any(packing[:1]) and (turns or A.strides[-1] == size)
        is_long = A.shape[-1] % _UNROLL == 0 and C.size * len(a_terms) >= _WORTH_UNROLLING
        unroll = _UNROLL if is_adjacent and is_long else 1
        table = np.stack((a_terms, b_terms), axis=1)[::unroll]
        address, kernel = self._table(table), tile_kernel.multiplier(tile, unroll)
        scalars = [scalar_bits(C.dtype.type(value)) for value in (alpha, beta)]
        operands = A, B, C, A.strides[rank], C.strides[rank], *scalars
        fields: Any = *C.shape[rank:], *operands, address, address + table.nbytes, *packing
        words = [kernel, *Product(*fields)]
        if turns:
            height = _block_size(C.shape[-2], TURNED_BYTES // (PACKED_DEPTH * size), tile.rows)
            transposer = tile_kernel.transposing_packer(C.dtype, tile.lanes)
            words += Turning(kernel, transposer, height, A.shape[-1], A.strides[-1])
            words[0] = tile_kernel.turner(size, tile.lanes)
        batch = merge_axes(C.shape[:rank], [array.strides[:rank] for array in (A, B, C)])
        self.run_nested(words, *batch)

    def _table(self, entries: Array) -> int:
        self.keep(entries := np.ascontiguousarray(entries))
        return entries.ctypes.data


def _beats_blas(A: Array, B: Array, C: Array) -> bool:
    """Measured against OpenBLAS, which copies both operands and runs a batch on one thread."""
    (m, n), k, size = C.shape[-2:], A.shape[-1], C.itemsize
    if C.dtype not in (FLOAT32, FLOAT64) or C.strides[-1] != size or size not in B.strides[-2:]:
        return False
    if C.size == max(m, n):
        return False  # a tile would be nearly empty, and gemv copies nothing
    if C.size * k < _WORTH_COMPILING or (width := jit.vector_bytes()) < 32:
        return False  # narrower vectors have no masked loads
    if m * n * k <= 100**3 and width == 64:
        # Here OpenBLAS has kernels that copy nothing, and are slow only on a transposed B.
        return n >= 8 and (B.strides[-1] != size or (C.ndim > 2 and C.size * k > 100**3))
    # Its copies pay off only when all sizes are large.
    return bool(min(m, n, k) * size <= 32 * width)


def _block_size(size: int, most: int, unit: int) -> int:
    """The length of the fewest blocks of similar length. If several, `unit` divides it."""
    count = -(-size // most)
    return size if count == 1 else -(-size // (count * unit)) * unit


def _blocks(A: Array, B: Array, C: Array, most: int) -> Iterator[list[Array]]:
    """The first block of terms, the other whole ones, and the rest; each with a new batch axis.

    The terms are on A's last axis, and on the axis of B that is one before it.
    """
    size, last = A.shape[-1], A.ndim - 1
    depth = _block_size(size, most, _UNROLL)
    whole, rest = divmod(size, depth)

    def part(X: Array, axis: int, start: int, count: int, length: int) -> Array:
        first = X[(*[slice(None)] * axis, slice(start, start + length))]
        repeated = as_strided(first, (count, *first.shape), (depth * X.strides[axis], *X.strides))
        return np.moveaxis(repeated, 0, C.ndim - 2)

    for start, count, length in (0, 1, depth), (depth, whole - 1, depth), (size - rest, 1, rest):
        if count and length:
            out = np.broadcast_to(C[..., None, :, :], (*C.shape[:-2], count, *C.shape[-2:]))
            cut = start, count, length
            yield [part(A, last, *cut), part(B, last - 1, *cut), out]


def _offsets(array: Array, start: int, stop: int) -> Array:
    """The distances in bytes to the elements over those axes, in C order."""
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(array.shape[start:stop], array.strides[start:stop], strict=True):
        offsets = (offsets[:, None] + np.arange(size) * stride).ravel()
    return offsets


def _packed_terms(tile: Tile, offsets: Array) -> tuple[Array, Array]:
    return offsets, np.arange(len(offsets)) * (tile.width * tile.dtype.itemsize)
