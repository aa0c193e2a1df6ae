"""Recurrent networks: cells, which take one step, and fused layers, which take a sequence."""

from graphlab.training.gluon.rnn import cells, modifiers, rnn_layer
from graphlab.training.gluon.rnn.cells import *
from graphlab.training.gluon.rnn.modifiers import *
from graphlab.training.gluon.rnn.rnn_layer import *

__all__: list[str] = []
__all__ += modifiers.__all__
__all__ += cells.__all__
__all__ += rnn_layer.__all__
