"""Nested dicts, lists and tuples, taken apart into a structure and its leaves."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from graphlab.errors import ArgumentError

Structure: TypeAlias = tuple[type, tuple[Any, ...] | None, tuple[Any, ...]] | None
"""None for a leaf; else the container's class, its keys if it has any, and its children."""

CONTAINERS = (tuple, list, dict)


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Append the leaves, and give the structure."""
    if not isinstance(tree, CONTAINERS):
        leaves.append(tree)
        return None
    if isinstance(tree, dict):
        kind = OrderedDict if isinstance(tree, OrderedDict) else dict
        return kind, tuple(tree), tuple([flatten(child, leaves) for child in tree.values()])
    return type(tree), None, tuple([flatten(child, leaves) for child in tree])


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


def leaves_like(structure: Structure, tree: Any, name: str) -> list[Any]:
    """The leaves of a tree that must have the structure, though its keys may be in any order."""
    if structure is None:
        if not isinstance(tree, CONTAINERS):
            return [tree]
    elif structure[1] is None:
        if isinstance(tree, list | tuple) and len(tree) == len(structure[2]):
            pairs = zip(structure[2], tree, strict=True)
            return [leaf for child, part in pairs for leaf in leaves_like(child, part, name)]
    elif isinstance(tree, dict) and tree.keys() == set(structure[1]):
        return leaves_like((list, None, structure[2]), [tree[key] for key in structure[1]], name)
    raise ArgumentError(f"{name} must be nested in the same way as the argument")


def paths(structure: Structure, root: str) -> Iterator[str]:
    """For each leaf, the expression that takes it from a tree called `root`."""
    if structure is None:
        yield root
        return
    _, keys, children = structure
    for key, child in zip(keys or range(len(children)), children, strict=True):
        yield from paths(child, f"{root}[{key!r}]")
