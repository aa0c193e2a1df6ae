"""`backward` and `grad`: their arguments, and where their results go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab.context import activate, allocate, assign, copy_of
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, GradientError, ShapeError
from graphlab.ir.compute import Req, Tensor, tick
from graphlab.ir.dtypes import is_inexact
from graphlab.ndarray.autograd.playback import Playback
from graphlab.ndarray.autograd.scopes import Scope
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation import filled
from graphlab.ops.pointwise import unary
from graphlab.ops.shape import views

Arrays = NDArray | Sequence[NDArray]


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Like `attach_grad`, with the arrays that `backward` is to put the gradients in."""
    arrays, grads = _arrays("variables", variables), _arrays("gradients", gradients)
    reqs = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else list(grad_reqs)
    if not len(arrays) == len(grads) == len(reqs):
        raise ArgumentError("mark_variables: each variable needs one gradient and one grad_req")
    for x, dx, req in zip(arrays, grads, reqs, strict=True):
        common_context([x, dx])
        if x.shape != dx.shape:
            raise ShapeError(f"mark_variables: a variable is {x.shape}, its gradient {dx.shape}")
        if x._value.dtype != dx._value.dtype:
            raise DTypeError("mark_variables: a variable and its gradient must have one dtype")
        x._mark(dx, req)


def backward(
    heads: Arrays, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Compute the `grad` of each variable that `heads` were recorded from, as its grad_req says.

    A head gradient that is None is all ones. Unless `retain_graph`, the recording is freed.
    """
    arrays = _arrays("heads", heads)
    ctx = common_context(arrays)
    with Scope(recording=False, training=train_mode):
        playback, seeds = _playback(arrays), _seeds(arrays, head_grads)
        wanted = [x for x in playback.variables if x.history.req is not Req.kNullOp]
        found = playback.gradients(seeds, wanted, ctx, create_graph=False)
    # A result may be a view of a head gradient, which may itself be some variable's `grad`.
    if head_grads is not None and any(
        seed.version is x.history.grad._value.version for seed in seeds for x in wanted
    ):
        found = [None if g is None else Tensor(copy_of(g.data)) for g in found]
    for x, gradient in zip(wanted, found, strict=True):
        variable = x.history
        target, result = variable.grad._value, 0 if gradient is None else gradient.data
        if variable.req is Req.kAddTo:
            with activate(ctx):
                target.data += result
        else:
            assign(target.data, result)
        target.version[0] = tick()
        variable.grad._is_fresh = True
    if not retain_graph:
        playback.release()


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[Any]:
    """The gradients of `heads` by `variables`, as new arrays. No variable's `grad` changes.

    With `create_graph` they are recorded, and can be differentiated in turn. `retain_graph`
    defaults to `create_graph`. As in MXNet, the result is a list even for one variable.
    """
    arrays, inputs = _arrays("heads", heads), _arrays("variables", variables)
    wanted = [_recorded(x, "a variable needs attach_grad() before recording") for x in inputs]
    if bad := [x.dtype for x in wanted if not is_inexact(x.dtype)]:
        raise GradientError(f"grad: an array of {bad[0]} has no gradient")
    ctx = common_context([*arrays, *inputs])
    with Scope(recording=bool(create_graph), training=train_mode):
        playback, seeds = _playback(arrays), _seeds(arrays, head_grads)
        found = playback.gradients(seeds, wanted, ctx, create_graph=create_graph)
        results = []
        for x, g in zip(inputs, found, strict=True):
            if g is None:
                g = Tensor(allocate(ctx, x.shape, x._value.dtype, zeroed=True))
            result = type(x)(g, ctx).copy()
            if create_graph and result._value.history is None:
                # A constant gradient is still a head, whose own gradients are zero.
                result = x._call(filled.zeros_like, x) + result
            results.append(result)
    if not (create_graph if retain_graph is None else retain_graph):
        playback.release()
    return results


def _arrays(name: str, given: Any) -> list[NDArray]:
    if isinstance(given, NDArray):
        return [given]
    if isinstance(given, list | tuple) and given and all(isinstance(x, NDArray) for x in given):
        return list(given)
    raise ArgumentTypeError(f"{name} must be an NDArray, or a list of them")


def _recorded(array: NDArray, advice: str) -> Tensor:
    value = array._followable()
    if not isinstance(value, Tensor):
        raise GradientError("autograd cannot see into a traced function: use mx.grad there")
    if value.history is None:
        raise GradientError(f"this array is not part of a recording: {advice}")
    return value


def _playback(heads: Sequence[NDArray]) -> Playback:
    advice = "compute it inside `with autograd.record():`, from an array that has attach_grad()"
    return Playback([_recorded(head, advice) for head in heads])


def _seeds(heads: Sequence[NDArray], head_grads: Any) -> list[Tensor]:
    if head_grads is None:
        return list(map(_seed, heads))
    given = list(head_grads) if isinstance(head_grads, list | tuple) else [head_grads]
    if len(given) != len(heads):
        raise ArgumentError(f"there are {len(given)} head gradients for {len(heads)} heads")
    return list(map(_seed, heads, given))


def _seed(head: NDArray, given: Any = None) -> Tensor:
    dtype = head._value.dtype
    if given is None:
        ones = allocate(head.context, head.shape, dtype)
        assign(ones, 1)
        return Tensor(ones)
    (seed,) = _arrays("a head gradient", given)
    common_context([head, seed])
    if seed.shape != head.shape:
        # A loss may have shape () or (1,), depending on the op that reduced it.
        if not seed.size == head.size == 1:
            raise ShapeError(f"a head has shape {head.shape}, but its gradient {seed.shape}")
        seed = seed._view(views.reshape, shape=head.shape)
    if seed._value.dtype != dtype:
        if seed._value.dtype.kind == "c" and dtype.kind != "c":
            raise DTypeError(f"a real head cannot take a {seed._value.dtype} gradient")
        seed = seed._call(unary.cast, seed, dtype=dtype)
    tensor: Tensor = seed._value
    return tensor
