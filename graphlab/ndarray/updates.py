"""The optimizers' steps as functions on arrays: `mx.nd.sgd_update` and its kin.

They compute on the buffers, not through ops: the rate may change at every step, and an op is
planned anew for each value of a parameter.
"""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.context import activate
from graphlab.errors import ArgumentTypeError, DTypeError, MXNetError, ShapeError
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT32, FLOATS, as_dtype, common_dtype
from graphlab.ndarray.ndarray import NDArray, common_context
from graphlab.ndarray.state import is_recording
from graphlab.ops.updates import RULES, Rule

UPDATES: dict[str, Callable[..., NDArray]] = {}

_CONTRACT = (
    "Gives the new weight, in `out` if that is given, and changes the other states in place. "
    "A negative bound clips nothing."
)


def _declare(name: str, rule: Rule, *, with_copy: bool = False) -> None:
    declared = inspect.signature(rule).parameters.values()
    parameters = [p.replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in declared]
    count = [parameter.name for parameter in parameters].index("lr")
    if with_copy:
        parameters.insert(count, parameters[0].replace(name="weight32"))
    signature = inspect.Signature(parameters)

    def update(*args: Any, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
        kwargs.pop("lazy_update", None)  # which concerns sparse arrays only
        try:
            given = list(signature.bind(*args, **kwargs).arguments.items())
        except TypeError as error:
            raise ArgumentTypeError(f"{update.__name__}: {error}") from None
        arrays, settings = dict(given[: count + with_copy]), dict(given[count + with_copy :])
        try:
            _check(arrays if out is None else arrays | {"out": out}, settings)
            scalars = {key: float(value) for key, value in settings.items()}
            return _step(functools.partial(rule, **scalars), arrays, out)
        except MXNetError as error:
            raise error.within(update.__name__) from None

    update.__name__ = update.__qualname__ = name
    precision = "\n\nThe step is taken in float32, on `weight32`." * with_copy
    update.__doc__ = f"{inspect.getdoc(rule)}{precision}\n\n{_CONTRACT}"
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    vars(update)["__signature__"] = inspect.Signature([*parameters, out])
    UPDATES[name] = update


def _check(arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if not isinstance(value, numbers.Real):
            raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    weight = arrays["weight"]
    for name, array in arrays.items():
        if not isinstance(array, NDArray):
            raise ArgumentTypeError(f"{name} must be an NDArray, not {type(array).__name__}")
        if array.shape != weight.shape:
            raise ShapeError(f"weight has shape {weight.shape}, but {name} {array.shape}")
        is_wide = "weight32" in arrays and name not in ("weight", "grad", "out")
        wanted = FLOAT32 if is_wide else common_dtype([as_dtype(weight.dtype)], FLOATS)
        if array.dtype != wanted:
            raise DTypeError(f"{name} must be {wanted}, not {as_dtype(array.dtype)}")


def _step(rule: Rule, arrays: dict[str, NDArray], out: NDArray | None) -> NDArray:
    weight, grad, *states = arrays.values()
    ctx = common_context([*arrays.values(), weight if out is None else out])
    plain = not is_recording() and all(isinstance(x._value, Tensor) for x in arrays.values())
    w, g, *old = (x._data if plain else x.as_np_ndarray() for x in (weight, grad, *states))
    with activate(ctx), np.errstate(all="ignore"):
        if "weight32" in arrays:
            wide, *new = rule(old[-1], g.astype(FLOAT32), *old[:-1])
            results = [wide, *new, wide]
        else:
            results = list(rule(w, g, *old))
    out = weight.copy() if out is None else out
    for target, result in zip([out, *states], results, strict=True):
        target._assign(NDArray(result[...], ctx) if plain else result)
    return out


for _name, _rule in RULES.items():
    _declare(_name, _rule)
for _name in ("sgd_update", "sgd_mom_update", "nag_mom_update"):
    _declare(f"mp_{_name}", RULES[_name], with_copy=True)
