"""What the user asked to have drawn: a graph, and whatever is known of its shapes and types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphlab import _forks
from graphlab.errors import ArgumentError, ArgumentTypeError, MXNetError
from graphlab.formats.attributes import read_shape
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import as_dtype, is_inexact
from graphlab.ir.graph import Entry, Node, UniqueNames, rewritten, topological
from graphlab.ir.missing import MissingOp
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.solver import Contradiction
from graphlab.ir.subgraph import names_in_attrs
from graphlab.passes.infer import ShapeInference, TypeInference, require_complete
from graphlab.symbol import binding
from graphlab.symbol.arguments import check_known, list_variables, shapes_and_sizes
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol


class Subject:
    """A Symbol or an Executor, as a graph in which no two ops have one name.

    `shape` and `dtype` map variables' names to shapes and types; `shape` may also give named
    sizes their values. An executor brings its own.
    """

    def __init__(
        self,
        graph: Symbol | Executor,
        shape: Mapping[str, Any] | None = None,
        dtype: Mapping[str, Any] | None = None,
        wrt: Sequence[str] | None = None,
    ) -> None:
        for label, given in (("shape", shape), ("dtype", dtype)):
            if not isinstance(given, Mapping | None):
                raise ArgumentTypeError(f"{label} must be a dict by variable name, not {given!r}")
        self.graph, self._wrt = graph, [wrt] if isinstance(wrt, str) else wrt
        if isinstance(graph, Executor):
            self._read_executor(graph, shape or {}, dtype or {})
        elif isinstance(graph, Symbol):
            self._read_symbol(graph, shape or {}, dtype or {})
        else:
            raise ArgumentTypeError(f"a drawing needs a Symbol or an Executor, not {graph!r:.60}")
        self.outputs, self.given_names = _with_unique_names(self.original)
        self.nodes = topological(self.outputs)
        self.errors: dict[Node | None, str] = {}
        """Why inference failed at a node; under None, why it failed as a whole."""
        self.shapes, self.dtypes = self._known_shapes(), self._known_dtypes()

    def _read_symbol(
        self, symbol: Symbol, shape: Mapping[str, Any], dtype: Mapping[str, Any]
    ) -> None:
        self.original: Sequence[Entry] = symbol._outputs
        self.numpy_shapes = is_np_shape()
        self._shapes, self.sizes = shapes_and_sizes("shape", topological(self.original), shape)
        check_known("dtype", dtype, symbol.list_inputs())
        check_known("wrt", self._wrt or (), symbol.list_arguments())
        self._dtypes = {name: as_dtype(value) for name, value in dtype.items()}

    def _read_executor(
        self, executor: Executor, shape: Mapping[str, Any], dtype: Mapping[str, Any]
    ) -> None:
        bound, arrays = executor._graph, executor.arg_dict | executor.aux_dict
        self.original, self.numpy_shapes = bound.outputs, bound.numpy_shapes
        self._shapes = {name: array.shape for name, array in arrays.items()}
        self._dtypes = {name: array._data.dtype for name, array in arrays.items()}
        self.sizes = dict(bound.sizes)
        check_known("shape", shape, list(arrays))
        check_known("dtype", dtype, list(arrays))
        if (
            self._wrt is not None
            or any(read_shape("shape", s) != self._shapes[name] for name, s in shape.items())
            or any(as_dtype(t) != self._dtypes[name] for name, t in dtype.items())
        ):
            raise ArgumentError(
                "an Executor is drawn with the shapes, dtypes and gradients that it was bound "
                "with; for others, draw its Symbol"
            )
        self._wrt = [name for name in executor._grads if executor._reqs[name] is not Req.kNullOp]

    @property
    def name(self) -> str:
        """A title for the whole graph."""
        return ", ".join(dict.fromkeys(entry.node.name for entry in self.original))

    def infer(self) -> tuple[ShapeInference, TypeInference]:
        """Inference that lets no error pass, and that gives every variable a dtype."""
        with np_shape(self.numpy_shapes):
            shapes = ShapeInference(self.outputs, self._shapes, self.sizes)
        return shapes, TypeInference(self.outputs, self._dtypes, default=True)

    def wanted(self, dtypes: TypeInference) -> list[str]:
        """The variables whose gradients are drawn."""
        if self._wrt is not None:
            return list(dict.fromkeys(self._wrt))
        arguments, _ = list_variables(self.outputs)
        return [name for name in arguments if is_inexact(dtypes.facts[dtypes.variable(name)])]

    @_forks.cached_property
    def executor(self) -> Executor:
        """The executor itself, or the Symbol bound to arrays that nothing ever touches."""
        if isinstance(self.graph, Executor):
            return self.graph
        shapes, dtypes = self.infer()
        require_complete(shapes, "compiling the graph (give them in `shape`)")
        known = {name: shapes.shape(shapes.variable(name)) for name in shapes.variables}
        stated = _stated_names(self.outputs)
        sizes = {name: size for name, size in self.sizes.items() if name in stated}
        reqs = dict.fromkeys(self.wanted(dtypes), "write")
        # Not through the method, whose own keywords may also be the names of variables.
        graph = self.graph._graph(None)
        return binding.simple_bind(graph, reqs, self._dtypes, known | sizes, None, ())

    def _known_shapes(self) -> dict[Entry, Any]:
        blames_user = bool(self._shapes or self.sizes)
        errors = self.errors

        class Tolerant(ShapeInference):
            """Goes on past a node that fails: a broken graph is the one most worth seeing."""

            _needs_known_ops = False

            def _visit(self, node: Node) -> bool:
                if isinstance(node.op, MissingOp):
                    return True
                try:
                    return super()._visit(node)
                except MXNetError as error:
                    if blames_user and isinstance(error, Contradiction):
                        raise
                    errors[node] = str(error)
                    return True

        try:
            with np_shape(self.numpy_shapes):
                inference = Tolerant(self.outputs, self._shapes, self.sizes)
            return {entry: inference.known_shape(entry) for entry in inference.facts}
        except MXNetError as error:
            if blames_user:
                raise
            errors[None] = str(error)
            return {}

    def _known_dtypes(self) -> dict[Entry, str]:
        try:
            facts = TypeInference(self.outputs, self._dtypes, default=False).facts
        except MXNetError as error:
            self.errors.setdefault(None, str(error))
            return {}
        return {entry: dtype.name for entry, dtype in facts.items()}


def _stated_names(outputs: Sequence[Entry]) -> frozenset[str]:
    return frozenset().union(*(names_in_attrs(n.attrs) for n in topological(outputs) if n.attrs))


def _with_unique_names(outputs: Sequence[Entry]) -> tuple[list[Entry], dict[str, str]]:
    """A copy in which ops that shared a name have other names, and what each name stands for."""
    variables = [node.name for node in topological(outputs) if node.op is None]
    unique, given = UniqueNames(variables), {name: name for name in variables}

    def rename(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node.op is None:
            return node.outputs
        given[name := unique(node.name)] = node.name
        return Node(node.op, inputs, node.attrs, name=name, annotations=node.annotations).outputs

    return rewritten(outputs, rename), given
