"""Let loops read a concatenation, a padded array or a changed slice from its pieces.

So rolls, pads and the gradients of slices cost no copy. A value is taken apart into *layers*, whose
sum it is. A layer has pieces that do not overlap, and zeros between them.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.graph import Entry, Node, constant, is_patchwork, is_view, topological
from graphlab.ir.lowering import Patchwork
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.pointwise import unary
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.overlay import overlay
from graphlab.ops.shape.views import embed, replace_axis, slices_of, window
from graphlab.passes.fuse import loop_space

_MIN_SIZE, _MIN_RUN = 4096, 32
"""The elements of a value, and those along the axes from its last cut on. Fewer are copied sooner
than a kernel is called for each piece."""

_MAX_PIECES, _MAX_WINDOWS = 32, 9
"""Each adds cuts to a loop. And beside many windows of a value, one copy hardly counts."""


def _assembled(*pieces: Buffer, shape: Shape, starts: Sequence[Shape]) -> Buffer:
    out = np.zeros(cast("tuple[int, ...]", shape), pieces[0].dtype)
    for start, piece in zip(starts, pieces, strict=True):
        out[slices_of(start, piece.shape, (1,) * out.ndim)] = piece
    return out


_patchwork = make_op(
    "_gl_patchwork",
    _assembled,
    Patchwork(),
    shape=lambda *_, shape: shape,
    dtypes=ALL_TYPES,
    flops="0",
    paths=(),
)


class _Box(NamedTuple):
    start: Shape
    stop: Shape

    @property
    def shape(self) -> Shape:
        return tuple(map(operator.sub, self.stop, self.start))

    def meet(self, other: _Box) -> _Box | None:
        box = _Box(tuple(map(max, self.start, other.start)), tuple(map(min, self.stop, other.stop)))
        return box if all(size > 0 for size in box.shape) else None

    def around(self, hole: _Box) -> Iterator[_Box]:
        """Boxes that make up this one but for a hole inside it. Some may be empty."""
        for axis in range(len(self.start)):
            start, stop = hole.start[:axis] + self.start[axis:], hole.stop[:axis] + self.stop[axis:]
            yield _Box(start, replace_axis(stop, axis, hole.start[axis]))
            yield _Box(replace_axis(start, axis, hole.stop[axis]), stop)


def _box(start: Shape, shape: Shape) -> _Box:
    return _Box(start, tuple(map(operator.add, start, shape)))


class _Piece(NamedTuple):
    start: Shape
    value: Value

    @property
    def box(self) -> _Box:
        return _box(self.start, self.value.shape)

    def moved(self, by: Shape) -> _Piece:
        return _Piece(tuple(map(operator.add, self.start, by)), self.value)

    def cropped(self, box: _Box) -> list[_Piece]:
        """The part inside the box, if there is one."""
        if (part := self.box.meet(box)) in (None, self.box):
            return [self] if part else []
        assert part
        start, step = tuple(map(operator.sub, part.start, self.start)), (1,) * len(self.start)
        return [_Piece(part.start, window(self.value, start=start, count=part.shape, step=step))]

    def without(self, box: _Box) -> list[_Piece]:
        if not (hole := self.box.meet(box)):
            return [self]
        return [piece for part in self.box.around(hole) for piece in self.cropped(part)]


_Layers = list[list[_Piece]]


def has_patches(nodes: Sequence[Node]) -> bool:
    """Whether `read_in_pieces` might change anything."""
    return any(x.op in (concat, embed, overlay) and x.outputs[0].size >= _MIN_SIZE for x in nodes)


def read_in_pieces(outputs: Sequence[Entry], is_loop: Callable[[Node], bool]) -> list[Entry]:
    """An equivalent graph, in which only loops over their whole shape read the patchworks."""
    nodes = topological(outputs)
    unstored = _unstored(nodes, outputs, is_loop)
    windows = Counter(x.inputs[0] for x in nodes if x.op is window and not _is_slight(x))
    mapped: dict[Entry, Entry] = {}
    layered: dict[Entry, _Layers] = {}

    @functools.cache
    def stored(entry: Entry) -> Entry:
        return cast(Entry, unary.copy(entry)) if is_patchwork(entry.node) else entry

    def layers_of(entry: Entry) -> _Layers:
        return layered.get(entry, [[_Piece((0,) * entry.ndim, mapped[entry])]])

    def gains(node: Node) -> bool:
        if len(node.inputs) > _MAX_PIECES:  # which would take quadratic time to find out
            return False
        if any(x in layered for x in node.inputs):
            return True
        if node.op is not overlay:
            return node.op is not window and node.outputs[0] in unstored
        source = mapped[node.inputs[0]].node
        would_copy = source.op is None or is_view(source)
        return not _is_slight(node) or (would_copy and node.outputs[0] in unstored)

    with Tracer(differentiable=False) as tracer:
        for node in nodes:
            tracer.origin, out = node.origin, node.outputs[0]
            if _moves_boxes(node) and gains(node):
                layers = _layers(node, *map(layers_of, node.inputs))
                if _is_coarse(layers, out.shape):
                    mapped[out] = total = _total(layers, out)
                    # Each window would form the sum of the layers again.
                    if out not in unstored or windows[out] > (1 if layers[1:] else _MAX_WINDOWS):
                        mapped[out] = stored(total)
                    elif layers[1:] or is_patchwork(total.node):
                        layered[out] = layers
                    continue
            inputs = [mapped[x] for x in node.inputs]
            twin = node.with_inputs(list(map(stored, inputs)) if _moves_boxes(node) else inputs)
            mapped.update(zip(node.outputs, twin.outputs, strict=True))
    return [mapped[entry] for entry in outputs]


def _unstored(
    nodes: Sequence[Node], outputs: Sequence[Entry], is_loop: Callable[[Node], bool]
) -> set[Entry]:
    """The values that are made of boxes, and whose readers can all do without the whole."""
    needed, found = set(outputs), set[Entry]()
    for node in reversed(nodes):
        out = node.outputs[0]
        if not _moves_boxes(node):
            space = loop_space(node) if is_loop(node) else None
            needed.update(x for x in node.inputs if x.shape != space)
        elif out not in needed and max(out.size, node.inputs[0].size) >= _MIN_SIZE:
            found.add(out)
        elif node.op is embed or (
            node.op is not concat and _is_slight(node) == (node.op is overlay)
        ):
            needed.update(node.inputs)  # the op costs less than a copy of its result
    return found


def _moves_boxes(node: Node) -> bool:
    if node.op not in (concat, embed, overlay, window) or node.outputs[0].dtype.kind == "c":
        return False
    return all(step == 1 for step in node.attrs.get("step", ())) and node.outputs[0].size != 0


def _is_slight(node: Node) -> bool:
    """Whether a window or an overlay touches little of its array."""
    part = node.outputs[0] if node.op is window else node.inputs[1]
    return bool(2 * part.size < node.inputs[0].size)


def _layers(node: Node, first: _Layers, *others: _Layers) -> _Layers:
    """Those of the node's result, from those of its inputs."""
    if node.op is concat:
        axis, layers, start = node.attrs["dim"] % node.outputs[0].ndim, _Layers(), 0
        for x, part in zip(node.inputs, (first, *others), strict=True):
            layers = _added(layers, part, replace_axis((0,) * x.ndim, axis, start))
            start += x.shape[axis]
        return layers
    start = node.attrs["start"]
    if node.op is embed:
        return _added([], first, start)
    if node.op is window:
        box = _box(start, node.attrs["count"])
        inside = [[x for piece in layer for x in piece.cropped(box)] for layer in first]
        return _added([], inside, tuple(map(operator.neg, start)))
    if not node.attrs["add"]:
        box = _box(start, node.inputs[1].shape)
        first = [[x for piece in layer for x in piece.without(box)] for layer in first]
    return _added(first, others[0], start)


