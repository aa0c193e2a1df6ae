"""The op that puts a result for a tie on the tape."""

from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.lowering import Expansion
from graphlab.ir.value import Value
from graphlab.ndarray import tape


def _second(plain: Value, right: Value) -> Value:
    return right


corrected = make_op(
    "a gradient at a tie", _second, Expansion(_second), shape=lambda _, x, y: y, dtypes=ALL_TYPES
)
"""The right elements, with the history of what the plain formulas gave."""
corrected.gradient("plain")(lambda grad, *_: grad)
tape.REPLAYS[corrected] = lambda plain, right: [plain]
