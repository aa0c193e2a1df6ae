"""Convolutions by 3 x 3 filters with many channels, in a quarter of the multiplications.

A tile of 4 x 4 features is A^T [(G w G^T) * (B^T x B)] A, for a window x of 6 x 6 pixels. The sum
over the channels comes before A, so it is 36 products of matrices. See Lavin and Gray, "Fast
Algorithms for Convolutional Neural Networks", arXiv:1509.09308. Here the channels are the last
axis of every buffer, so that each transform is a product with long rows too.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphlab.blas.direct import OVERREAD_BYTES, Direct, Geometry, shares
from graphlab.blas.fortran import Array
from graphlab.blas.library import ALIGNMENT

_TILE, _WINDOW = 4, 6
_POINTS = 0, 0.625, -0.625, 1.5, -1.5
"""With infinity, where the polynomials are evaluated. These round less than 0, ±1 and ±2 do."""
_LEAST_CHANNELS, _LEAST_TILES = 32, 32
"""With fewer, the transforms of the images, or of the filters, cost what the products save."""
_FEW_TILES, _CHUNK_TILES, _MOST_TILES = 24, 256, 1024
"""A chunk must repay the transform of the filters, unless they are so few that it is made once."""
_BLOCK = 64
"""The filters whose transforms exist at a time."""


@functools.cache
def _matrices() -> tuple[Array, Array, Array]:
    """A, B^T, and the Kronecker square of G."""

    def powers(count: int) -> Array:
        return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])

    return powers(_TILE), np.linalg.inv(powers(_WINDOW)).T, np.kron(powers(3), powers(3))


def _grid(y: Array) -> tuple[int, ...]:
    return tuple(-(-size // _TILE) for size in y.shape[2:])


def pays(geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> bool:
    """Whether to use these kernels. float64 is asked for to keep digits, so it never does."""
    tiles = math.prod(_grid(y))
    return (
        (*geometry[:3], groups, x.dtype) == ((3, 3), (1, 1), (1, 1), 1, np.float32)
        and max(geometry.pad) <= 2
        and min(w.shape[:2]) >= _LEAST_CHANNELS
        and tiles * len(x) >= _LEAST_TILES
        and tiles <= _MOST_TILES
        and 2 * tiles * _TILE**2 <= 3 * y[0, 0].size
    )


class _Tiles:
    """One thread's buffers, for a chunk of the images that give the features `y`."""

    def __init__(self, lib: Direct, y: Array, tiles: int) -> None:
        self.lib, self.grid, self.dtype = lib, _grid(y), y.dtype
        self.chunk = min(len(y), max(1, min(tiles, _CHUNK_TILES) // math.prod(self.grid)))

    def buffer(self, *shape: int) -> Array:
        size = math.prod(shape)
        flat: Array = self.lib.scratch((size + OVERREAD_BYTES // self.dtype.itemsize,), self.dtype)
        self.lib.fill(flat[size:], 0)
        return flat[:size].reshape(shape)

    def spectra(self, rows: int, channels: int) -> Array:
        """(rows, 36, channels), with gaps so that the rows do not collide in a cache."""
        size = _WINDOW**2 * channels
        padded = self.buffer(rows, size + ALIGNMENT // self.dtype.itemsize)
        return padded[:, :size].reshape(rows, _WINDOW**2, channels)

    def apply(self, matrix: Array, source: Array, target: Array) -> None:
        """target = matrix @ source, for each item of their batch."""
        batched = np.broadcast_to(matrix.astype(self.dtype), (*target.shape[:-2], *matrix.shape))
        self.lib.contract(batched, source, target)

    def analysis(self, matrix: Array, like: Array, pad: Any) -> Callable[[Array], Array]:
        """The function from a chunk of images to `matrix x matrix^T` for each window x."""
        (down, across), channels, side = self.grid, like.shape[1], matrix.shape[1]
        height, width = (_TILE * (count - 1) + side for count in self.grid)
        padded = self.buffer(self.chunk, height, width, channels)
        rows = self.buffer(self.chunk, down, _WINDOW, width, channels)
        spectra = self.spectra(self.chunk * down * across, channels)
        self.lib.fill(padded, 0)

        def windows(array: Array, axis: int, count: int) -> Array:
            shape, strides = list(array.shape), list(array.strides)
            shape[axis : axis + 1] = count, side
            strides.insert(axis, _TILE * strides[axis])
            return as_strided(array, shape, strides)

        def analyse(images: Array) -> Array:
            count, inside = len(images), padded[: len(images), pad[0] :, pad[1] :]
            images = images[:, :, : inside.shape[1], : inside.shape[2]].transpose(0, 2, 3, 1)
            self.lib.copy(images, inside[:, : images.shape[1], : images.shape[2]])
            bands = windows(padded[:count].reshape(count, height, -1), 1, down)
            self.apply(matrix, bands, rows[:count].reshape(count, down, _WINDOW, -1))
            found, tiles = spectra[: count * down * across], windows(rows[:count], 3, across)
            squares = found.reshape(count, down, across, _WINDOW, _WINDOW, channels)
            self.apply(matrix, tiles.swapaxes(2, 3), squares)
            return found

        return analyse


def _correlate(lib: Direct, pad: Any, x: Array, w: Array, y: Array, *, is_adjoint: bool) -> None:
    """Write y. The adjoint mirrors the filters, and exchanges their first two axes."""
    A, Bt, G = _matrices()
    G, channels = G[:, ::-1] if is_adjoint else G, x.shape[1]

    def task(x: Array, w: Array, y: Array) -> None:
        filters = y.shape[1]
        tiles = _Tiles(lib, y, _FEW_TILES if filters <= _BLOCK else channels * filters // _BLOCK)
        (down, across), analyse = tiles.grid, tiles.analysis(Bt, x, pad)
        products = tiles.spectra(tiles.chunk * down * across, filters)
        halves = tiles.buffer(tiles.chunk, down, across, _TILE, _WINDOW * filters)
        staged = tiles.buffer(tiles.chunk, down * _TILE, across * _TILE, filters)
        width = min(filters, _BLOCK)
        taps, spectra = tiles.buffer(channels, 9, width), tiles.spectra(channels, width)

        def transform(block: Array) -> Array:
            turned, U = taps[..., : len(block)], spectra[..., : len(block)]
            lib.copy(block.transpose(1, 2, 0), turned)
            tiles.apply(G, turned, U)
            return U

        kept = transform(w) if filters <= _BLOCK else None

        def some_images(images: Array, features: Array) -> None:
            V, count = analyse(images).swapaxes(0, 1), len(images)
            M = products[: V.shape[1]]
            for start in range(0, filters, _BLOCK):
                U = transform(w[start : start + _BLOCK]) if kept is None else kept
                out = M[..., start : start + _BLOCK]
                lib.gemm(V, U.swapaxes(0, 1), out.swapaxes(0, 1), alpha=1, beta=0)
            tiles.apply(A.T, M.reshape(count, down, across, _WINDOW, -1), halves[:count])
            squares = staged[:count].reshape(count, down, _TILE, across, _TILE, filters)
            rows = halves[:count].reshape(count, down, across, _TILE, _WINDOW, filters)
            tiles.apply(A.T, rows, squares.swapaxes(2, 3))
            lib.copy(staged[:count, : y.shape[2], : y.shape[3]].transpose(0, 3, 1, 2), features)

        lib.in_chunks(tiles.chunk, some_images, x, y)

    w = lib.planar(w).reshape(*w.shape[:2], 9)
    w, count = w.swapaxes(0, 1) if is_adjoint else w, _tasks(lib, w, y)
    if len(y) >= count and len(y) * math.prod(_grid(y)) >= count * _CHUNK_TILES // 2:
        parts = [(x[part], w, y[part]) for part in shares(len(y), count)]
    else:
        parts = [(x, w[part], y[:, part]) for part in shares(len(w), count, _BLOCK // 4)]
    lib.side_by_side([functools.partial(task, *part) for part in parts])


def _tasks(lib: Direct, w: Array, y: Array) -> int:
    return lib.tasks_for(w.size * len(y) * math.prod(_grid(y)) // 8)


def features(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write y."""
    _correlate(lib, geometry.pad, x, w, y, is_adjoint=False)


def images(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write x."""
    _correlate(lib, [2 - pad for pad in geometry.pad], y, w, x, is_adjoint=True)


def filters(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write w, by the same three steps transposed. Threads take different filters."""
    A, Bt, G = _matrices()

    def task(w: Array, y: Array) -> None:
        channels = x.shape[1]
        tiles = _Tiles(lib, y, channels * len(w) // _BLOCK)
        of_images, of_features = tiles.analysis(Bt, x, geometry.pad), tiles.analysis(A, y, (0, 0))
        sums, spectra = (
            tiles.buffer(len(w), 9, channels),
            tiles.spectra(min(len(w), _BLOCK), channels),
        )
        lib.fill(sums, 0)
        inverse = np.ascontiguousarray(G.T, w.dtype)

        def some_images(xs: Array, ys: Array) -> None:
            V, M = of_images(xs).swapaxes(0, 1), of_features(ys).transpose(1, 2, 0)
            for start in range(0, len(w), _BLOCK):
                total = sums[start : start + _BLOCK]
                U = spectra[: len(total)]
                lib.gemm(M[:, start : start + _BLOCK], V, U.swapaxes(0, 1), alpha=1, beta=0)
                lib.gemm(inverse, U, total, alpha=1, beta=1)

        lib.in_chunks(tiles.chunk, some_images, x, y)
        lib.copy(sums.swapaxes(1, 2).reshape(w.shape), w)

    parts = shares(len(w), _tasks(lib, w, y), _BLOCK // 4)
    lib.side_by_side([functools.partial(task, w[part], y[:, part]) for part in parts])
