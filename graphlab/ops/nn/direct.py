"""The three kernels of convolution, for a library that can multiply by windows where they lie.

Each thread takes a band of one image at a time, and unfolds it into a buffer that stays in the
cache. The first spatial axis is not unfolded if its stride is 1, since its taps then read the
same rows at an offset: a 3 x 3 kernel copies an image three times rather than nine.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphlab.blas.direct import OVERREAD_BYTES, PACKED_DEPTH, Direct, Geometry, Slide, shares
from graphlab.blas.fortran import Array
from graphlab.blas.library import ALIGNMENT, aligned

_BAND_BYTES = 256 << 10
_BAND_PIXELS = 256
"""Even a band that overflows the cache has this many, to make up for reading all the filters."""
_MOST_BANDS = 32
"""Each adds to the time of a bind."""


class _Band(NamedTuple):
    """The windows of the `rows` of features with the spatial sizes `space`."""

    geometry: Geometry
    space: tuple[int, ...]
    rows: slice

    @property
    def size(self) -> tuple[int, ...]:
        return self.rows.stop - self.rows.start, *self.space[1:]

    @property
    def shares_rows(self) -> bool:
        return self.geometry.stride[0] == 1 and self.geometry.dilate[0] < self.size[0]

    @property
    def unfolded_shape(self) -> tuple[int, ...]:
        (k, *kernel), (n, *count) = self.geometry.kernel, self.size
        if self.shares_rows:
            return 1, *kernel, n + (k - 1) * self.geometry.dilate[0], *count
        return k, *kernel, n, *count

    def unfold(self, lib: Direct, x: Array, buffer: Array, groups: int) -> Array:
        """The windows of the images, as (images, groups, channels, *kernel, pixels)."""
        kernel, stride, dilate, pad = self.geometry
        shape = (*x.shape[:2], *self.unfolded_shape)
        planes = buffer[: len(x) * x.shape[1], : math.prod(shape[2:])]
        copies, rank = planes.reshape(shape), len(kernel)
        margins = (pad[0] - self.rows.start * stride[0], *pad[1:])
        lib.slide(Slide.UNFOLD, Geometry(shape[2 : 2 + rank], stride, dilate, margins), x, copies)
        strides = [*copies.strides[: 2 + rank], x.itemsize]
        if self.shares_rows:
            strides[2] = dilate[0] * copies.strides[2 + rank]
        windows = as_strided(copies, (*x.shape[:2], *kernel, math.prod(self.size)), strides)
        return _grouped(windows, groups)


def _bands(geometry: Geometry, x: Array, y: Array, multiple: int = 1) -> list[_Band]:
    """Bands that cover the features. If there are several, `multiple` divides their number."""
    height, pixels = y.shape[2], y[0, 0].size
    size = x.shape[1] * math.prod(_Band(geometry, y.shape[2:], slice(0, height)).unfolded_shape)
    count = min(-(-size * x.itemsize // _BAND_BYTES), _MOST_BANDS)
    count = min(-(-count // multiple) * multiple, pixels // _BAND_PIXELS // multiple * multiple)
    return [_Band(geometry, y.shape[2:], rows) for rows in shares(height, max(count, 1))]


def _buffer(lib: Direct, bands: list[_Band], planes: int, like: Array) -> Array:
    """A row for each plane. Rows take an odd number of cache lines, so that they do not collide."""
    size = max(math.prod(band.unfolded_shape) for band in bands) * like.itemsize
    length = (aligned(size) | ALIGNMENT) // like.itemsize
    spare = OVERREAD_BYTES // like.itemsize
    buffer: Array = lib.scratch((planes * length + spare,), like.dtype)
    lib.fill(buffer, 0)  # stray bits might be subnormal numbers, which are slow
    return buffer[:-spare].reshape(planes, length)


def _grouped(array: Array, groups: int) -> Array:
    return array.reshape(len(array), groups, -1, *array.shape[2:])


def _pixels(y: Array) -> Array:
    return y.reshape(*y.shape[:2], -1)


def _cycles(w: Array, y: Array) -> int:
    return w.nbytes * len(y) * math.prod(y.shape[2:]) // 128


def _correlate(lib: Direct, geometry: Geometry, x: Array, W: Array, y: Array) -> None:
    """W is (groups, filters, channels, *kernel), and y may have any strides."""
    count = lib.tasks_for(_cycles(W, y))
    by_image = count if len(x) > 4 * count else math.gcd(count, len(x))
    rest = count // by_image
    bands = _bands(geometry, x, y, rest)
    if len(bands) >= rest:
        parts = [(bands[part], slice(None)) for part in shares(len(bands), rest)]
    else:
        parts = [(bands, part) for part in shares(W.shape[1], rest)]

    def task(images: slice, bands: list[_Band], filters: slice) -> None:
        buffer, is_planar = _buffer(lib, bands, x.shape[1], x), y[0, 0].flags.c_contiguous
        most = y.shape[1] * max(math.prod(band.size) for band in bands)
        staged = None if is_planar else lib.scratch((most,), y.dtype)

        def one_image(image: Array, features: Array) -> None:
            for band in bands:
                out = result = _grouped(features[:, :, band.rows], len(W))[0, :, filters]
                if staged is not None:
                    result = staged[: out.size].reshape(out.shape)
                windows = band.unfold(lib, image, buffer, len(W))[0]
                lib.contract(W[:, filters], windows, _pixels(result))
                if staged is not None:
                    lib.copy(result, out)

        lib.in_chunks(1, one_image, x[images], y[images])

    batches = shares(len(x), by_image)
    lib.side_by_side([functools.partial(task, i, *part) for i in batches for part in parts])


def _for_each_plane(w: Array, x: Array) -> Array:
    """The filters of a depthwise convolution, with an axis for the batch."""
    return as_strided(w, (len(x), len(w), *w.shape[2:]), (0, w.strides[0], *w.strides[2:]))


def _is_depthwise(w: Array, groups: int) -> bool:
    return bool(w.shape[:2] == (groups, 1))


def pays(geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> bool:
    """Whether to use these kernels. A few pixels would leave their vectors nearly empty."""
    return geometry.suits(x, y) and (math.prod(y.shape[2:]) >= 4 or _is_depthwise(w, groups))


def features(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write y."""
    if _is_depthwise(w, groups):
        lib.slide(Slide.WEIGH, geometry, lib.planar(x), y, _for_each_plane(lib.planar(w), x))
    else:
        _correlate(lib, geometry, lib.planar(x), _grouped(w[None], groups)[0], y)


