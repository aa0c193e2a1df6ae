"""The primitive that runs one of two subgraphs, and its gradient."""

from collections.abc import Sequence
from typing import Any

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, DTypeError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BOOL, DType, Promoting
from graphlab.ir.lowering import Control
from graphlab.ir.samples import integer, sample
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import check_count, flops_of, like, numbered, pulled_back
from graphlab.ops.control.flows import Branch, run_eagerly
from graphlab.ops.control.scan import example_body


def truth(number: Value) -> Value:
    """Whether the one element is not zero, as a predicate."""
    if isinstance(number.size, int) and number.size != 1:
        raise ShapeError(f"the condition must be one number, but has shape {number.shape}")
    return (number if number.dtype == BOOL else number.not_equal(0)).reshape(())


def same_types(then: list[DType], otherwise: list[DType]) -> list[DType]:
    for index, (first, second) in enumerate(zip(then, otherwise, strict=True)):
        if first != second:
            raise DTypeError(f"output {index} is {first} in one arm, but {second} in the other")
    return then


def same_shapes(solver: Solver, then: list[Shape], otherwise: list[Shape]) -> list[Shape]:
    for index, pair in enumerate(zip(then, otherwise, strict=True)):
        solver.equal_shapes(*pair, f"output {index} must have the same shape in both arms")
    return then


def _check_arms(operands: Sequence[Any], then: Subgraph, otherwise: Subgraph) -> None:
    check_count(operands, then)
    check_count(operands, otherwise)
    if len(then.outputs) != len(otherwise.outputs):
        raise ArgumentError(f"one arm has {len(then.outputs)} outputs, and the other has not")


def _types(pred: DType, *dtypes: DType, body: Subgraph, body1: Subgraph) -> list[DType]:
    _check_arms(dtypes, body, body1)
    if pred != BOOL:
        raise DTypeError(f"the predicate must be bool, not {pred}")
    return same_types(body.dtypes(dtypes), body1.dtypes(dtypes))


def _shapes(solver: Solver, pred: Shape, *x: Shape, body: Subgraph, body1: Subgraph) -> list[Shape]:
    _check_arms(x, body, body1)
    solver.equal_shapes(pred, (), "the predicate must be 0-d")
    return same_shapes(solver, body.shapes(solver, x), body1.shapes(solver, x))


def _flops(out: Any, pred: Value, *operands: Value, body: Subgraph, body1: Subgraph) -> Any:
    """Those of the dearer arm."""
    counts = [flops_of(arm, list(map(like, operands))) for arm in (body, body1)]
    return dims.maximum(*counts) if dims.names_in(tuple(counts)) else max(counts)


def _example_arms() -> dict[str, Subgraph]:
    body = example_body(with_sum=True)
    return {
        "body": Subgraph(body.inputs, body.outputs[:2]),
        "body1": Subgraph(body.inputs, body.outputs[1:]),
    }


@primitive(
    "_gl_cond",
    lowering=Control(Branch),
    flops=_flops,
    outputs=lambda *, body: numbered(len(body.outputs), body),
    shape=_shapes,
    dtypes=Promoting(_types),
    samples=[sample(integer(0, 2, (), BOOL), (3,), (3,), (1,), **_example_arms())],
)
def cond(pred: Buffer, *operands: Buffer, body: Subgraph, body1: Subgraph) -> tuple[Buffer, ...]:
    """`body(*operands)` if the 0-d `pred` is true, or else `body1(*operands)`. Only one runs."""
    return run_eagerly(cond, [pred, *operands], body=body, body1=body1)


@cond.gradients
def _gradients(
    needed: tuple[bool, ...], grad: Any, out: Any, pred: Value, *operands: Value, **arms: Subgraph
) -> list[Value | None]:
    bodies = [arms["body"], arms["body1"]]
    (then, otherwise), inputs, reached = pulled_back(bodies, operands, grad, needed[1:])
    results = cond.all(pred, *inputs, body=then, body1=otherwise) if reached else ()
    found = dict(zip(reached, results, strict=True))
    return [None, *(found.get(position) for position in range(len(operands)))]