def _added(layers: _Layers, terms: _Layers, start: Shape) -> _Layers:
    """Each piece of the terms, moved by `start`, goes into the first layer that has room."""
    layers = [list(layer) for layer in layers]
    for piece in (x.moved(start) for layer in terms for x in layer if x.value.size != 0):
        free = (layer for layer in layers if not any(piece.box.meet(x.box) for x in layer))
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append(piece)
    return list(filter(None, layers))


def _is_coarse(layers: _Layers, shape: Shape) -> bool:
    pieces = [piece.value for layer in layers for piece in layer]
    cut = [axis for axis, size in enumerate(shape) if any(x.shape[axis] != size for x in pieces)]
    return len(pieces) <= _MAX_PIECES and (not cut or math.prod(shape[cut[-1] :]) >= _MIN_RUN)


def _total(layers: _Layers, like: Entry) -> Entry:
    def joined(layer: list[_Piece]) -> Value:
        starts, pieces = zip(*layer, strict=True)
        is_whole = pieces[0].shape == like.shape
        return pieces[0] if is_whole else _patchwork(*pieces, shape=like.shape, starts=starts)

    terms = list(map(joined, layers)) or [
        constant(np.zeros((), like.dtype)).broadcast_to(like.shape)
    ]
    return cast(Entry, functools.reduce(operator.add, terms))
