"""`mx.tree`: nested dicts, lists and tuples of arrays.

As in JAX, None holds no leaf, and a plain dict's items go in the order of their keys.
"""

from __future__ import annotations

import builtins
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.frontend import trees
from graphlab.ndarray import numpy as mnp
from graphlab.ndarray.ndarray import NDArray

__all__ = ["flatten", "leaves", "map", "ravel", "reduce", "structure", "unflatten"]

_IsLeaf = Callable[[Any], bool] | None


@dataclass(frozen=True)
class TreeDef:
    """How some leaves are nested."""

    _structure: trees.Structure

    @property
    def num_leaves(self) -> int:
        return trees.count_leaves(self._structure)


def flatten(tree: Any, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeDef]:
    """The leaves, and what `unflatten` needs to nest them again."""
    found: list[Any] = []

    def visit(node: Any) -> trees.Structure:
        if (is_leaf and is_leaf(node)) or not isinstance(node, (*trees.CONTAINERS, type(None))):
            found.append(node)
            return None
        if type(node) is dict:
            node = {key: node[key] for key in sorted(node)}
        return trees.container(node, visit)

    return found, TreeDef(visit(tree))


def unflatten(treedef: TreeDef, leaves: Iterable[Any]) -> Any:
    """The inverse of `flatten`."""
    if len(items := list(leaves)) != treedef.num_leaves:
        raise ArgumentError(
            f"tree.unflatten: it takes {treedef.num_leaves} leaves, not {len(items)}"
        )
    return trees.unflatten(treedef._structure, iter(items))


def leaves(tree: Any, is_leaf: _IsLeaf = None) -> list[Any]:
    """The leaves alone."""
    return flatten(tree, is_leaf)[0]


def structure(tree: Any, is_leaf: _IsLeaf = None) -> TreeDef:
    """The nesting alone."""
    return flatten(tree, is_leaf)[1]


def map(f: Callable[..., Any], tree: Any, *rest: Any, is_leaf: _IsLeaf = None) -> Any:
    """The tree of `f(leaf, *others)`, with what the other trees have in the leaf's place."""
    first, treedef = flatten(tree, is_leaf)
    label = "tree.map: each further tree"
    others = [trees.leaves_like(treedef._structure, x, label, takes_subtrees=True) for x in rest]
    return unflatten(treedef, builtins.map(f, first, *others))


def reduce(function: Callable[[Any, Any], Any], tree: Any, *initializer: Any) -> Any:
    """`functools.reduce` over the leaves."""
    return functools.reduce(function, leaves(tree), *initializer)


def ravel(tree: Any) -> tuple[Any, Callable[[Any], Any]]:
    """All elements in one vector, and the function from such a vector back to a tree.

    The vector is NumPy's unless a leaf is graphlab's. The function takes either kind, and keeps
    the leaves' dtypes if they differ.
    """
    found, treedef = flatten(tree)
    xp: Any = mnp if any(isinstance(x, NDArray) for x in found) else np
    arrays = [xp.asarray(x) for x in found]
    types = [(x.shape, x.dtype) for x in arrays]
    ends = list(itertools.accumulate((math.prod(shape) for shape, _ in types), initial=0))
    is_mixed = len({dtype for _, dtype in types}) > 1

    def unravel(vector: Any) -> Any:
        if vector.shape != (ends[-1],):
            raise ArgumentError(f"unravel takes a vector of {ends[-1]}, not shape {vector.shape}")
        parts = []
        for (shape, dtype), (start, stop) in zip(types, itertools.pairwise(ends), strict=True):
            part = vector[start:stop].reshape(shape)
            parts.append(part.astype(dtype) if is_mixed else part)
        return unflatten(treedef, parts)

    return xp.concatenate([x.reshape(-1) for x in arrays]) if arrays else np.zeros(0), unravel
