"""Networks as objects that hold their parameters: `mx.gluon`. Nothing in graphlab imports it."""

from graphlab.training.gluon import contrib, data, loss, nn, rnn, utils
from graphlab.training.gluon.block import Block, HybridBlock, SymbolBlock
from graphlab.training.gluon.parameter import (
    Constant,
    DeferredInitializationError,
    Parameter,
    ParameterDict,
    tensor_types,
)
from graphlab.training.gluon.trainer import Trainer

__all__ = [
    "Block", "Constant", "DeferredInitializationError", "HybridBlock", "Parameter", "ParameterDict",
    "SymbolBlock", "Trainer", "contrib", "data", "loss", "nn", "rnn", "tensor_types", "utils",
]  # fmt: skip
