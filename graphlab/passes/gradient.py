"""The gradient of the user's graph, as another graph of the same kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import cast

from graphlab.errors import ArgumentError, GradientError
from graphlab.ir import dims
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import Entry, Node, post_order
from graphlab.ir.op import Op
from graphlab.ir.reverse import backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ops.control.gradients import assume
from graphlab.ops.control.modes import by_mode, key_of
from graphlab.ops.creation.filled import ones_like, zeros_like
from graphlab.ops.pointwise.unary import copy
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import ShapeInference, TypeInference, require_complete


def symbolic_gradient(outputs: Sequence[Entry], names: Sequence[str]) -> list[Entry]:
    """The gradients of the sum of all outputs by the named variables.

    The result shares the user's nodes, with their mode and their draws, and has the same arguments.
    Sizes still unknown get private names, to which a closing `_gl_assume` gives values at bind.
    """
    shapes = ShapeInference(outputs, {}, size_defaults=False)
    if unknown := [name for name in names if name not in shapes.variables]:
        raise ArgumentError(f"gradient: {unknown[0]!r} is not among {list(shapes.variables)}")
    require_complete(shapes, "gradient (declare `shape=` on the variable)", ranks_only=True)
    sources = [node for node in shapes.nodes if not node.inputs]
    _name_unknowns(sources, shapes)
    dtypes = TypeInference(outputs, {}, default=True)
    taken = {node.name for node in shapes.nodes}

    def in_mode(is_train: bool) -> tuple[dict[Entry, Entry], list[Entry]]:
        effects = Effects(is_train)
        typed = expand(outputs, shapes, dtypes, concrete=False, effects=effects)
        wanted = [typed[shapes.variable(name)] for name in names]
        for name, entry in zip(names, wanted, strict=True):
            if not is_inexact(entry.dtype):
                raise GradientError(f"gradient: {name!r} has the dtype {entry.dtype}")
        with Tracer(differentiable=True):
            seeds = [(typed[entry], ones_like(typed[entry])) for entry in outputs]
            pairs = zip(backpropagate(seeds, wanted), wanted, strict=True)
            gradients = [zeros_like(x) if g is None else g for g, x in pairs]
        keys = {
            _new(key_of, node.outputs[:1], f"{node.name}_key", taken): key
            for key, node in effects.keys.items()
        }
        return typed, _untyped(cast(list[Entry], gradients), typed | keys, taken)

    typed, results = in_mode(False)
    if any(_depends_on_mode(node) for node in shapes.nodes):
        results = [
            _new(by_mode, both, f"{name}_grad_by_mode", taken)
            for name, *both in zip(names, results, in_mode(True)[1], strict=True)
        ]
    wanted = [typed[shapes.variable(name)] for name in names]

    # Whether a single number has shape () or (1,) may depend on `np_shape`, so check that too.
    singles = [entry for entry, value in typed.items() if value.shape in ((), (1,))]
    checked = list(dict.fromkeys([*outputs, *(node.outputs[0] for node in sources), *singles]))
    attrs = {
        "count": len(names),
        "shapes": tuple(value.shape for value in (*(typed[entry] for entry in checked), *wanted)),
        "real": all(dtype.kind != "c" for dtype in dtypes.facts.values()),
    }
    guard = Node(assume, [*checked, *results], attrs, name=f"{outputs[0].node.name}_gradient")
    pairs = zip(names, guard.outputs, strict=True)
    return [Node(copy, [entry], name=f"{name}_grad").outputs[0] for name, entry in pairs]


def _depends_on_mode(node: Node) -> bool:
    if node.op is None or node.op.effects.variant is None:
        return False
    attrs = node.op.complete(node.attrs)
    return node.op.effects.variant(False, attrs) != node.op.effects.variant(True, attrs)


def _new(op: Op, inputs: Sequence[Entry], name: str, taken: set[str]) -> Entry:
    while name in taken:
        name += "_"
    taken.add(name)
    return Node(op, inputs, name=name).outputs[0]


def _name_unknowns(sources: Sequence[Node], shapes: ShapeInference) -> None:
    """Name each unknown after an axis that has it, so that equal names mean equal sizes."""
    for whole_axes_only in (True, False):
        for node in sources:
            stem = re.sub("[^A-Za-z0-9]", lambda match: f"_{ord(match[0]):x}_", node.name)
            for axis, stated in enumerate(shapes.facts[node.outputs[0]]):
                size = shapes.solver.resolve(stated)
                for part, name in enumerate(sorted(n for n in dims.names_in(size) if n[0] == "?")):
                    whole = size == dims.named(name)
                    if whole or not whole_axes_only:
                        private = dims.named(f"_{stem}_{axis}" + ("" if whole else f"_{part}"))
                        shapes.solver.equal(dims.named(name), private, "a size has one name")


def _untyped(values: Sequence[Entry], typed: dict[Entry, Entry], taken: set[str]) -> list[Entry]:
    """The typed values as entries of the user's kind, reusing the user's where there are any."""
    surface = {value: entry for entry, value in reversed(typed.items())}
    counts: Counter[str] = Counter()

    def missing(entries: Sequence[Entry]) -> list[Node]:
        return [entry.node for entry in entries if entry not in surface]

    for node in post_order(missing(values), lambda node: missing(node.inputs)):
        assert node.op
        stem = f"{node.origin.name or 'head'}_{'backward' if node.origin.backward else 'part'}"
        while (name := f"{stem}{counts[stem]}") in taken:
            counts[stem] += 1
        taken.add(name)
        twin = Node(node.op, [surface[entry] for entry in node.inputs], node.attrs, name=name)
        for value, entry in zip(node.outputs, twin.outputs, strict=True):
            surface.setdefault(value, entry)
    return [surface[value] for value in values]
