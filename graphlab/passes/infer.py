"""Shape and dtype inference over the user's graph, forwards and backwards."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Generic, TypeVar

from graphlab import _forks
from graphlab.errors import DTypeError, MXNetError, ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Dim, Shape, Size
from graphlab.ir.dtypes import FLOAT32, DType, Promoting, SameType, is_inexact
from graphlab.ir.graph import Entry, Node, topological
from graphlab.ir.missing import require_known_ops
from graphlab.ir.shape_mode import PartialShape
from graphlab.ir.shape_rules import MAX_RANK, RankRule
from graphlab.ir.solver import Solver, Undecided
from graphlab.ir.subgraph import Subgraph, names_in_attrs
from graphlab.ir.value import Attrs
from graphlab.ops.pointwise.unary import cast
from graphlab.passes import explain

_T = TypeVar("_T")
_MAY_HOLD_NAMES = {Dim, tuple, Subgraph}


class _Worklist(Generic[_T]):
    """Holds a fact per entry, and revisits the nodes next to each new one.

    Variables that have the same name are one argument.
    """

    _needs_known_ops = True

    def __init__(self, outputs: Sequence[Entry]) -> None:
        self.nodes = topological(outputs)
        if self._needs_known_ops:
            require_known_ops(self.nodes)
        self.variables: dict[str, list[Node]] = defaultdict(list)
        self.facts: dict[Entry, _T] = {}
        for node in self.nodes:
            if node.op is None:
                self.variables[node.name].append(node)
        self._queue = deque(node for node in self.nodes if node.op)
        self._idle: set[Node] = set()
        self._answers: dict[Hashable, list[_T]] = {}
        """What rules have said before, since a large graph repeats a few kinds of node."""

    def variable(self, name: str) -> Entry:
        """An entry that stands for the variables of this name."""
        return self.variables[name][0].outputs[0]

    @_forks.cached_property
    def _users(self) -> dict[Entry, list[Node]]:
        users = defaultdict(list)
        for node in self.nodes:
            for entry in node.inputs:
                users[entry].append(node)
        return users

    def _learn(self, entry: Entry, fact: _T) -> None:
        node = entry.node
        if node.op is None and len(twins := self.variables[node.name]) > 1:
            for twin in twins:
                self._note(twin.outputs[0], fact)
        else:
            self._note(entry, fact)

    def _note(self, entry: Entry, fact: _T) -> None:
        self.facts[entry] = fact
        if self._idle:
            for neighbour in (entry.node, *self._users.get(entry, ())):
                if neighbour in self._idle:
                    self._idle.remove(neighbour)
                    self._queue.append(neighbour)

    def _has_inputs(self, node: Node) -> bool:
        return all(map(self.facts.__contains__, node.inputs))

    def _drain(self) -> None:
        while self._queue:
            node = self._queue.popleft()
            if not self._visit(node):
                self._idle.add(node)

    def _visit(self, node: Node) -> bool:
        """Learn what the node allows, and say whether it is done."""
        raise NotImplementedError


class ShapeInference(_Worklist[Shape]):
    """The shapes that follow from those `given` for arguments, and from values for named `sizes`.

    A given shape replaces a declared one that is all numbers, as in MXNet, and must agree with
    one that names sizes. Without `size_defaults`, operands that may broadcast stay open.
    """

    def __init__(
        self,
        outputs: Sequence[Entry],
        given: Mapping[str, PartialShape],
        sizes: Mapping[str, Size] | None = None,
        *,
        size_defaults: bool = True,
    ) -> None:
        super().__init__(outputs)
        self.given, self.solver = given, Solver()
        self._undecided: list[Node] = []
        try:
            for name, size in (sizes or {}).items():
                self.solver.equal(dims.named(name), size, f"{name} must match the value given")
            for name, nodes in self.variables.items():
                if name in given or len(nodes) > 1 or nodes[0].attrs:
                    self._declare(nodes, given.get(name))
            self._solve(size_defaults)
        except ShapeError as error:
            raise explain.explain_shapes(error, self).with_traceback(error.__traceback__) from None
        except MXNetError as error:
            raise error._within(self.solver.site) from None

    def shape(self, entry: Entry) -> Shape | None:
        """The shape in terms of what is still unknown, or None if not even the rank is known."""
        shape: Shape | None = self.solver.resolve(self.facts.get(entry))
        return shape

    def known_shape(self, entry: Entry) -> PartialShape:
        """The shape, with None for each size that is not a formula in the user's names."""
        shape = self.shape(entry)
        return shape and tuple(size if dims.is_known(size) else None for size in shape)

    def attrs(self, node: Node) -> Attrs:
        """The node's parameters, complete, and with the sizes that have been solved."""
        assert node.op
        return self._solved(node.op.complete(node.attrs))

    def final_attrs(self, node: Node) -> Attrs:
        """`attrs`, once the unknowns in the `shape` of an op without inputs have been inferred."""
        attrs = self.attrs(node)
        is_filled = not node.inputs and isinstance(attrs.get("shape"), tuple)
        return {**attrs, "shape": self.shape(node.outputs[0])} if is_filled else attrs

    def _solved(self, attrs: Attrs) -> Attrs:
        if _MAY_HOLD_NAMES.isdisjoint(map(type, attrs.values())):
            return attrs
        solved = {
            key: v.resolved(self._solved) if isinstance(v, Subgraph) else self.solver.resolve(v)
            for key, v in attrs.items()
        }
        return {key: float(v) if isinstance(v, Fraction) else v for key, v in solved.items()}

    def _declare(self, nodes: list[Node], given: PartialShape) -> None:
        shapes = [node.attrs.get("shape") for node in nodes]
        binding = [shape for shape in shapes if given is None or dims.names_in(shape)]
        self.solver.site = nodes[0]
        for shape in (given, *binding):
            if shape is not None:
                filled = tuple(self.solver.unknown() if size is None else size for size in shape)
                self._assign(nodes[0].outputs[0], filled, "its shape must match its declaration")

    def _solve(self, size_defaults: bool) -> None:
        guessable = (node for node in self.nodes if node.op and node.op.shapes.default_ranks)
        self._drain()
        waiting = deque(node for node in guessable if node in self._idle)
        while True:
            self._drain()
            undecided, self._undecided = self._undecided, []
            if any([self._visit(node) for node in dict.fromkeys(undecided)]):  # noqa: C419
                continue
            if not (
                self.solver.apply_last_resort(defaults=False)
                or self._guess_ranks(waiting)
                or self.solver.apply_last_resort(defaults=size_defaults)
            ):
                return

    def _guess_ranks(self, waiting: deque[Node]) -> bool:
        for _ in range(len(waiting)):
            node = waiting.popleft()
            assert node.op
            if not self._has_inputs(node):
                shapes = list(map(self.shape, node.inputs))
                if self._apply_ranks(
                    node, node.op.shapes.default_ranks, node.inputs, _shapes=shapes
                ):
                    return True
                waiting.append(node)
        return False

    def _visit(self, node: Node) -> bool:
        assert node.op
        self.solver.site = node
        if self._has_inputs(node):
            return self._apply_rule(node)
        # As a layer does for its weights, a node may settle all of its inputs from some.
        known = tuple(map(self.shape, node.inputs))
        key = (node.key, known)
        if answer := self._answers.get(key):
            for position, entry in enumerate(node.inputs):
                if entry not in self.facts:
                    self._learn(entry, answer[position])
            return self._apply_rule(node)
        is_alone = self.facts.keys().isdisjoint(node.outputs) and _are_distinct(node.inputs)
        if not (self._find_ranks(node) and self._apply_rule(node)):
            return False
        if is_alone:
            shapes = [self.solver.resolve(self.facts[entry]) for entry in node.inputs]
            if not dims.names_in((*known, *shapes)) and not names_in_attrs(node.attrs):
                self._answers[key] = shapes
        return True

    def _find_ranks(self, node: Node) -> bool:
        """Whether all of the inputs have one by now."""
        assert node.op
        if not self._has_inputs(node):
            self._apply_ranks(node, node.op.shapes.ranks, node.inputs)
            implied = node.op.signature.input_shapes(map(self.shape, node.inputs), node.attrs)
            for entry, given in zip(node.inputs, implied, strict=False):
                if given is not None and entry not in self.facts:
                    self._learn(entry, given)
            if not self._has_inputs(node):
                self._apply_ranks(node, node.op.shapes.ranks, node.outputs)
                return False
        return True

    def _apply_rule(self, node: Node) -> bool:
        assert node.op
        inputs = [self.solver.resolve(self.facts[entry]) for entry in node.inputs]
        key = (node.key, *inputs)
        if (shapes := self._answers.get(key)) is None:
            try:
                shapes = node.op.FInferShape(self.solver, inputs, self.attrs(node))
            except Undecided:
                self._undecided.append(node)
                return False
            # Otherwise the rule may have made unknowns that belong to this node alone.
            if not dims.names_in((*inputs, *shapes)) and not names_in_attrs(node.attrs):
                self._answers[key] = shapes
        reason = "its result must match the shape that its users need"
        for entry in node.outputs:
            self._assign(entry, shapes[entry.index], reason)
        return True

    def _apply_ranks(
        self, node: Node, rule: RankRule | None, targets: Iterable[Entry], **extra: Any
    ) -> bool:
        if rule is None:
            return False
        entries = (*node.inputs, *node.outputs)
        known = [len(self.facts[entry]) if entry in self.facts else None for entry in entries]
        ranks = dict(zip(entries, rule(known, **self.attrs(node), **extra), strict=False))
        learned = False
        for entry in targets:
            rank = ranks.get(entry)
            if entry not in self.facts and rank is not None and 0 <= rank <= MAX_RANK:
                self._learn(entry, tuple(self.solver.unknown() for _ in range(rank)))
                learned = True
        return learned

    def _assign(self, entry: Entry, shape: Shape, reason: str) -> None:
        if entry in self.facts:
            self.solver.equal_shapes(self.facts[entry], shape, reason)
        else:
            self._learn(entry, shape)


