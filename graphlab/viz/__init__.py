"""Drawings and summaries of graphs. Also called `mx.visualization`."""

__all__: list[str] = []
