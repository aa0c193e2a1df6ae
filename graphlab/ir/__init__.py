"""Sizes, graphs, the op registry, reverse mode and the languages of loops and nests.

It imports `blas` and `context`, and knows no particular op or back end.
"""
