"""Names for nodes that were given none."""

import threading
from collections import Counter

from graphlab.ir.op import Op


class _Counters(threading.local):
    def __init__(self) -> None:
        self.used: Counter[str] = Counter()


_counters = _Counters()


def next_name(op: Op) -> str:
    """The op's function in lower case and a number, counted per thread: `fullyconnected0`."""
    # MXNet names the nodes of its operators after an old alias: `_plus0`, `_mulscalar0`.
    old = (alias for alias in op.aliases if alias[0] == "_" and alias[1].isupper())
    hint = next(old, op.title).rpartition(".")[2].lower()
    _counters.used[hint] += 1
    return f"{hint}{_counters.used[hint] - 1}"
