"""The optimizers' steps as functions on arrays: `mx.nd.sgd_update` and its kin.

They compute on the buffers, not through ops: the rate may change at every step, and an op is
planned anew for each value of a parameter.
"""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Sequence
from typing import Any

from graphlab.context import activate
from graphlab.errors import ArgumentTypeError, DTypeError, MXNetError, ShapeError
from graphlab.frontend.namespace import positional, with_signature
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT32, FLOATS, common_dtype
from graphlab.ir.registry import OPS
from graphlab.ndarray import tape
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import ND_FUNCTIONS, NDArray
from graphlab.ndarray.state import is_recording
from graphlab.ops.optimizers import RULES, Rule

_BLOCK_BYTES = 96 << 10
_CONTRACT = (
    "Gives the new weight, in `out` if that is given, and changes the other states in place. "
    "A negative bound clips nothing."
)


def _declare(name: str, rule: Rule, *, with_copy: bool = False) -> None:
    parameters = [
        positional(p.name, p.default) for p in inspect.signature(rule).parameters.values()
    ]
    roles = [*OPS[rule.__name__].signature.inputs, *["weight32"] * with_copy]
    parameters[: len(roles) - with_copy] = map(positional, roles)
    parameters.append(inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None))

    def update(given: dict[str, Any]) -> Any:
        arrays, out = {role: given.pop(role) for role in roles}, given.pop("out", None)
        for key in unlisted:
            given.pop(key, None)
        try:
            _check(arrays if out is None else arrays | {"out": out}, given)
            scalars = {key: float(value) for key, value in given.items()}
            return _step(functools.partial(rule, **scalars), arrays, out)
        except MXNetError as error:
            raise error._within(function.__name__) from None

    precision = "\n\nThe step is taken in float32, on `weight32`." * with_copy
    doc = f"{inspect.getdoc(rule)}{precision}\n\n{_CONTRACT}"
    unlisted = "name", "lazy_update"  # which concern symbols and sparse arrays
    ND_FUNCTIONS[name] = function = with_signature(name, parameters, doc, update, unlisted=unlisted)


def _check(arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if not isinstance(value, float | int | numbers.Real):
            raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    weight = arrays["weight"]
    for name, array in arrays.items():
        if not isinstance(array, NDArray):
            raise ArgumentTypeError(f"{name} must be an NDArray, not {type(array).__name__}")
        if array.shape != weight.shape:
            raise ShapeError(f"weight has shape {weight.shape}, but {name} {array.shape}")
        is_wide = "weight32" in arrays and name not in ("weight", "grad", "out")
        wanted = FLOAT32 if is_wide else weight._value.dtype
        if array._value.dtype != wanted:
            raise DTypeError(f"{name} must be {wanted}, not {array._value.dtype}")
    common_dtype([weight._value.dtype], FLOATS)


def _step(rule: Rule, arrays: dict[str, NDArray], out: NDArray | None) -> NDArray:
    def new_values(w: Any, g: Any, *old: Any) -> Sequence[Any]:
        if "weight32" not in arrays:
            return rule(w, g, *old)
        wide, *new = rule(old[-1], g.astype(FLOAT32), *old[:-1])
        return [wide, *new, wide]

    weight, _, *states = inputs = list(arrays.values())
    targets = [weight.copy() if out is None else out, *states]
    ctx = common_context([*inputs, targets[0]])
    if is_recording() or not all(isinstance(x._value, Tensor) for x in (*inputs, targets[0])):
        results = new_values(*(x.as_np_ndarray() for x in inputs))
        for target, result in zip(targets, results, strict=True):
            target._assign(result)
        return targets[0]
    for target in targets:
        target._check_writable()
    sources, buffers = [x._data for x in inputs], [x._data for x in targets]
    with activate(ctx):
        for rows in _blocks(weight) if out is None or out is weight else [...]:
            for buffer, result in zip(
                buffers, new_values(*[x[rows] for x in sources]), strict=True
            ):
                buffer[rows] = result
    for target in targets:
        target._value = tape.written(target._value)
    return targets[0]


def _blocks(weight: NDArray) -> Sequence[Any]:
    """Runs of rows, so short that the temporaries of a rule stay in the CPU's cache."""
    if weight.nbytes <= _BLOCK_BYTES or weight.context.device_type != "cpu":
        return [...]
    count = max(1, len(weight) * _BLOCK_BYTES // weight.nbytes)
    return [slice(start, start + count) for start in range(0, len(weight), count)]


for _name, _rule in RULES.items():
    _declare(_name, _rule)
for _name in ("sgd_update", "sgd_mom_update", "nag_mom_update"):
    _declare(f"mp_{_name}", RULES[_name], with_copy=True)
