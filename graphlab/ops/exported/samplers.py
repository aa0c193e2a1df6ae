"""NumPy's distributions as the ops of a graph. A parameter that is None is the next input."""

from collections.abc import Callable
from typing import Any

from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOATS, DType, common_dtype
from graphlab.ir.samples import sample
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import scalar
from graphlab.ops.random.draws import Distribution, draw
from graphlab.ops.random.sampling import declare_random, non_negative
from graphlab.ops.shape.views import state_broadcast

_Number = float | None


def _sampler(name: str, *parameters: str, **certain: float) -> Callable[[Any], Any]:
    """With a name that ends in `_n`, `size` comes before the parameters' own shape."""

    def shape(solver: Solver, *shapes: Shape, size: Shape | None, **attrs: Any) -> Shape:
        non_negative("scale", attrs.get("scale", 0))
        own = solver.broadcast(*shapes) if shapes else ()
        if size is None or name.endswith("_n"):
            return (*(size or ()), *own)
        state_broadcast(solver, own, size)
        return size

    def inputs(**attrs: Any) -> list[str]:
        count = sum(attrs[parameter] is None for parameter in parameters)
        return ["input1", "input2"][:count]

    return declare_random(
        f"_npi_{name}",
        inputs=inputs,
        shape=shape,
        dtypes=lambda *dtypes, dtype: common_dtype([dtype], FLOATS),
        samples=[sample(size=(2,), **certain)],
    )


def _prepared(
    key: Value,
    arrays: Any,
    numbers: Any,
    size: Shape | None,
    dtype: DType,
    *,
    extends: bool = False,
) -> tuple[Any, ...]:
    """A function that draws in the right shape, and then the parameters as values."""
    given = [x.astype(dtype) for x in arrays if x is not None]
    own = Checker().broadcast(*(x.shape for x in given)) if given else ()
    shape = (*(size or ()), *own) if size is None or extends else size
    values = [given.pop(0) if x is None else scalar(value=x, dtype=dtype) for x in numbers]

    def standard(kind: Distribution, *parameters: Value) -> Value:
        fixed = map(block_grad, parameters)
        return draw(key, *fixed, distribution=kind, shape=shape, dtype=dtype)

    return standard, *values


# fmt: off
def _declare(suffix: str) -> None:
    extends = bool(suffix)

    @_sampler(f"normal{suffix}", "loc", "scale", loc=2, scale=0)
    def normal(
        key: Value, input1: Any = None, input2: Any = None,
        *, loc: _Number = None, scale: _Number = None,
        size: Shape | None = None, dtype: DType = FLOAT32,
    ) -> Any:
        """`np.random.normal`."""
        drawn, m, s = _prepared(key, (input1, input2), (loc, scale), size, dtype, extends=extends)
        return drawn("standard_normal") * s + m

    @_sampler(f"uniform{suffix}", "low", "high", low=2, high=2)
    def uniform(
        key: Value, input1: Any = None, input2: Any = None,
        *, low: _Number = None, high: _Number = None,
        size: Shape | None = None, dtype: DType = FLOAT32,
    ) -> Any:
        """`np.random.uniform`."""
        drawn, a, b = _prepared(key, (input1, input2), (low, high), size, dtype, extends=extends)
        return drawn("random") * (b - a) + a


_declare("")
_declare("_n")


@_sampler("exponential", "scale", scale=0)
def exponential(
    key: Value, input1: Any = None,
    *, scale: _Number = None, size: Shape | None = None, dtype: DType = FLOAT32,
) -> Any:
    """`np.random.exponential`."""
    drawn, mean = _prepared(key, [input1], [scale], size, dtype)
    return drawn("standard_exponential") * mean


@_sampler("gamma", "shape", "scale", shape=1, scale=0)
def gamma(
    key: Value, input1: Any = None, input2: Any = None,
    *, shape: _Number = None, scale: _Number = None,
    size: Shape | None = None, dtype: DType = FLOAT32,
) -> Any:
    """`np.random.gamma`. No gradient reaches `shape`."""
    drawn, k, theta = _prepared(key, (input1, input2), (shape, scale), size, dtype)
    return drawn("standard_gamma", k) * theta
# fmt: on
