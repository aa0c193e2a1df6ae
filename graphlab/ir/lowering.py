"""How an op runs in a compiled graph. Each op declares one of these.

They are not frozen or comparable, because every method that `dataclass` writes slows the start.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from graphlab.ir.layout import Layout


@dataclass(eq=False, repr=False)
class Pointwise:
    """A loop over the broadcast inputs, whose body is `formula` (see `loops`)."""

    formula: Callable[..., Any]


@dataclass(eq=False, repr=False)
class Reduction:
    """A loop that combines elements over the axes on which the output has size 1."""

    combine: np.ufunc


@dataclass(eq=False, repr=False)
class View:
    """No work: the output is the input's storage under `relayout(layout, **attrs)`.

    If that gives None, the input is first copied to C order.
    """

    relayout: Callable[..., Layout | None]


@dataclass(eq=False, repr=False)
class LibraryCall:
    """The calls that `kernel(lib, out, *inputs, **attrs)` makes on a `blas.Library`.

    A kernel that `accumulates` honours `lib.accumulate`, so kAddTo needs no temporary. One that
    is `batched` takes matrices, and treats each index of their leading axes alike and apart.
    """

    kernel: Callable[..., None]
    accumulates: bool = False
    batched: bool = False


@dataclass(eq=False, repr=False)
class Expansion:
    """The ops that `body` calls."""

    body: Callable[..., Any]


@dataclass(eq=False, repr=False)
class Control:
    """A loop or a branch around the op's subgraphs, each of which is planned and compiled once.

    `prepare(load, *operands, **attrs)` gives its `ops.control.flows.Flow`.
    """

    prepare: Callable[..., Any]


@dataclass(eq=False, repr=False)
class Interpreted:
    """A call of the op's FCompute. On constants that happens once, at bind."""


@dataclass(eq=False, repr=False)
class Unchecked(Interpreted):
    """In eager mode, a call of the definition, which gives new arrays of the right types."""


Move: TypeAlias = Literal["get", "set", "add", "minimum", "maximum"]
"""What happens to a table at each index."""


@dataclass(eq=False, repr=False)
class Indexed(Interpreted):
    """`data[indices]`, or else its adjoint. A back end may have a kernel for that."""

    scatters: bool
    labels: bool = False
    """Whether the indices are class labels, which cannot count from the end."""


@dataclass(eq=False, repr=False)
class Running(Interpreted):
    """`combine.accumulate` along the last axis. A back end may have a kernel for that.

    Of two inputs, the first holds factors for the total so far.
    """

    combine: np.ufunc


class Contest(Interpreted):
    """Of the terms for each index one wins: by the parameter `combine`, or else the last."""


class Sort(Interpreted):
    """`numpy.sort`. A back end may have a kernel for that."""


class Ordering(Interpreted):
    """The indices that sort the last axis. A back end may have a kernel for that."""


class Search(Interpreted):
    """`numpy.searchsorted`. A back end may have a kernel for that."""


class Writing(Interpreted):
    """If its flag is true, a `Move` of an update into a copy of the data, or into the data."""


class Patchwork(Interpreted):
    """Its inputs at their `starts`, among zeros. It takes no step, since loops read the inputs."""


class Lookup(Patchwork):
    """The rows of a matrix that begin at some offsets in bytes."""


class Exponential(Interpreted):
    """That of each matrix. Small ones in a batch or in a loop have a nest."""

    batched = True


class BlockExponential(Exponential):
    """That of each matrix, which has the form [[A, G], [0, A]]."""


Lowering: TypeAlias = Pointwise | Reduction | View | LibraryCall | Expansion | Control | Interpreted
