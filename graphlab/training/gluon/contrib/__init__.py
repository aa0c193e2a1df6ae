"""The layers and cells that MXNet keeps under `contrib`."""

from graphlab.training.gluon.contrib import nn, rnn

__all__ = ["nn", "rnn"]
