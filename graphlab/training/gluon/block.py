"""Layers and models: trees of blocks, each of which names and owns its parameters."""

from __future__ import annotations

import contextlib
import os
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self

from graphlab import ndarray as nd
from graphlab import symbol as sym
from graphlab.context import setting
from graphlab.errors import ArgumentError, ArgumentTypeError, MXNetError, ShapeError
from graphlab.frontend.name import Prefix, _node_name
from graphlab.frontend.util import is_np_array
from graphlab.ir.dtypes import FLOAT32
from graphlab.ir.graph import topological
from graphlab.ndarray.autograd.function import NeedsArrays
from graphlab.ndarray.ndarray import NDArray
from graphlab.passes.infer import TypeInference
from graphlab.symbol.symbol import Symbol
from graphlab.training.gluon import _summary, parameter
from graphlab.training.gluon._graph import Graph, Memo
from graphlab.training.gluon._operands import converted, flatten, regroup
from graphlab.training.gluon._portable import portable
from graphlab.training.gluon.parameter import Parameter, ParameterDict, Path
from graphlab.training.gluon.utils import HookHandle

__all__ = ["Block", "HybridBlock", "SymbolBlock"]

_flatten = flatten  # packages import it by this name
_naming: ContextVar[Block | None] = ContextVar("naming", default=None)


