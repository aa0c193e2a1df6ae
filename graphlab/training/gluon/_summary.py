"""The table that `Block.summary` prints."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from graphlab.formats.table import format_table


def table(root: Any, inputs: Sequence[Any]) -> str:
    """A row for each call of a block, which runs op by op meanwhile."""
    rows = [("Layer (type)", "Output Shape", "Param #"), ("Input", _shapes(inputs), "0")]

    def note(block: Any, _: Any, output: Any) -> None:
        title = f"{type(block).__name__}-{len(rows) - 1}"
        rows.append((title, _shapes(output), str(_count(block.params.values()))))

    with contextlib.ExitStack() as undo:
        blocks: list[Any] = []
        root.apply(blocks.append)
        for block in dict.fromkeys(blocks):
            if not hasattr(block, "add"):  # a container's output is its last child's
                undo.enter_context(block.register_forward_hook(note))
            if getattr(block, "_active", False):
                block._active = False
                undo.callback(setattr, block, "_active", True)
        root(*inputs)
    params = root.collect_params().values()
    total, fixed = _count(params), _count(p for p in params if p.grad_req == "null")
    head, *lines = format_table(rows, ">>>").splitlines()
    totals = {"Total": total, "Trainable": total - fixed, "Non-trainable": fixed}
    footer = [f"{kind} params: {count}" for kind, count in totals.items()]
    return "\n".join([head, "=" * len(head), *lines, "=" * len(head), *footer])


def _count(params: Any) -> int:
    return sum(math.prod(param.shape) for param in params if param._is_known)


def _shapes(x: Any) -> str:
    if isinstance(x, list | tuple):
        return ", ".join(map(_shapes, x))
    return str(getattr(x, "shape", x))
