"""What graphlab lacks: ops that a file names, and the parts of MXNet that are out of scope."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NoReturn

from graphlab.errors import MXNetError, OutOfScopeError
from graphlab.ir.graph import Node
from graphlab.ir.lowering import Interpreted
from graphlab.ir.op import Op

_PAGE = "see docs/from-mxnet.md"
_OUT_OF_SCOPE = {
    "gluon": "Gluon",
    "sparse|sparse_.*|cast_storage|tostype|(csr|rowsparse)ndarray": "Sparse storage",
    "rnn": "The RNN op, with mx.rnn,",
    "cond|while_loop": "Control flow other than contrib.foreach",
    "box_.*|multibox.*|.*roi(pooling|align)|(multi)?proposal|bipartite_matching": "Detection",
}
_INSTEAD = {
    "image|img|recordio|image.*iter.*|libsvmiter": "decode the files with another library, and "
    "feed mx.io.NDArrayIter or a DataIter of your own",
    "feedforward": "use mx.mod.Module, whose fit takes the same settings",
    "(sequential|python|pythonloss)module": "compose the symbols, or call each Module in turn",
    "set_gradient_compression": "gradients are always sent in full",
    "_set_attr": "symbols never change, so pass attr= or use AttrScope when making one",
    "onehot_encode": "use one_hot",
    "boolean_mask": "index an mx.np array with the mask",
    "download|download_model|get_mnist.*|get_cifar10": "graphlab downloads nothing",
}
"""For other names of MXNet's that programs use."""

_FROM_JAX = {
    "vmap": "ops take leading batch axes, and mx.nd.contrib.foreach loops over the first",
    "lax|scan|fori_loop|foreach": "loop with mx.nd.contrib.foreach",
    "jacfwd|jacrev": "use mx.jacobian",
    "jvp|vjp": "use mx.grad of an inner product, mx.jacobian or mx.hvp",
    "custom_[jv][jv]p": "declare an op with mx.ops.composite, and give it a gradient",
    "make_jaxpr": "use mx.as_executor",
    "at": "assign, as in x[i] = y, which is differentiable",
    "scipy|logsumexp|gammaln": "SciPy's functions are in mx.npx and mx.np.linalg",
}


def no_attribute(owner: str, name: str) -> NoReturn:
    """The `__getattr__` of a module or a class that has only part of what MXNet's has."""
    if name.startswith("__"):  # NumPy and the importer probe for these all the time
        raise AttributeError(f"{owner!r} has no attribute {name!r}")
    refuse_if_out_of_scope(name)
    advice = (
        f"{text}; {page}"
        for table, page in ((_INSTEAD, _PAGE), (_FROM_JAX, "see docs/functions.md"))
        for pattern, text in table.items()
        if re.fullmatch(pattern, name.lower())
    )
    hint = next(advice, f"if MXNet has it, graphlab leaves it out; {_PAGE}")
    raise AttributeError(f"{owner!r} has no attribute {name!r}: {hint}")


def _feature(name: str) -> str | None:
    bare = name.lower().removeprefix("_contrib").removeprefix("_npx").lstrip("_")
    return next((f for pattern, f in _OUT_OF_SCOPE.items() if re.fullmatch(pattern, bare)), None)


def refuse_if_out_of_scope(name: str) -> None:
    """Raise if a function, op or module of this name is one that graphlab leaves out."""
    if feature := _feature(name):
        raise OutOfScopeError(f"{name}: {feature} is out of graphlab's scope; {_PAGE}")


class MissingOp(Op):
    """Stands in for an unknown op, so that its graph can be drawn, cut and saved."""

    def __init__(self, name: str, outputs: int) -> None:
        def fail(*_: Any, **__: Any) -> NoReturn:
            raise _error([name])

        names = [f"output{index}" for index in range(outputs)] if outputs > 1 else ["output"]
        super().__init__(
            name, fail, Interpreted(), shape=fail, dtypes=fail, outputs=names, paths=()
        )


def require_known_ops(nodes: Iterable[Node]) -> None:
    """Raise an error that names every unknown op among the nodes, and in their subgraphs."""
    names, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node.op, MissingOp):
            names.add(node.op.name)
        if "body" in node.attrs:
            pending += getattr(node.attrs["body"], "nodes", ())
    if names:
        raise _error(sorted(names))


def _error(names: list[str]) -> MXNetError:
    listed = ", ".join(name + " (out of scope)" * bool(_feature(name)) for name in names)
    advice = f"cut the graph before them with get_internals, or declare them; {_PAGE}"
    return MXNetError(f"the graph needs ops that graphlab does not have: {listed}; {advice}")
