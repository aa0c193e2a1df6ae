"""Nested dicts, lists and tuples, taken apart into a structure and its leaves."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from graphlab.errors import ArgumentError

Structure: TypeAlias = tuple[type, tuple[Any, ...] | None, tuple[Any, ...]] | None
"""None for a leaf; else the container's class, its keys if it has any, and its children."""

CONTAINERS = (tuple, list, dict)


class _Nothing(tuple[()]):
    """None, as a container without items."""

    @staticmethod
    def _make(_: Any) -> None:
        return None


def flatten(tree: Any, leaves: list[Any], *, skips_none: bool = False) -> Structure:
    """Append the leaves, and give the structure. None is a leaf unless it `skips_none`."""

    def visit(node: Any) -> Structure:
        if isinstance(node, CONTAINERS) or (skips_none and node is None):
            return container(node, visit)
        leaves.append(node)
        return None

    return visit(tree)


def container(node: Any, visit: Callable[[Any], Structure]) -> Structure:
    """The structure of a container or of None, with what `visit` makes of each item."""
    if node is None:
        return _Nothing, None, ()
    if isinstance(node, dict):
        kind = OrderedDict if isinstance(node, OrderedDict) else dict
        return kind, tuple(node), tuple(map(visit, node.values()))
    return type(node), None, tuple(map(visit, node))


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The inverse of `flatten`."""
    return assembler(structure)(list(itertools.islice(leaves, count_leaves(structure))))


def assembler(structure: Structure, start: int = 0) -> Callable[[list[Any]], Any]:
    """The function that builds the tree from a list of its leaves, which begin at `start`."""
    if structure is None:
        return operator.itemgetter(start)
    kind, keys, children = structure
    if kind is tuple and len(children) > 1 and not any(children):
        return operator.itemgetter(*range(start, start + len(children)))
    starts = itertools.accumulate(map(count_leaves, children), initial=start)
    parts = list(map(assembler, children, starts))
    if keys is not None:
        named = list(zip(keys, parts, strict=True))
        return lambda leaves: kind({key: part(leaves) for key, part in named})
    make = getattr(kind, "_make", kind)  # a named tuple's constructor takes no list
    return lambda leaves: make([part(leaves) for part in parts])


def count_leaves(structure: Structure) -> int:
    return 1 if structure is None else sum(map(count_leaves, structure[2]))


def leaves_like(
    structure: Structure,
    tree: Any,
    name: str,
    *,
    takes_subtrees: bool = False,
    spreads: Callable[[Any], bool] = lambda _: False,
) -> list[Any]:
    """The leaves of a tree that must have the structure, though its keys may be in any order.

    With `takes_subtrees` it may have more in place of a leaf. What it `spreads` stands for all
    leaves of a container.
    """

    def visit(structure: Structure, node: Any) -> list[Any]:
        if structure is None:
            if takes_subtrees or not isinstance(node, CONTAINERS):
                return [node]
        elif spreads(node) or (node is None and structure[0] is _Nothing):
            return [node] * count_leaves(structure)
        elif (items := _items_for(structure, node)) is not None:
            return list(itertools.chain.from_iterable(map(visit, structure[2], items)))
        expected = "a leaf" if structure is None else _outline(structure)
        raise ArgumentError(f"{name} is nested in another way: {expected} was expected")

    return visit(structure, tree)


def _items_for(structure: Any, node: Any) -> Sequence[Any] | None:
    _, keys, children = structure
    if keys is None:
        return node if isinstance(node, list | tuple) and len(node) == len(children) else None
    fits = isinstance(node, dict) and node.keys() == set(keys)
    return [node[key] for key in keys] if fits else None


def _outline(structure: Any) -> str:
    _, keys, children = structure
    return (
        f"a sequence of {len(children)}" if keys is None else f"a dict with the keys {list(keys)}"
    )


def spread(prefix: Any, structure: Structure, name: str) -> list[Any]:
    """For each leaf, the item of `prefix` that stands for it or for a container round it."""
    return leaves_like(structure, prefix, name, spreads=lambda x: not isinstance(x, CONTAINERS))


def paths(structure: Structure, root: str) -> Iterator[str]:
    """For each leaf, the expression that takes it from a tree called `root`."""
    if structure is None:
        yield root
        return
    _, keys, children = structure
    for key, child in zip(keys or range(len(children)), children, strict=True):
        yield from paths(child, f"{root}[{key!r}]")
