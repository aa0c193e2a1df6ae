"""The two classes that a user derives from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphlab.context import Context
from graphlab.errors import ArgumentTypeError, GradientError, MXNetError, one_of
from graphlab.ndarray.ndarray import NDArray

Arrays = list[NDArray]
_P = TypeVar("_P", bound="type[CustomOpProp]")


class CustomOp:
    """The computation. Each node of an executor has one instance, and so has each eager call.

    So `forward` may leave on `self` whatever `backward` needs.
    """

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Put the results into `out_data`, with `assign`."""
        raise MXNetError(f"{type(self).__name__} defines no forward")

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Put the gradients into `in_grad`, with `assign`. One that is left alone is zero."""
        raise GradientError(f"{type(self).__name__} defines no backward")

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Write `src` to `dst`, add it or do nothing, as `req` says."""
        if one_of("req", req, "null", "write", "inplace", "add") != "null":
            before = dst.copy() if req == "add" else None
            dst[...] = src
            if before is not None:
                dst += before


class CustomOpProp:
    """The declaration. Its constructor gets the other keywords of `Custom`, as strings."""

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        return ["data"]

    def list_outputs(self) -> list[str]:
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        return []

    def infer_shape(self, in_shape: list[Any]) -> tuple[Sequence[Any], ...]:
        """The shapes of the arguments, the outputs and the auxiliary states.

        An argument's shape is empty while it is unknown, and a size may be a `Dim`.
        """
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> tuple[Sequence[Any], ...]:
        """Like `infer_shape`, for dtypes."""
        first = in_type[:1] or ["float32"]
        return in_type, first * len(self.list_outputs()), first * len(self.list_auxiliary_states())

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Never consulted: `backward` always gets every array."""
        return [*out_grad, *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        raise MXNetError(f"{type(self).__name__} defines no create_operator")


PROPS: dict[str, type[CustomOpProp]] = {}


def register(reg_name: str) -> Callable[[_P], _P]:
    """Decorate a `CustomOpProp`, so that `Custom(op_type=reg_name)` means it from now on."""
    if not isinstance(reg_name, str):
        raise ArgumentTypeError('register takes a name: write @mx.operator.register("name")')

    def declare(prop: _P) -> _P:
        if not (isinstance(prop, type) and issubclass(prop, CustomOpProp)):
            raise ArgumentTypeError(f"{reg_name!r} must be a subclass of CustomOpProp, not {prop}")
        PROPS[reg_name] = prop
        return prop

    return declare
