"""Drawings, summaries and profiles of graphs. Also called `mx.visualization`.

It imports the front ends and what lies below.
"""

from graphlab.viz.drawing import export, plot_network, to_networkx
from graphlab.viz.summary import print_summary

__all__ = ["export", "plot_network", "print_summary", "to_networkx"]
