"""Analyses and rewrites of graphs. None of them touches a buffer."""
