"""What a library with kernels of its own can do to images, without copying every window."""

from __future__ import annotations

import abc
import enum
import itertools
from collections.abc import Callable, Sequence

from graphlab._tuples import NamedTuple
from graphlab.blas import routines
from graphlab.blas.fortran import Array, Fortran
from graphlab.blas.immediate import DryRun

LONGEST_STRIDE = 4
"""Windows may be this far apart at most. A vector would hold too few that were further."""

OVERREAD_BYTES = 256
"""`Direct.contract` may read this far past the end of a row of B."""

PACKED_DEPTH = 256
"""The most terms that a product takes at a time, if it copies B."""

_MIN_TASK_CYCLES = 40_000


class Slide(enum.Enum):
    """What `Direct.slide` does with its arrays, which follow each name."""

    UNFOLD = enum.auto()
    """images, windows: copy the windows, with the kernel's axes before the spatial ones."""
    WEIGH = enum.auto()
    """images, sums, weights: write the weighted sum of each window."""
    SPREAD = enum.auto()
    """sums, images, weights: the adjoint of WEIGH for the images."""
    WEIGHTS = enum.auto()
    """images, sums, weights: add the adjoint for the weights to them."""
    MAXIMUM = enum.auto()
    """images, maxima, places: write each window's first maximum, and its int32 flat index."""
    ROUTE = enum.auto()
    """maxima, images, places: write to each element the sum of the maxima whose place it is."""

    @property
    def is_adjoint(self) -> bool:
        return self in (Slide.SPREAD, Slide.ROUTE)


class Geometry(NamedTuple):
    """On each spatial axis, element k of window i lies at `i * stride + k * dilate - pad`."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilate: tuple[int, ...]
    pad: tuple[int, ...]

    def suits(self, *arrays: Array) -> bool:
        """Whether `Direct.slide` can take it, with 32-bit offsets into the planes of the arrays."""
        if any(not array.size or array.dtype.char not in "fd" for array in arrays):
            return False
        sizes = [array[0, 0].size for array in arrays]
        reach = [k * gap for k, gap in zip(self.kernel, self.dilate, strict=True)]
        return max(self.stride) <= LONGEST_STRIDE and max(*sizes, *reach, *self.pad) < 2**26


class Direct(Fortran):
    """All arrays are float32 or float64, and none is empty."""

    @abc.abstractmethod
    def side_by_side(self, tasks: Sequence[Callable[[], None]]) -> None:
        """Make each task's requests on a thread of its own."""

    @abc.abstractmethod
    def in_chunks(self, size: int, step: Callable[..., None], *arrays: Array) -> None:
        """`step(*chunks)` for each `size` rows of the arrays. It must ask the same for each."""

    @abc.abstractmethod
    def contract(self, A: Array, B: Array, C: Array) -> None:
        """C[..., i, j] = the sum of A[..., i, *k] B[..., *k, j]. B and C are contiguous in j."""

    @abc.abstractmethod
    def add_products(self, A: Array, B: Array, C: Array) -> None:
        """C[..., i, j] += the sum of A[..., i, r, k] B[..., r, k, *j], where j is flat in C.

        B is contiguous in k. If r is not 1, r times k is at most `PACKED_DEPTH`.
        """

    @abc.abstractmethod
    def slide(self, kind: Slide, geometry: Geometry, *arrays: Array) -> None:
        """Visit the windows of each plane. The first two axes count planes, each in C order.

        What lies outside an image is 0, or -inf for a maximum.
        """

    def in_turn(self, tasks: Sequence[Callable[[], None]]) -> None:
        """Make each task's requests in the same scratch space."""
        start = most = self.scratch_bytes
        for task in tasks:
            self.scratch_bytes = start
            task()
            most = max(most, self.scratch_bytes)
        self.scratch_bytes = most

    def tasks_for(self, cycles: int) -> int:
        """How many threads should share that much work."""
        return routines.threads_for(cycles // _MIN_TASK_CYCLES)

    def planar(self, array: Array) -> Array:
        """The array, or a copy if its planes are not in C order."""
        return array if array[0, 0].flags.c_contiguous else self.copied(array)


class DirectDryRun(DryRun, Direct):
    """Counts the scratch space that the native back end takes."""

    def side_by_side(self, tasks: Sequence[Callable[[], None]]) -> None:
        for task in tasks:
            task()

    def in_chunks(self, size: int, step: Callable[..., None], *arrays: Array) -> None:
        pass

    def contract(self, A: Array, B: Array, C: Array) -> None:
        pass

    def add_products(self, A: Array, B: Array, C: Array) -> None:
        pass

    def slide(self, kind: Slide, geometry: Geometry, *arrays: Array) -> None:
        pass


def shares(size: int, count: int, unit: int = 1) -> list[slice]:
    """At most `count` slices of similar length that cover `size`, cut at multiples of `unit`."""
    units = -(-size // unit)
    count = min(count, units) or 1
    cuts = [min(size, units * part // count * unit) for part in range(count + 1)]
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))
