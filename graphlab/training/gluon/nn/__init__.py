"""Layers. An input size that is left at 0 follows from the first input."""

from graphlab.training.gluon.block import Block as Block
from graphlab.training.gluon.block import HybridBlock as HybridBlock
from graphlab.training.gluon.block import SymbolBlock as SymbolBlock
from graphlab.training.gluon.nn import activations, basic, conv_layers, normalization
from graphlab.training.gluon.nn.activations import *
from graphlab.training.gluon.nn.basic import *
from graphlab.training.gluon.nn.conv_layers import *
from graphlab.training.gluon.nn.normalization import *

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
__all__ += activations.__all__
__all__ += basic.__all__
__all__ += conv_layers.__all__
__all__ += normalization.__all__
