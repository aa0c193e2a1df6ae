"""Nested dicts, lists and tuples, taken apart into a structure and its leaves."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, TypeAlias

from graphlab.errors import ArgumentError

Structure: TypeAlias = tuple[type, tuple[Any, ...] | None, tuple[Any, ...]] | None
"""None for a leaf; else the container's class, its keys if it has any, and its children."""

_CONTAINERS = (tuple, list, dict)


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Append the leaves, and give the structure."""
    if not isinstance(tree, _CONTAINERS):
        leaves.append(tree)
        return None
    if isinstance(tree, dict):
        kind = OrderedDict if isinstance(tree, OrderedDict) else dict
        return kind, tuple(tree), tuple([flatten(child, leaves) for child in tree.values()])
    return type(tree), None, tuple([flatten(child, leaves) for child in tree])


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The inverse of `flatten`."""
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    items = [next(leaves) if child is None else unflatten(child, leaves) for child in children]
    if keys is not None:
        return kind(zip(keys, items, strict=True))
    return kind(items) if kind is tuple or not hasattr(kind, "_fields") else kind(*items)


def count_leaves(structure: Structure) -> int:
    return 1 if structure is None else sum(map(count_leaves, structure[2]))


def leaves_like(structure: Structure, tree: Any, name: str) -> list[Any]:
    """The leaves of a tree that must have the structure, though its keys may be in any order."""
    if structure is None:
        if not isinstance(tree, _CONTAINERS):
            return [tree]
    elif structure[1] is None:
        if isinstance(tree, list | tuple) and len(tree) == len(structure[2]):
            pairs = zip(structure[2], tree, strict=True)
            return [leaf for child, part in pairs for leaf in leaves_like(child, part, name)]
    elif isinstance(tree, dict) and tree.keys() == set(structure[1]):
        return leaves_like((list, None, structure[2]), [tree[key] for key in structure[1]], name)
    raise ArgumentError(f"{name} must be nested in the same way as the argument")
