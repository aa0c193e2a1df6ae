"""What lets a gradient's graph follow the mode and the random draws of the graph that it is of."""

from typing import Any

from graphlab.ir.declare import composite, make_op
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.lowering import Expansion
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import zeros
from graphlab.ops.random.draws import KEY

_RULES: dict[str, Any] = {"shape": same_shape, "dtypes": ALL_TYPES}


@composite("_gl_by_mode", samples=[sample(integer(1, 2, (2,)), integer(1, 2, (2,)))], **_RULES)
def by_mode(inference: Value, training: Value) -> Value:
    """The input for the current mode. The other is not computed."""
    return inference


def _second(inference: Value, training: Value) -> Value:
    return training


_IN_TRAINING = make_op(by_mode.name, _second, Expansion(_second), **_RULES)
by_mode.effects.variant = lambda is_train, attrs: (_IN_TRAINING, attrs) if is_train else None


@composite("_gl_key_of", dtypes=lambda data: KEY.dtype, constant=True, samples=[sample((3,))])
def key_of(data: Value) -> Value:
    """The key with which the node that gives `data` draws, or zeros if it draws nothing.

    Only the pass that hands out the keys knows it, so that pass replaces this op.
    """
    return zeros(shape=KEY.shape, dtype=KEY.dtype)
