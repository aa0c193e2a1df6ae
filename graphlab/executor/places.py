"""Where each value lives: in storage of its own, in a view of another's, or in a user's buffer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.errors import IndexingError
from graphlab.ir import dims
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, Node, is_view, topological, types_of
from graphlab.ir.layout import Layout
from graphlab.ir.lowering import Control, Interpreted, LibraryCall, View
from graphlab.ops.pointwise import unary
from graphlab.ops.shape import views


class Place(NamedTuple):
    """A layout in the storage of `root`, which is a value that is not a view."""

    root: Entry
    layout: Layout


class Store(NamedTuple):
    """A result that goes outside the arena: to an operand, or to a `buffer` of the program's."""

    entry: Entry
    req: Req = Req.kWriteTo
    buffer: Buffer | None = None


class Places(dict[Entry, Place]):
    """The place of each view. Any other value is dense in storage of its own."""

    def __missing__(self, entry: Entry) -> Place:
        return Place(entry, Layout.dense(entry.sizes))

    def root(self, entry: Entry) -> Entry:
        return self[entry].root if entry in self else entry

    def layout(self, entry: Entry) -> Layout:
        return self[entry].layout if entry in self else Layout.dense(entry.shape)


def place_views(outputs: Sequence[Entry]) -> tuple[list[Entry], Places]:
    """Lay out every view, copying its input first where strides cannot express it."""
    places = Places()
    relayouts: dict[Hashable, Layout | None] = {}

    def relayout(node: Node, source: Entry) -> Layout | None:
        key = node.key, places.layout(source)
        if (layout := relayouts.get(key)) is None:
            layout = relayouts[key] = _checked_layout(node, places.layout(source))
        return layout

    changed: dict[Entry, Entry] = {}
    for old in topological(outputs):
        node = old
        if changed:
            node = old.with_inputs([changed.get(entry, entry) for entry in old.inputs])
        if is_view(node):
            (source,) = node.inputs
            if (layout := relayout(node, source)) is None:
                node = node.clone([source := _copy(source)])
                layout = relayout(node, source)
            assert layout
            places[node.outputs[0]] = Place(places.root(source), layout)
        if node is not old:
            changed.update(zip(old.outputs, node.outputs, strict=True))
    return [changed.get(entry, entry) for entry in outputs], places


def direct_stores(
    forward: Sequence[Store], backward: Sequence[Store]
) -> tuple[list[Store], list[Store]]:
    """The stores, each of a value that its step can write straight into the buffer.

    A copy is added where the value is a view or a leaf, goes to two buffers, or is computed in
    the other pass; and for kAddTo, where anything else reads it.
    """
    entries = [store.entry for store in (*forward, *backward)]
    adds = Req.kAddTo in [store.req for store in (*forward, *backward)]
    readers = topological(entries) if adds else ()
    uses = Counter([*entries, *(entry for node in readers for entry in node.inputs)])
    taken: set[Entry] = set()

    def direct(store: Store) -> Store:
        entry, read_once = store.entry, uses[store.entry] == 1
        while entry.node.op is views.reshape:
            entry = entry.node.inputs[0]
            read_once &= uses[entry] == 1
        writable = entry.node.op is not None and not is_view(entry.node) and entry not in taken
        if not writable or (store.req is Req.kAddTo and not (read_once and _can_add(entry.node))):
            entry = _copy(store.entry)
        taken.add(entry)
        return store if entry is store.entry else Store(entry, store.req, store.buffer)

    first = [direct(store) for store in forward]
    for node in topological(store.entry for store in first) if backward else ():
        taken.update(node.outputs)
    return first, [direct(store) for store in backward]


def _can_add(node: Node) -> bool:
    assert node.op
    lowering = node.op.lowering
    if isinstance(lowering, LibraryCall):
        return lowering.accumulates
    return not isinstance(lowering, Interpreted | Control)


def _copy(entry: Entry) -> Entry:
    return Node(unary.copy, [entry], types=types_of([entry]), origin=entry.node.origin).outputs[0]


def _checked_layout(view: Node, source: Layout) -> Layout | None:
    """The last guard before addresses reach native code."""
    assert view.op and isinstance(view.op.lowering, View)
    layout = view.op.lowering.relayout(source, **view.attrs)
    if layout is not None and not dims.names_in((layout, source)):
        span, limit = layout.span, source.span
        inside = not span or (limit.start <= span.start and span.stop <= limit.stop)
        if not inside or layout.shape != view.outputs[0].shape:
            raise IndexingError(f"{view.origin}: its view reaches outside its input")
    return layout