def images(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write x: for each remainder by the stride, as a correlation with some mirrored taps."""
    y = lib.planar(y)
    if _is_depthwise(w, groups):
        lib.slide(Slide.SPREAD, geometry, y, x, _for_each_plane(lib.planar(w), x))
        return
    W = _grouped(w[None], groups)[0].swapaxes(1, 2)
    if w.nbytes > _BAND_BYTES and len(x) > 1:  # from beyond the cache, only rows come quickly
        W = lib.copied(W)

    def one_phase(*axes: tuple[slice, slice, int, int]) -> None:
        places, taps, dilate, pad = zip(*axes, strict=True)
        part, filters = x[(..., *places)], W[(..., *taps)]
        if filters.size:
            steps = Geometry(filters.shape[3:], (1,) * len(axes), dilate, pad)
            _correlate(lib, steps, y, filters, part)
        else:
            lib.fill(part, 0)

    phases = itertools.product(*map(_phases, x.shape[2:], *geometry))
    lib.in_turn([functools.partial(one_phase, *axes) for axes in phases])


def _phases(
    size: int, kernel: int, stride: int, dilate: int, pad: int
) -> Iterator[tuple[slice, slice, int, int]]:
    """On one axis: some places, the taps that reach them, and their dilation and padding."""
    common = math.gcd(stride, dilate)
    for first in range(min(stride, size)):
        last = max(
            (k for k in range(kernel) if (k * dilate - pad - first) % stride == 0), default=-1
        )
        taps = slice(last, None, -stride // common) if last >= 0 else slice(0)
        margin = (last * dilate - pad - first) // stride
        yield slice(first, None, stride), taps, dilate // common, margin


def filters(lib: Direct, geometry: Geometry, x: Array, w: Array, y: Array, groups: int) -> None:
    """Write w. Threads take different channels, or else keep sums of their own."""
    x, y = lib.planar(x), lib.planar(y)
    lib.fill(w, 0)
    if _is_depthwise(w, groups):
        lib.slide(Slide.WEIGHTS, geometry, x, y, _for_each_plane(w, x))
        return
    count = lib.tasks_for(_cycles(w, y))
    by_image = min(count, len(x)) if w.nbytes <= _BAND_BYTES else 1
    sums = lib.scratch((by_image - 1, *w.shape), w.dtype)
    lib.fill(sums, 0)

    def task(images: slice, total: Array, part: slice) -> None:
        cut = (part,) if groups > 1 else (slice(None), part)
        X = _grouped(x[images], groups)[(slice(None), *cut)]
        W = _grouped(total[None], groups)[0].swapaxes(1, 2)[cut].swapaxes(1, 2)
        Y = _grouped(y[images], groups)[:, cut[0]]
        X, Y = (a.reshape(len(a), -1, *a.shape[3:]) for a in (X, Y))
        bands = _bands(geometry, X, Y)
        chunk = min(len(X), max(1, PACKED_DEPTH // Y[0, 0].size))
        buffer = _buffer(lib, bands, chunk * X.shape[1], x)

        def some_images(xs: Array, ys: Array) -> None:
            for band in bands:
                A = np.moveaxis(_grouped(_pixels(ys[:, :, band.rows]), len(W)), 0, 2)
                B = np.moveaxis(band.unfold(lib, xs, buffer, len(W)), (0, -1), (1, 2))
                lib.add_products(A, B, _pixels(W))

        lib.in_chunks(chunk, some_images, X, Y)

    parts = shares(groups if groups > 1 else x.shape[1], count // by_image)
    batches = zip(shares(len(x), by_image), [w, *sums], strict=True)
    lib.side_by_side([functools.partial(task, *batch, part) for batch in batches for part in parts])
    for other in sums:
        lib.map(np.add, w, w, other)
