"""The names that a function's code mentions, read from its bytecode."""

from __future__ import annotations

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Literal

Use = Literal["read", "collect", "import"]

_COLLECTING = {"add", "append", "appendleft", "extend"}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


@functools.lru_cache(maxsize=1024)
def mentions(code: CodeType) -> frozenset[tuple[str, Use]]:
    """Its globals, free variables, attributes, strings and modules, also those of nested code.

    In `log.append(x)` it only collects in `log`. A tally, as in `self.calls += 1`, is left out,
    since it cannot affect the result unless it is also read.
    """
    nested = [mentions(x) for x in code.co_consts if isinstance(x, CodeType)]
    strings: list[tuple[str, Use]] = [(x, "read") for x in code.co_consts if isinstance(x, str)]
    return frozenset(_loaded(code)).union(strings, *nested)


@functools.lru_cache(maxsize=1024)
def variables(code: CodeType) -> frozenset[str]:
    """The names among those that it loads as globals: not the `t` of `stats.t`, nor a string."""
    own = {x.argval for x in dis.get_instructions(code) if x.opname in _GLOBAL_LOADS}
    return frozenset(own).union(*[variables(x) for x in code.co_consts if isinstance(x, CodeType)])


def _loaded(code: CodeType) -> Iterator[tuple[str, Use]]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    # An augmented assignment begins where its target does.
    tallies = {_start(x) for x in steps if x.opname == "BINARY_OP" and x.argrepr.endswith("=")}
    for step, following in itertools.pairwise(steps):
        if step.opname == "IMPORT_NAME":
            yield step.argval, "import"
        elif _loads_name(step) and _start(step) not in tallies:
            collects = _loads_name(following) and following.argval in _COLLECTING
            yield step.argval, "collect" if collects else "read"


def _loads_name(step: dis.Instruction) -> bool:
    is_free = "DEREF" in step.opname
    return step.opname.startswith(("LOAD_", "IMPORT_")) and (is_free or step.opcode in dis.hasname)


def _start(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)
