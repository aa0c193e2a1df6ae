"""A loop over operands that lie in pieces is cut into boxes, in each of which they are views."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas.fortran import Array
from graphlab.ir.dtypes import DType

_MIN_ZEROS, _MAX_ZEROS = 32, 4096
"""With a row of zeros a box needs no kernel of its own, as it would to repeat a single one."""

_Box = tuple[slice, ...]


class Pieces(NamedTuple):
    """An array that holds the `arrays` from their `starts` on, and zeros between them."""

    arrays: Sequence[Array]
    starts: Sequence[tuple[int, ...]]

    @property
    def dtype(self) -> DType:
        return np.result_type(*self.arrays)

    def cuts(self, axis: int) -> set[int]:
        pairs = zip(self.starts, self.arrays, strict=True)
        return {start[axis] + end for start, array in pairs for end in (0, array.shape[axis])}

    def view(self, box: _Box) -> Array:
        """Of a box that no cut goes through."""
        for start, array in zip(self.starts, self.arrays, strict=True):
            own = [slice(x.start - at, x.stop - at) for x, at in zip(box, start, strict=True)]
            if all(0 <= x.start < size for x, size in zip(own, array.shape, strict=True)):
                return array[tuple(own)]
        row = shape = tuple(x.stop - x.start for x in box)
        while math.prod(row[1:]) >= _MIN_ZEROS:
            row = row[1:]
        zeros = np.zeros(row if math.prod(row) <= _MAX_ZEROS else (), self.dtype)
        return np.broadcast_to(zeros, shape)


def boxes(
    shape: tuple[int, ...], operands: Sequence[Array | Pieces], axis: int, part: slice
) -> Iterator[list[Array]]:
    """The operands' views of each box in a `part` of one axis. Arrays broadcast to `shape`."""
    whole = [x if isinstance(x, Pieces) else np.broadcast_to(x, shape) for x in operands]
    patched = [x for x in operands if isinstance(x, Pieces)]
    ranges = []
    for line, size in enumerate(shape):
        start, stop, _ = (part if line == axis else slice(None)).indices(size)
        cuts = sorted({cut for x in patched for cut in x.cuts(line) if start < cut < stop})
        ranges.append(itertools.starmap(slice, itertools.pairwise([start, *cuts, stop])))
    for box in itertools.product(*ranges):
        yield [x.view(box) if isinstance(x, Pieces) else x[box] for x in whole]
