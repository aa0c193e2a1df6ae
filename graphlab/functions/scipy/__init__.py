"""SciPy's functions, with its signatures, on arrays and on symbols."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `_names` has rows for them
    from graphlab.functions.scipy import linalg, special, stats

__all__ = ["linalg", "special", "stats"]
