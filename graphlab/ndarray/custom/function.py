"""`mx.sym.Custom` and `mx.nd.Custom`."""

from __future__ import annotations

from typing import Any

from graphlab.errors import ArgumentTypeError, within
from graphlab.frontend.operand import POLYMORPHIC, Operand
from graphlab.ndarray.custom.custom import custom
from graphlab.ndarray.ndarray import NDArray


def _custom(kind: type[Operand], /, *data: Any, op_type: Any = None, **kwargs: Any) -> Any:
    """Apply the `CustomOpProp` that `mx.operator.register` knows as `op_type`.

    Inputs go by position or by name, the auxiliary states last. A symbol that is left out becomes
    a variable. Other keywords go to the constructor, as strings.
    """
    options = {key: kwargs.pop(key) for key in kind._options if key in kwargs}
    named = {key: kwargs.pop(key) for key, x in list(kwargs.items()) if isinstance(x, Operand)}
    with within(f"Custom {op_type!r}"):
        attrs = custom.signature.read_attrs({"op_type": op_type, **kwargs})
        names = custom.signature.input_names(attrs, len(data))
        given = [*data, *(named.pop(name, None) for name in names[len(data) :])]
        if named or len(given) > len(names):
            raise ArgumentTypeError(f"its inputs are {', '.join(names) or 'none'}, once each")
        out = options.pop("out", None)
        results = kind._invoke(
            custom, [kind._operand(custom, x, given) for x in given], attrs, options
        )
        results = results[:-1]  # the handle is hidden
        if out is not None:
            return _assigned(out, results)
    return results[0] if isinstance(results, list) and len(results) == 1 else results


def _assigned(out: Any, results: list[NDArray]) -> Any:
    targets = out if isinstance(out, list | tuple) else [out]
    if len(targets) != len(results) or not all(isinstance(x, NDArray) for x in targets):
        raise ArgumentTypeError(f"out must be {len(results)} NDArrays")
    for target, result in zip(targets, results, strict=True):
        target._assign(result)
    return out


POLYMORPHIC["Custom"] = _custom
