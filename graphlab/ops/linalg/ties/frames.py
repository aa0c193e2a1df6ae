"""Orthonormal vectors and their cotangents: what the rules of svd and eigh have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from graphlab import _forks
from graphlab.ir.dims import Size
from graphlab.ir.dtypes import DType, SameType, real_dtype
from graphlab.ir.value import Value
from graphlab.ops.linalg.products import add_product
from graphlab.ops.linalg.ties.fractions import anywhere, epsilon, peak, report
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.unary import absolute, sqrt
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.views import narrow


@dataclass(frozen=True)
class SpectralType(SameType):
    """All `outputs` have the input's type, except that the one at `values` is real."""

    values: int
    outputs: int

    def __call__(self, *dtypes: DType, **_: Any) -> Any:
        dtype = super().__call__(*dtypes)
        return [real_dtype(dtype) if i == self.values else dtype for i in range(self.outputs)]


@dataclass(eq=False, repr=False)
class Frame:
    """Matrices with orthonormal rows, and their cotangent if there is one."""

    rows: Value
    grad: Value | None

    @_forks.cached_property
    def overlap(self) -> Value | None:
        """The inner product of each row with each row of the cotangent."""
        return None if self.grad is None else self.rows @ self.grad.mH

    def split(self, count: Size) -> tuple[Frame, Frame | None]:
        """The first rows, and the others if there are any and they have a cotangent."""
        axis, extra = self.rows.ndim - 2, self.rows.shape[-2] - count
        if extra == 0:
            return self, None
        rows = narrow(self.rows, axis, 0, count)
        if self.grad is None:
            return Frame(rows, None), None
        rest = Frame(narrow(self.rows, axis, count, extra), narrow(self.grad, axis, count, extra))
        rest, grad = rest.with_fixed_phases(), narrow(self.grad, axis, 0, count)
        if extra != 1 and count != 0:  # any basis of their span would do, for a smooth loss
            assert rest.overlap is not None
            size = peak(self.grad, axes=(-2, -1))
            turning = absolute(rest.overlap - rest.overlap.mH) > sqrt(epsilon(size)) * size
            grad = report(grad, anywhere(turning), problem="null_space")
        return Frame(rows, grad), rest

    def outside(self, extra: Frame | None) -> Value | None:
        """The cotangent of moving the rows out of their span, which `extra` rows must follow."""
        if self.grad is None or self.rows.shape[-2] == self.rows.shape[-1]:
            return None
        assert self.overlap is not None
        result = add_product(self.overlap.mH, self.rows, self.grad, alpha=-1.0, beta=1.0)
        if extra is None or extra.grad is None:
            return result
        return add_product(self.rows @ extra.grad.mH, extra.rows, result, alpha=-1.0, beta=1.0)

    def with_fixed_phases(self, *partners: Frame) -> Frame:
        """Add the share that comes from turning complex rows until their largest entry is real.

        The rows of `partners` turn with them. Moving the largest entry off the real axis turns the
        row back, and so the result is the cotangent of a loss that no turn changes.
        """
        if self.rows.dtype.kind != "c":
            return self
        terms = [_row_sums(x.grad * x.rows.conj()) for x in (self, *partners) if x.grad is not None]
        torque = sum(terms[1:], terms[0])
        # The largest entry also has the largest real part, and rounding cannot make another win.
        pivots = self.rows.real.equal(peak(self.rows.real, axes=(-1,)))
        share = mask(pivots, (torque.conj() - torque) * 0.5 / _row_sums(mask(pivots, self.rows)))
        return Frame(self.rows, share if self.grad is None else self.grad + share)


def _row_sums(X: Value) -> Value:
    return reduce_sum(X, axes=(X.ndim - 1,))
