"""Names that graphlab lacks, and what to tell those who ask for them."""

from __future__ import annotations

import re
from typing import NoReturn

from graphlab.errors import OutOfScopeError

PAGE = "see docs/from-mxnet.md"
_OUT_OF_SCOPE = {
    "model_zoo|(fashion)?mnist|cifar10+|datasets": "Whatever downloads models or data",
    "image(folder|record|list)dataset|recordfiledataset": "Image decoding",
    "sparse|sparse_.*|cast_storage|tostype|(csr|rowsparse)ndarray": "Sparse storage",
    "rnn": "The module mx.rnn, unlike gluon.rnn,",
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
    "lax|foreach|switch": "use mx.scan, mx.cond, mx.while_loop and mx.fori_loop",
    "stop_gradient|nn|ops": "these are in mx.npx",
    "prngkey|key": "draws take no key: use mx.random.seed and mx.np.random",
    "checkpoint|remat": "use mx.jit(f, memory_limit=...)",
    "tree_util|flatten_util": "use mx.tree",
    "make_jaxpr": "use mx.as_executor",
    "logsumexp|gammaln": "SciPy's functions are in mx.scipy",
}


def no_attribute(owner: str, name: str) -> NoReturn:
    """The `__getattr__` of a module or a class that has only part of what MXNet's has."""
    if name.startswith("__"):  # NumPy and the importer probe for these all the time
        raise AttributeError(f"{owner!r} has no attribute {name!r}")
    refuse_if_out_of_scope(name)
    advice = (
        f"{text}; {page}"
        for table, page in ((_INSTEAD, PAGE), (_FROM_JAX, "see docs/from-jax.md"))
        for pattern, text in table.items()
        if re.fullmatch(pattern, name.lower())
    )
    hint = next(advice, f"if MXNet has it, graphlab leaves it out; {PAGE}")
    raise AttributeError(f"{owner!r} has no attribute {name!r}: {hint}")


def feature_left_out(name: str) -> str | None:
    bare = name.lower().removeprefix("_contrib").removeprefix("_npx").lstrip("_")
    return next((f for pattern, f in _OUT_OF_SCOPE.items() if re.fullmatch(pattern, bare)), None)


def refuse_if_out_of_scope(name: str) -> None:
    """Raise if a function, op or module of this name is one that graphlab leaves out."""
    if feature := feature_left_out(name):
        raise OutOfScopeError(f"{name}: {feature} is out of graphlab's scope; {PAGE}")