class Block:
    """A layer or a model. A subclass defines `forward`.

    Blocks and parameters that are assigned to its attributes become its own. With `params`, it
    shares the parameters of another block.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._has_scope, parent = prefix != "", _naming.get()
        if prefix is None and parent is None:
            prefix = _node_name(None, self._alias()) + "_"
        elif prefix is None:
            assert parent is not None
            prefix = f"{self._alias()}{parent._made[self._alias()]}_"
            parent._made[self._alias()] += 1
        self._prefix: str = prefix if parent is None else parent.prefix + prefix
        if params is not None:
            self._params = ParameterDict(params.prefix, params)
        elif parent is None:
            self._params = ParameterDict(prefix)
        else:
            self._params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
        self._made: Counter[str] = Counter()
        self._children: dict[str, Any] = {}
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[object, Callable[..., Any]] = {}
        self._forward_pre_hooks: dict[object, Callable[..., Any]] = {}

    def _alias(self) -> str:
        """The stem of the default prefix."""
        return type(self).__name__.lower()

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        for kind in (Block, Parameter):
            if isinstance(old, kind) and not isinstance(value, kind):
                raise ArgumentTypeError(f"{self.name}.{name} must remain a {kind.__name__}")
            if isinstance(value, kind) and "_children" not in vars(self):
                raise ArgumentError(f"{type(self).__name__} must call super().__init__() first")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._reg_params[name] = value
            self._clear_cached_op()
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        lines = "".join(f"({name}): {child!r}\n" for name, child in self._children.items())
        inside = f"\n{textwrap.indent(lines, '  ')}" if lines else ""
        return f"{type(self).__name__}({self._settings() or inside})"

    def _settings(self) -> str:
        """What `repr` shows in place of the children."""
        return ""

    @property
    def prefix(self) -> str:
        """What the names of its parameters and of its children start with."""
        return self._prefix

    @property
    def name(self) -> str:
        return self._prefix.removesuffix("_")

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without those of its children."""
        return self._params

    @contextlib.contextmanager
    def name_scope(self) -> Iterator[None]:
        """A scope whose new blocks and symbols are named under this block's prefix."""
        if not self._has_scope:
            yield
            return
        with setting(_naming, self), Prefix(self.prefix):
            yield

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adopt a block that is not an attribute."""
        if not isinstance(block, Block):
            raise ArgumentTypeError(f"a child of {self.name!r} must be a Block, not {block!r}")
        self._children[str(len(self._children)) if name is None else name] = block
        self._clear_cached_op()

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each `forward`."""
        return HookHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, output)` after each `forward`."""
        return HookHandle(self._forward_hooks, hook)

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Call `fn` on each block of the tree, children first."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of the whole tree, or those whose names start with a match of `select`."""
        self._warn_of_strays()
        found = ParameterDict(self._params.prefix)
        own = {**dict(self.params.items()), **{p.name: p for p in self._reg_params.values()}}
        found.update({name: p for name, p in own.items() if re.match(select or "", name)})
        for child in self._children.values():
            found.update(child.collect_params(select))
        return found

    def _warn_of_strays(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list | tuple | dict) and name != "_children":
                items = value.values() if isinstance(value, dict) else value
                if any(isinstance(x, Block) and x not in self._children.values() for x in items):
                    message = f"the blocks in {self.name}.{name} need register_child to be trained"
                    warnings.warn(message, stacklevel=3)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by their paths of attributes, such as "features.0.weight"."""
        start = f"{prefix}." if prefix else ""
        found = {start + name: param for name, param in self._reg_params.items()}
        for name, child in self._children.items():
            found |= child._collect_params_with_prefix(start + name)
        return found

    def initialize(
        self, init: Any = None, ctx: Any = None, verbose: bool = False, force_reinit: bool = False
    ) -> None:
        """Initialise every parameter. `init`, by default `Uniform()`, serves those without one."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Run each HybridBlock of the tree as a compiled graph. Other keywords change nothing."""
        self._clear_cached_op()
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Give every parameter another dtype."""
        self._clear_cached_op()
        for part in (*self._children.values(), *self.params.values()):
            part.cast(dtype)

    def zero_grad(self) -> None:
        """Clear every gradient."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        """Move every parameter to other devices."""
        self.collect_params().reset_ctx(ctx)

    def save_parameters(self, filename: Path, deduplicate: bool = False) -> None:
        """Write the parameters by their paths, atomically; shared ones once if `deduplicate`."""
        params = self._collect_params_with_prefix()
        if deduplicate:
            params = {name: p for p, name in {p: name for name, p in params.items()}.items()}
        parameter.save_parameters(filename, params)

    def load_parameters(
        self,
        filename: Path,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read what `save_parameters`, `save_params` or `export` wrote: all of it, or nothing.

        With `cast_dtype`, dtypes may differ, and `dtype_source` ("current" or "saved") wins.
        """
        arrays = {parameter.bare_name(k): x for k, x in parameter.read_arrays(filename).items()}
        full = dict(self.collect_params().items())
        short = {name.removeprefix(self.prefix): param for name, param in full.items()}
        namings = self._collect_params_with_prefix(), short, full
        params = max(namings, key=lambda names: len(names.keys() & arrays.keys()))
        options = allow_missing, ignore_extra, cast_dtype, dtype_source
        parameter.load_parameters(params, arrays, os.fspath(filename), ctx, *options)

    load_params = load_parameters

    def save_params(self, filename: Path) -> None:
        """Write the parameters by their names, less this block's prefix."""
        self.collect_params().save(filename, self.prefix)

    def summary(self, *inputs: Any) -> None:
        """Print each block's output shapes for these inputs, and its number of parameters."""
        print(_summary.table(self, inputs))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for hook in tuple(self._forward_pre_hooks.values()):
            hook(self, args)
        output = self.forward(*args, **kwargs)
        for hook in tuple(self._forward_hooks.values()):
            hook(self, args, output)
        return output

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The block's outputs for these arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def _clear_cached_op(self) -> None:
        """Forget the graph, if there is one."""

    def _reads(self) -> Sequence[Any]:
        """For `mx.jit`, which does not see that a call of the block reaches these methods."""
        names = "forward", "hybrid_forward"
        methods = [vars(kind).get(name) for kind in type(self).__mro__ for name in names]
        return [type(self), *methods, vars(self)]


class HybridBlock(Block):
    """A block that computes op by op until `hybridize()` makes it one compiled graph.

    A subclass defines `hybrid_forward(F, x, ..., **params)`, where `F` is `mx.nd` or `mx.sym`, and
    each parameter that is an attribute arrives under that attribute's name.
    """

    _always_compiles = False

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active, self._memo = False, Memo()

    # Packages save and restore the nesting of the inputs and the outputs by these two names.
    _in_format = property(
        lambda self: self._memo.in_format, lambda self, x: setattr(self._memo, "in_format", x)
    )
    _out_format = property(
        lambda self: self._memo.out_format, lambda self, x: setattr(self._memo, "out_format", x)
    )

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ArgumentError(
                f"a child of the HybridBlock {self.name!r} must be one too, which "
                f"{type(block).__name__} is not; for Sequential there is HybridSequential"
            )
        super().register_child(block, name)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        self._active = active
        super().hybridize(active, **kwargs)

    def hybrid_forward(self, F: Any, *args: Any, **kwargs: Any) -> Any:
        """The block's outputs, by the functions of `F`."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        first = args[0] if args and isinstance(args[0], NDArray) else self._first_operand(args)
        if isinstance(first, Symbol):
            variables = {name: param.var() for name, param in self._reg_params.items()}
            with self.name_scope():
                return self.hybrid_forward(sym, *args, **kwargs, **variables)
        try:
            if (self._active or self._always_compiles) and not self._memo.needs_arrays:
                try:
                    return self._call_graph(args, kwargs)
                except NeedsArrays:  # its children still compile
                    self._memo.needs_arrays = True
            try:
                arrays = {name: p.data(first.context) for name, p in self._reg_params.items()}
            except parameter.DeferredInitializationError:
                self._initialize_for(args, list(self._reg_params.values()))
                arrays = {name: p.data(first.context) for name, p in self._reg_params.items()}
            if first.context.device_type == "cpu" and not first.context.device_id:
                return self.hybrid_forward(nd, *args, **kwargs, **arrays)
            with first.context:
                return self.hybrid_forward(nd, *args, **kwargs, **arrays)
        except ShapeError as error:
            self._explain(error)
            raise

    def infer_shape(self, *args: Any) -> None:
        """Give the parameters the sizes that follow from these inputs."""
        graph, arrays = self._graph_for(args)
        graph.infer_parameters(arrays)

    def export(self, path: Path, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Write PATH-symbol.json and PATH-EPOCH.params, each atomically, and give their names."""
        if (graph := self._last_graph()) is None:
            raise MXNetError(f"export needs the graph of {self.name!r}: hybridize it, and call it")
        states = set(graph.symbol.list_auxiliary_states())
        params = {f"{'aux' if p.name in states else 'arg'}:{p.name}": p for p in graph.params}
        files = f"{os.fspath(path)}-symbol.json", f"{os.fspath(path)}-{epoch:04d}.params"
        parameter.save_parameters(files[1], params)
        portable(graph.symbol).save(files[0])
        return files

    def _first_operand(self, args: Sequence[Any]) -> Any:
        pending = list(args)[::-1]
        while pending:
            if isinstance(x := pending.pop(), NDArray | Symbol):
                return x
            pending += x[::-1] if isinstance(x, list | tuple) else []
        kinds = ", ".join(type(x).__name__ for x in args)
        raise ArgumentTypeError(f"{self.name!r} takes an NDArray or a Symbol, not ({kinds})")

    def _last_graph(self) -> Graph | None:
        return self._memo.graph

    def _clear_cached_op(self) -> None:
        self._memo.graph, self._memo.needs_arrays = None, False

    def _graph_for(self, args: Sequence[Any]) -> tuple[Graph, list[NDArray]]:
        """The graph for inputs that are nested like these, and their arrays."""
        leaves, nesting = flatten(args, "inputs")
        arrays, memo = [x for x in leaves if x is not None], self._memo
        if not all(isinstance(x, NDArray) for x in arrays):
            raise ArgumentTypeError(f"the inputs of {self.name!r} mix arrays and symbols")
        if memo.graph is None or nesting != memo.in_format or arrays[0]._numpy != memo.is_numpy:
            names = [f"data{i}" for i in range(len(arrays))] if len(arrays) > 1 else ["data"]
            pairs = zip(names, arrays, strict=True)
            inputs = regroup((converted(sym.var(n), numpy=x._numpy) for n, x in pairs), nesting)
            outputs, out_format = flatten(HybridBlock.forward(self, *inputs), "outputs")
            outputs = [y for y in outputs if y is not None]
            memo.graph = Graph(names, outputs, dict(self.collect_params().items()))
            memo.in_format, memo.out_format, memo.is_numpy = nesting, out_format, arrays[0]._numpy
        return memo.graph, arrays

    def _initialize_for(self, args: Sequence[Any], params: Sequence[Parameter]) -> None:
        if not all(param._is_known for param in params):
            self.infer_shape(*args)
        for param in params:
            param._finish_deferred_init()

    def _call_graph(self, args: Sequence[Any], kwargs: Any, *, numpy: bool = False) -> Any:
        if kwargs:
            raise ArgumentTypeError(f"the hybridized {self.name!r} takes its inputs by position")
        graph, arrays = self._graph_for(args)
        try:
            outputs = graph(arrays, numpy=numpy)
        except parameter.DeferredInitializationError:
            self._initialize_for(args, graph.params)
            outputs = graph(arrays, numpy=numpy)
        return regroup(iter(outputs), self._memo.out_format)

    def _explain(self, error: ShapeError) -> None:
        """Have the innermost block name itself, and say where its parameters' sizes came from."""
        if "_block" not in vars(error):
            vars(error)["_block"] = self.name
            named = [p for name, p in self.collect_params().items() if repr(name) in str(error)]
            lines = [f"\n  {p._describe()}" for p in named or self._reg_params.values()]
            title = f"{type(self).__name__} {self.name!r}" if self.name else type(self).__name__
            error.args = (f"{title}: {error}{''.join(lines)}",)


class SymbolBlock(HybridBlock):
    """A graph as a block. Its variables, apart from the `inputs`, become parameters."""

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        if isinstance(outputs, list | tuple) and len(outputs) == 1:
            outputs = outputs[0]
        variables, self._in_format = flatten([inputs] if isinstance(inputs, Symbol) else inputs, "")
        self._heads, self._out_format = flatten(outputs, "outputs")
        graph, entries = sym.Group(self._heads), sym.Group(variables)._outputs
        if any(entry.node.op for entry in entries):
            raise ArgumentError("the inputs of a SymbolBlock must be variables")
        self._inputs = [entry.node.name for entry in entries]
        declared = {entry.node.name: entry.node.attrs.get("dtype") for entry in entries}
        given = {name: dtype for name, dtype in declared.items() if dtype is not None}
        facts = TypeInference(graph._outputs, given, default=True).facts if given else {}
        nodes = {node.name: node for node in topological(graph._outputs) if node.op is None}
        states = graph.list_auxiliary_states()
        for name in (*graph.list_arguments(), *states):
            if name not in declared and self.params._find(name) is None:
                attrs = nodes[name].attrs
                sizes = attrs.get("shape")
                dtype: Any = facts.get(nodes[name].outputs[0], attrs.get("dtype", FLOAT32))
                self.params.get(
                    name,
                    grad_req="null" if name in states else "write",
                    shape=sizes and [size if isinstance(size, int) else 0 for size in sizes],
                    dtype=dtype.type,
                    allow_deferred_init=True,
                )
        names = list(self.params)
        common = os.path.commonprefix(names) if names[1:] else ""  # noqa: RUF071 - not paths
        self._reg_params = {name.removeprefix(common): p for name, p in self.params.items()}

    @staticmethod
    def imports(
        symbol_file: Path,
        input_names: str | Sequence[str],
        param_file: Path | None = None,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """The block that `export`, or MXNet's, wrote. It takes the saved dtypes."""
        names = [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(sym.load(symbol_file), list(map(sym.var, names)))
        if param_file is not None:
            options = {"cast_dtype": True, "dtype_source": "saved"}
            block.params.load(param_file, ctx, allow_missing, ignore_extra, **options)
        return block

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        first = self._first_operand(args)
        if isinstance(first, NDArray):
            try:
                return self._call_graph(args, kwargs, numpy=first._numpy or is_np_array())
            except ShapeError as error:
                self._explain(error)
                raise
        graph, symbols = self._graph_for(args)
        used = graph.symbol.list_inputs()
        given = {name: x for name, x in zip(self._inputs, symbols, strict=True) if name in used}
        outputs = graph.symbol(**given, **{param.name: param.var() for param in graph.params})
        groups = [Symbol([entry]) for entry in outputs._outputs]
        return regroup((converted(y, numpy=first._numpy) for y in groups), self._out_format)

    def _last_graph(self) -> Graph:
        if self._memo.graph is None:
            self._memo.graph = Graph(self._inputs, self._heads, dict(self.params.items()))
        return self._memo.graph

    def _graph_for(self, args: Sequence[Any]) -> tuple[Graph, list[Any]]:
        given = [x for x in flatten(args, "inputs")[0] if x is not None]
        if len(given) != len(self._inputs):
            raise ArgumentTypeError(f"the block's inputs are {self._inputs}; it got {len(given)}")
        return self._last_graph(), given
