"""Sizes, graphs, the op registry and the loop language. Knows no particular op or back end."""
