"""Drawings and summaries of graphs. Also called `mx.visualization`."""

from graphlab.viz.drawing import export, plot_network, to_networkx

__all__ = ["export", "plot_network", "to_networkx"]
