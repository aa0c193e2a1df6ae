"""The parts of complex numbers.

The gradient of a real loss L by a complex z is dL/dRe z + i dL/dIm z. So a holomorphic f passes on
`grad * conj(f'(z))`, and a real input takes the real part of what reaches it.
"""

from collections.abc import Callable
from typing import Any

from graphlab.context import Buffer
from graphlab.ir.declare import composite, elementwise
from graphlab.ir.dtypes import ALL_TYPES, COMPLEX, RealType
from graphlab.ir.op import Op
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.value import Value
from graphlab.ops.pointwise.unary import cast_like

_SAMPLES = [sample((3, 7))]


@elementwise("_gl_real", dtypes=RealType(COMPLEX), samples=_SAMPLES)
def real(data: Buffer) -> Buffer:
    """The real part of complex numbers."""
    return data.real


@elementwise("_gl_imag", dtypes=RealType(COMPLEX), samples=_SAMPLES)
def imag(data: Buffer) -> Buffer:
    """The imaginary part of complex numbers."""
    return data.imag


real.gradient("data")(lambda grad, out, data: cast_like(grad, data))
imag.gradient("data")(lambda grad, out, data: cast_like(grad, data) * 1j)


def _for_any_type(names: str, doc: str, part: Callable[[Value], Value], dtypes: Any) -> Op:
    return composite(
        f"_npi_{names.split()[0]}",
        paths=[prefix + name for name in names.split() for prefix in ("np.", "")],
        shape=same_shape,
        dtypes=dtypes,
        samples=_SAMPLES,
        doc=doc,
    )(lambda x: part(x))


_for_any_type("real", "The real part.", lambda x: x.real, RealType(ALL_TYPES))
_for_any_type("imag", "The imaginary part: 0 if x is real.", lambda x: x.imag, RealType(ALL_TYPES))
_for_any_type("conj conjugate", "The complex conjugate.", Value.conj, ALL_TYPES)
