"""MXNet's random ops. Each draws anew in every forward pass, in training or not."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    ALL_TYPES,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT32,
    INTEGERS,
    DType,
    common_dtype,
)
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.registry import register
from graphlab.ir.samples import Domain, integer, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.signature import Rule
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import filled_shape, scalar, zeros
from graphlab.ops.index.gather import index_as, take_along
from graphlab.ops.index.sorting import numpy_argsort
from graphlab.ops.index.taking import take
from graphlab.ops.pointwise.unary import log
from graphlab.ops.random.draws import KEY, Distribution, draw, drawing
from graphlab.ops.reduce.running import cumsum
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.views import narrow


def declare_random(name: str, *paths: str, **options: Any) -> Callable[[Rule], Op]:
    """Declare an op by a function whose first input is a key, which the op itself lacks.

    Samples must leave nothing to chance, since `check_op` compares one run with another.
    """

    def declare(body: Rule) -> Op:
        def typical(*inputs: Value, **attrs: Any) -> Any:
            return body(zeros(shape=KEY.shape, dtype=KEY.dtype), *inputs, **attrs)

        inputs = body.__code__.co_varnames[1 : body.__code__.co_argcount]
        aliases = [path for path in paths if "." not in path]
        names: Any = {"inputs": inputs, "aliases": aliases, "paths": paths, "ignored": ["ctx"]}
        op = make_op(name, body, Expansion(typical), **names | options)
        keyed = drawing(op, body)
        op.effects.variant = lambda is_train, attrs: (keyed, attrs)
        return register(op)

    return declare


def _draw(key: Value, kind: Distribution, shape: Shape, dtype: DType, *parameters: Any) -> Value:
    given = [
        block_grad(x) if isinstance(x, Value) else scalar(value=x, dtype=FLOAT64)
        for x in parameters
    ]
    return draw(key, *given, distribution=kind, shape=at_least_1d(shape), dtype=dtype)


def non_negative(name: str, value: Value | float) -> Value | float:
    if isinstance(value, int | float) and value < 0:
        raise ArgumentError(f"{name} cannot be negative, and is {value}")
    return value


# With numbers for parameters. A size of 0 is inferred from where the result is used.


def _of_numbers(kind: str, *more_paths: str, **certain: Any) -> Callable[[Rule], Op]:
    allowed = INTEGERS if kind == "randint" else FLOATS
    return declare_random(
        f"_random_{kind}",
        f"random_{kind}",
        *more_paths,
        shape=lambda solver, *, shape: at_least_1d(filled_shape(solver, shape=shape)),
        dtypes=lambda *, dtype: common_dtype([dtype], allowed),
        samples=[sample(shape=(2, 3), **certain)],
    )


@_of_numbers("uniform", "uniform", low=2, high=2)
def uniform(
    key: Value, *, low: float = 0, high: float = 1, shape: Shape, dtype: DType = FLOAT32
) -> Value:
    """Values spread evenly from `low` up to `high`."""
    return _draw(key, "random", shape, dtype) * (high - low) + low


@_of_numbers("normal", "normal", loc=2, scale=0)
def normal(
    key: Value, *, loc: float = 0, scale: float = 1, shape: Shape, dtype: DType = FLOAT32
) -> Value:
    """Gaussian values with the mean `loc` and the standard deviation `scale`."""
    return _draw(key, "standard_normal", shape, dtype) * non_negative("scale", scale) + loc


@_of_numbers("gamma", beta=0)
def gamma(
    key: Value, *, alpha: float = 1, beta: float = 1, shape: Shape, dtype: DType = FLOAT32
) -> Value:
    """Gamma distributed values with the shape `alpha` and the scale `beta`."""
    return _draw(key, "standard_gamma", shape, dtype, alpha) * non_negative("beta", beta)


@_of_numbers("exponential", lam=math.inf)
def exponential(key: Value, *, lam: float = 1, shape: Shape, dtype: DType = FLOAT32) -> Value:
    """Exponentially distributed values with the mean `1 / lam`."""
    return _draw(key, "standard_exponential", shape, dtype) / non_negative("lam", lam)


@_of_numbers("poisson", lam=0)
def poisson(key: Value, *, lam: float = 1, shape: Shape, dtype: DType = FLOAT32) -> Value:
    """Counts with the mean and the variance `lam`."""
    return _draw(key, "poisson", shape, dtype, lam)


@_of_numbers("randint", low=3, high=4)
def randint(key: Value, *, low: int, high: int, shape: Shape, dtype: DType = INT32) -> Value:
    """Integers from `low` up to but not including `high`."""
    shape = at_least_1d(shape)
    return draw(key, distribution="integers", shape=shape, dtype=dtype, bounds=(low, high))


def _drawn(op: Op, key: Value, parameters: Sequence[Any], shape: Shape, dtype: DType) -> Value:
    """By the formula of one of those ops, whose parameters may also be values."""
    named = dict(zip(op.params, parameters, strict=False))
    result: Value = op.definition(key, **named, shape=shape, dtype=dtype)
    return result.reshape(shape)


def _like(kind: str, **certain: Any) -> Callable[[Rule], Op]:
    return declare_random(
        f"_random_{kind}_like",
        f"random.{kind}_like",
        shape=lambda solver, data: data,
        ranks=same_rank,
        dtypes=FLOATS,
        samples=[sample((2, 3), **certain)],
    )


@_like("uniform", high=0)
def uniform_like(key: Value, data: Value, *, low: float = 0, high: float = 1) -> Value:
    """`random_uniform` with the shape and the dtype of `data`."""
    return _drawn(uniform, key, [low, high], data.shape, data.dtype)


@_like("normal", scale=0)
def normal_like(key: Value, data: Value, *, loc: float = 0, scale: float = 1) -> Value:
    """`random_normal` with the shape and the dtype of `data`."""
    return _drawn(normal, key, [loc, scale], data.shape, data.dtype)


# With arrays of parameters, and a sample of `shape` for each element.


def _samples_shape(solver: Solver, first: Shape, *others: Shape, shape: Shape) -> Shape:
    for other in others:
        solver.equal_shapes(first, other, "the parameters must have the same shape")
    return first + shape


def _samples_type(*dtypes: DType, dtype: DType | None) -> DType:
    own = common_dtype(dtypes, FLOATS)
    return own if dtype is None else common_dtype([dtype], FLOATS)


def _of_arrays(op: Op, doc: str, **certain: Domain) -> None:
    """Declare the twin of `op` whose parameters are the inputs that `certain` names."""
    kind = op.name.removeprefix("_random_")

    @declare_random(
        f"_sample_{kind}",
        f"sample_{kind}",
        doc=f"`{op.title}` for each element of {doc}.",
        inputs=list(certain),
        shape=_samples_shape,
        dtypes=_samples_type,
        samples=[sample(*certain.values(), shape=(2,))],
    )
    def body(
        key: Value, a: Value, b: Any = None, *, shape: Shape = (), dtype: DType | None = None
    ) -> Value:
        dtype, column = a.dtype if dtype is None else dtype, a.shape + (1,) * len(shape)
        parameters = [x.astype(dtype).reshape(column) for x in (a, b) if x is not None]
        return _drawn(op, key, parameters, a.shape + shape, dtype)


_ZEROS, _INFINITIES = integer(0, 1, (3,)), Domain((3,), lambda x: x * 0 + math.inf, None)
_of_arrays(uniform, "the parameters, which gradients reach", low=_ZEROS, high=_ZEROS)
_of_arrays(normal, "the parameters, which gradients reach", mu=Domain((3,)), sigma=_ZEROS)
_of_arrays(gamma, "the parameters. Gradients reach `beta` alone", alpha=_ZEROS, beta=_ZEROS)
_of_arrays(exponential, "`lam`, which gradients reach", lam=_INFINITIES)
_of_arrays(poisson, "`lam`", lam=_ZEROS)


def _indices_shape(solver: Solver, data: Shape, *, shape: Shape, get_prob: bool) -> list[Shape]:
    if not data or data[-1] == 0:
        raise ShapeError(f"probabilities of shape {data} leave nothing to choose from")
    return [at_least_1d(data[:-1] + shape)] * (1 + get_prob)


@declare_random(
    "_sample_multinomial",
    "sample_multinomial",
    "random.multinomial",
    outputs=lambda *, get_prob: ("output0", "output1") if get_prob else ("output",),
    shape=_indices_shape,
    dtypes=lambda data, *, get_prob, dtype: [dtype, common_dtype([data], FLOATS)][: 1 + get_prob],
    samples=[sample(Domain((2, 3), lambda x: x * 0 + [0, 1, 0], None), shape=(4,), get_prob=True)],
)
def multinomial(
    key: Value, data: Value, *, shape: Shape = (), get_prob: bool = False, dtype: DType = INT32
) -> list[Value]:
    """Indices drawn from each distribution along the last axis of `data`.

    With `get_prob` their log-probabilities follow, through which gradients reach `data`.
    """
    rows, count, classes = math.prod(data.shape[:-1]), math.prod(shape), data.shape[-1]
    bounds = cumsum(block_grad(data).astype(FLOAT64).reshape((rows, 1, classes)))
    points = _draw(key, "random", (rows, count, 1), FLOAT64) * narrow(bounds, 2, classes - 1, 1)
    passed = (points >= narrow(bounds, 2, 0, classes - 1)).astype(KEY.dtype)
    index = reduce_sum(passed, axes=(2,)).reshape((rows, count))
    results = [index_as(index, classes, dtype)]
    if get_prob:
        results.append(log(take_along(data.reshape((rows, classes)), index, 1)))
    return [x.reshape(at_least_1d(data.shape[:-1] + shape)) for x in results]


@declare_random(
    "_shuffle",
    "shuffle",
    "random.shuffle",
    shape=lambda solver, data: data,
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((1, 3))],
)
def shuffle(key: Value, data: Value) -> Value:
    """`data` with its first axis in random order."""
    return take(data, numpy_argsort(_draw(key, "random", data.shape[:1], FLOAT64)))
