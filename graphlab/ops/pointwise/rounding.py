"""Rounding to whole numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.dtypes import REALS
from graphlab.ir.op import Op
from graphlab.ir.samples import between
from graphlab.ops.pointwise.unary import unary


def _rounding(name: str, meaning: str, formula: Callable[[Buffer], Buffer], **options: Any) -> Op:
    def rounded(x: Buffer) -> Buffer:
        return formula(x) if x.dtype.kind == "f" else x

    domain = partial(between, 1.6, 1.9)  # away from every step
    return unary(name, f"x rounded {meaning}", rounded, None, domain, REALS, **options)


def _nearest(x: Buffer, tie: Buffer) -> Buffer:
    return np.where(np.absolute(x - np.trunc(x)) == 0.5, tie, np.rint(x))


floor = _rounding("floor", "down", np.floor)
ceil = _rounding("ceil", "up", np.ceil)
trunc = _rounding("trunc", "toward zero", np.trunc, aliases=["fix"])
_rounding("round", "to the nearest, ties away from 0", lambda x: _nearest(x, x + np.sign(x) / 2))
_rounding("rint", "to the nearest, ties down", lambda x: _nearest(x, np.floor(x)))
