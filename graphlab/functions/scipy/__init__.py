"""SciPy's functions, with its signatures, on arrays and on symbols."""

from graphlab.functions.scipy import linalg, special, stats

__all__ = ["linalg", "special", "stats"]