def _are_distinct(entries: Sequence[Entry]) -> bool:
    return len({entry if entry.node.op else entry.node.name for entry in entries}) == len(entries)


def _may_decide_a_type(node: Node) -> bool:
    """Whether it can while no dtype is known."""
    rule = node.op and node.op.type_rule
    return bool(rule and (not node.inputs or (isinstance(rule, Promoting) and rule.defaults)))


class TypeInference(_Worklist[DType]):
    """The dtypes that follow from those `given` for arguments, which replace declared ones.

    With `default`, a variable that nothing decides is float32.
    """

    def __init__(
        self, outputs: Sequence[Entry], given: Mapping[str, DType], *, default: bool
    ) -> None:
        super().__init__(outputs)
        for name, nodes in self.variables.items():
            declared = {node.attrs["dtype"] for node in nodes if "dtype" in node.attrs}
            if len(declared) > 1 and name not in given:
                raise DTypeError(f"{nodes[0]} is declared with different dtypes")
            for dtype in [given[name]] if name in given else declared:
                self._learn(self.variable(name), dtype)
        for node in self.nodes:
            if node.op is cast:  # whose result is known before its input is
                self._learn(node.outputs[0], node.attrs["dtype"])
        if self.facts or not default or any(map(_may_decide_a_type, self.nodes)):
            self._share_types()
        for entry in map(self.variable, self.variables if default else ()):
            if entry not in self.facts:
                self._learn(entry, FLOAT32)
                self._drain()

    def _share_types(self) -> None:
        """Give each operand of a promoting op that is still open the type of another."""
        self._drain()
        promoting = [n for n in self.nodes if n.op and isinstance(n.op.type_rule, Promoting)]
        for node in (*promoting, *reversed(promoting)):
            known = [self.facts[e] for e in (*node.inputs, *node.outputs) if e in self.facts]
            dtype = next(filter(is_inexact, known), None)
            assert node.op and isinstance(node.op.type_rule, Promoting)
            rule = node.op.type_rule.defaults
            defaults = (
                rule(dtype, **node.op.complete(node.attrs)) if rule else [dtype] * len(node.inputs)
            )
            for entry, default in zip(node.inputs, defaults, strict=True):
                if default is not None and entry not in self.facts:
                    self._learn(entry, default)
                    self._drain()

    def _visit(self, node: Node) -> bool:
        assert node.op
        if not self._has_inputs(node):
            known = next(filter(self.facts.__contains__, node.inputs + node.outputs), None)
            if known is None or not isinstance(node.op.type_rule, SameType):
                return False
            for entry in node.inputs:
                if entry not in self.facts:
                    self._learn(entry, self.facts[known])
        try:
            inputs = [self.facts[entry] for entry in node.inputs]
            key = (node.key, *inputs)
            if (dtypes := self._answers.get(key)) is None:
                dtypes = node.op.FInferType(inputs, node.op.complete(node.attrs))
                self._answers[key] = dtypes
            for entry in node.outputs:
                dtype = dtypes[entry.index]
                if entry not in self.facts:
                    self._learn(entry, dtype)
                elif self.facts[entry] != dtype:
                    raise DTypeError(f"it gives {dtype}, but its users need {self.facts[entry]}")
        except DTypeError as error:
            operands = explain.list_operands(node, lambda entry: f"dtype {self.facts[entry]}")
            raise DTypeError("\n".join([f"{node}: {error}", *operands])) from None
        return True


def require_complete(shapes: ShapeInference, action: str, *, ranks_only: bool = False) -> None:
    """Raise an error that names the arguments whose shapes are not fully known."""
    missing: dict[str, Any] = {}
    for name in shapes.variables:
        shape = shapes.shape(entry := shapes.variable(name))
        if shape is None or (not ranks_only and dims.names_in(shape)):
            known = str(shapes.known_shape(entry)).replace("None", "?")
            missing[name] = "unknown rank" if shape is None else known
    if missing:
        listed = ", ".join(f"{name!r} ({shape})" for name, shape in list(missing.items())[:20])
        needs = "a rank" if ranks_only else "sizes"
        raise ShapeError(f"{action} needs {needs} for {listed}{', ...' * (len(missing) > 20)}")
