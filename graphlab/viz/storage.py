"""Names for the memory behind an executor's values."""

from __future__ import annotations

from typing import NamedTuple

from graphlab.executor.memory import Block
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, is_constant
from graphlab.symbol.executor import Executor


class Result(NamedTuple):
    """An output or a gradient, the user's node that it belongs to, and its req."""

    label: str
    origin: str
    req: Req


class Storage:
    """Numbers the blocks of the arena, and names the operands."""

    def __init__(self, executor: Executor) -> None:
        self._executor, compiled = executor, executor._compiled
        self._bindings = compiled.program.bindings
        in_order = dict.fromkeys(b for b in self._bindings.blocks.values() if not b.is_lent)
        self.blocks: dict[Block, str] = {block: f"b{i}" for i, block in enumerate(in_order)}

        names = [entry.node.name for entry in executor._graph.outputs]
        self.heads: dict[Entry, str] = dict(zip(compiled.job.heads, names, strict=True))
        """The name of the output for each head gradient."""
        stored = [store.entry for store in compiled.program.stores if store.buffer is None]
        outputs = zip(stored, names, strict=False)
        self.results = {entry: Result(name, name, Req.kWriteTo) for entry, name in outputs}
        gradients = stored[len(stored) - len(compiled.wanted) :]
        for entry, (name, req) in zip(gradients, compiled.wanted.items(), strict=True):
            self.results[entry] = Result(f"∇ {name}", name, req)

    def buffer(self, entry: Entry) -> str:
        """Where the value lives."""
        root = self._bindings.places.root(entry)
        block = self._bindings.blocks.get(root)
        owner = block.values[-1] if block else root
        if block in self.blocks:
            place = self.blocks[block]
        elif owner in self.results:
            place = self.results[owner].label
        elif root in self.heads:
            place = f"∇ {self.heads[root]}"
        elif root.node.op is None:
            place = "constant" if is_constant(root) else root.node.name
        elif self._bindings.is_outside(owner):
            place = "own buffer"
        else:
            return "registers"
        return place if root is entry else f"view of {place}"

    def req(self, entry: Entry) -> str | None:
        """What the value's step does to its buffer. None if no step writes one."""
        bindings = self._bindings
        if entry.node.op is None or not (entry in bindings.blocks or bindings.is_outside(entry)):
            return None
        return str(Req.kWriteInplace if bindings.overwrites_input(entry) else bindings.req(entry))

    def gradient_req(self, name: str) -> str:
        """A remark on the gradient of a variable."""
        executor = self._executor
        return f"grad_req: {executor._reqs[name] if name in executor._grads else Req.kNullOp}"
