"""Functions of each element, and tests of all of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphlab.errors import ArgumentTypeError
from graphlab.frontend.numpy.common import (
    Kind,
    as_array,
    as_operand,
    exported,
    floating,
    np_call,
    on_device,
    shape_of,
)
from graphlab.ops.exported import functions as exported_ops
from graphlab.ops.pointwise import unary

_FEW_TESTS = 32


@exported
def astype(kind: Kind, x: Any, dtype: Any, *, copy: bool = True, device: Any = None) -> Any:
    """The elements as another dtype. Without `copy`, `x` itself if it has that dtype."""
    same = not copy and getattr(x, "dtype", None) == np.dtype(dtype)
    return on_device(device, x if same else kind._call(unary.cast, x, dtype=dtype))


@exported
def clip(kind: Kind, a: Any, a_min: Any = None, a_max: Any = None, **options: Any) -> Any:
    """The elements limited by numbers, arrays or None; also called `min` and `max`."""
    return as_operand(kind, a).as_np_ndarray().clip(a_min, a_max, **options)


@exported
def searchsorted(
    kind: Kind, a: Any = None, v: Any = None, side: str = "left", sorter: Any = None, **options: Any
) -> Any:
    """Where each element of `v` would go to keep the vector `a`, or `a[sorter]`, sorted."""
    a = a if sorter is None else as_operand(kind, a)[sorter]
    return np_call(kind, "searchsorted", a, v, side, **options)


@exported
def isin(kind: Kind, element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    """Whether each element is among `test_elements`."""
    tests = np_call(kind, "ravel", test_elements)
    if getattr(tests, "size", 0) > _FEW_TESTS and tests.dtype.kind in "iuf":
        ordered = np_call(kind, "sort", tests)
        places = np_call(kind, "searchsorted", ordered, element)
        found = ordered[places.clip(0, tests.size - 1)] == element
    else:
        found = (np_call(kind, "expand_dims", element, -1) == tests).any(axis=-1)
    return ~found if invert else found


@exported
def allclose(kind: Kind, a: Any, b: Any, *args: Any, **kwargs: Any) -> Any:
    """Whether `isclose` holds everywhere."""
    return np_call(kind, "isclose", a, b, *args, **kwargs).all()


@exported
def array_equal(kind: Kind, a1: Any, a2: Any) -> bool:
    """Whether two arrays have the same shape and the same elements."""
    a1, a2 = as_operand(kind, a1), as_operand(kind, a2)
    return shape_of("array_equal", a1) == a2.shape and bool(np_call(kind, "equal", a1, a2).all())


@exported
def nan_to_num(
    kind: Kind, x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    """With numbers in place of NaN and of the infinities, by default the largest there are."""
    x = result = as_operand(kind, x)
    number_kind = x.dtype.kind if hasattr(x, "shape") else "f"
    if number_kind == "c":
        raise ArgumentTypeError("np.nan_to_num takes real arrays")
    if number_kind == "f":
        result = kind._call(exported_ops.nan_to_num, x, nan=nan, posinf=posinf, neginf=neginf)
    if not copy:
        return x._assign(result)
    return x.copy() if result is x else result


@exported
def angle(kind: Kind, z: Any, deg: bool = False) -> Any:
    """The argument of complex numbers, in radians or with `deg` in degrees."""
    z = as_operand(kind, z)
    radians = np_call(kind, "arctan2", z.imag, z.real)
    return radians.degrees() if deg else radians


@exported
def exp2(kind: Kind, x: Any) -> Any:
    """2**x."""
    return 2.0 ** as_operand(kind, x)


@exported
def select(kind: Kind, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    """For each element, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ArgumentTypeError("np.select takes conditions, and one choice for each")
    result = default
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = np_call(kind, "where", condition, choice, result)
    return result


@exported
def sinc(kind: Kind, x: Any) -> Any:
    """sin(pi x) / (pi x), which is 1 at 0."""
    angle = floating(as_array(kind, x)) * math.pi
    # The quotient's derivatives cancel near 0, where the series has them.
    is_small = abs(angle) < 1
    small, large = (np_call(kind, "where", is_small, *pair) for pair in ((angle, 0), (1, angle)))
    series: Any = 1
    for k in range(10, 0, -1):
        series = 1 - series * small * small / (2 * k * (2 * k + 1))
    return np_call(kind, "where", is_small, series, large.sin() / large)


@exported
def heaviside(kind: Kind, x1: Any, x2: Any) -> Any:
    """0 below 0 and 1 above, and `x2` at 0."""
    x1 = floating(as_array(kind, x1))
    return np_call(kind, "where", x1 == 0, x2, (x1.sign() + 1) / 2)
