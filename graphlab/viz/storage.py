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
    """Numbers the blocks of the arena, and recognises the user's arrays among the buffers."""

    def __init__(self, executor: Executor) -> None:
        self._executor, compiled = executor, executor._compiled
        self._bindings = compiled.program.bindings
        in_order = dict.fromkeys(self._bindings.blocks.values())
        self.blocks: dict[Block, str] = {block: f"b{i}" for i, block in enumerate(in_order)}

        names = [entry.node.name for entry in executor._graph.outputs]
        heads = dict(zip(map(id, compiled.heads), names, strict=True))
        outputs = zip(executor.outputs, names, strict=True)
        results = {id(array._data): Result(name, name, Req.kWriteTo) for array, name in outputs}
        wanted = [name for name in executor._grads if executor._reqs[name] is not Req.kNullOp]
        self.heads: dict[Entry, str] = {}
        """The name of the output for each head gradient."""
        self.results: dict[Entry, Result] = {}
        for entry, buffer in self._bindings.outside.items():
            if id(buffer) in heads:
                self.heads[entry] = heads[id(buffer)]
            elif entry.node.op and id(buffer) in results:
                self.results[entry] = results[id(buffer)]
        # Gradients may share an array or go through a private one, so only their order tells.
        stored = [entry for entry in self._bindings.outside if entry.node.op]
        for entry, name in zip(stored[len(stored) - len(wanted) :], wanted, strict=True):
            self.results[entry] = Result(f"∇ {name}", name, executor._reqs[name])

    def buffer(self, entry: Entry) -> str:
        """Where the value lives."""
        root = self._bindings.places.root(entry)
        if root in self._bindings.blocks:
            place = self.blocks[self._bindings.blocks[root]]
        elif root in self.results:
            place = self.results[root].label
        elif root in self.heads:
            place = f"∇ {self.heads[root]}"
        elif root.node.op is None:
            place = "constant" if is_constant(root) else root.node.name
        elif root in self._bindings.outside:
            place = "own buffer"
        else:
            return "registers"
        return place if root is entry else f"view of {place}"

    def req(self, entry: Entry) -> str | None:
        """What the value's step does to its buffer. None if no step writes one."""
        bindings = self._bindings
        if entry.node.op is None or not (entry in bindings.blocks or entry in bindings.outside):
            return None
        return str(Req.kWriteInplace if bindings.overwrites_input(entry) else bindings.req(entry))

    def gradient_req(self, name: str) -> str:
        """A remark on the gradient of a variable."""
        executor = self._executor
        return f"grad_req: {executor._reqs[name] if name in executor._grads else Req.kNullOp}"
