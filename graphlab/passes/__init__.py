"""Analyses and rewrites of graphs: inference, derivatives, batching and optimisation.

It imports `ops` and what lies below, and touches no buffer.
"""
