"""Drawings and summaries of graphs. Also called `mx.visualization`."""

from graphlab.viz.drawing import export, plot_network, to_networkx
from graphlab.viz.summary import print_summary

__all__ = ["export", "plot_network", "print_summary", "to_networkx"]
