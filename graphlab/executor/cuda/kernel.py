"""What the printers make, and the text that NVRTC gets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphlab.executor.cuda.functions import PRELUDE

THREADS = 256
"""The most that a block has, which leaves each thread as many registers as it can use."""


_HEAD = f"{PRELUDE}__shared__ word shared[{THREADS}];\n"
"""One array serves all the reductions that `in_turns` joins. Other kernels do not pay for it."""


class Kernel(NamedTuple):
    """The statements that each thread runs. They read their arguments from `a.w[:words]`."""

    statements: str
    words: int

    @property
    def source(self) -> str:
        return f"{_HEAD}{_entry(self.words)}\n{self.statements}\n}}\n"


def in_turns(stages: Sequence[tuple[Kernel, Sequence[int]]]) -> str:
    """The source of a kernel for one block, which runs kernels of one block again and again.

    With each comes the positions of its words that move on from turn to turn. The arguments are
    the number of turns and the address of a table: for each stage its words, and then their steps.
    """
    names = {kernel: f"stage{n}" for n, kernel in enumerate(dict.fromkeys(k for k, _ in stages))}
    lines = [
        f"HELPER void {name}(const Words<{kernel.words}>& a) {{\n{kernel.statements}\n}}"
        for kernel, name in names.items()
    ]
    lines += [_entry(2), "const word* table = (const word*)a.w[1];"]
    lines.append("for (word turn = 0; turn < a.w[0]; ++turn) {")
    start = 0
    for kernel, moving in stages:
        lines.append(
            f"{{ Words<{kernel.words}> own = *(const Words<{kernel.words}>*)(table + {start});"
        )
        start += kernel.words
        lines += [f"own.w[{at}] += turn * table[{n}];" for n, at in enumerate(moving, start)]
        start += len(moving)
        lines += [f"{names[kernel]}(own); }}", "__syncthreads();"]
    return _HEAD + "\n".join([*lines, "}", "}", ""])


def _entry(words: int) -> str:
    return (
        f'extern "C" __global__ void __launch_bounds__({THREADS}) kernel(const Words<{words}> a) {{'
    )
