"""A scan as commands. Whatever needs a flag's value runs from the host, which waits for it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NoReturn, cast

from graphlab.context import Buffer
from graphlab.executor.bodies import CompiledBody
from graphlab.executor.cuda.recorder import Recorder
from graphlab.executor.cuda.relocation import Relocatable
from graphlab.executor.words import Unsupported
from graphlab.ops.control.bodies import Body
from graphlab.ops.control.machine import Machine, Turn


class CudaMachine(Machine):
    """For bodies that have no interpreted step."""

    lib: Recorder
    lends = False

    def run(self, body: Body, operands: Sequence[Buffer]) -> None:
        assert isinstance(body, CompiledBody)
        runners = cast(list[Relocatable], body.program.forward_runners)
        self.lib.enter([runner.on(body.frame) for runner in runners])

    def repeat(
        self,
        count: int,
        turn: Turn,
        body: Body,
        moving: Sequence[Buffer],
        lasting: Sequence[Buffer],
    ) -> None:
        self.lib.repeat(count, moving, functools.partial(turn, self))

    def _leave_to_the_host(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsupported

    repeat_while = branch = call = _leave_to_the_host
