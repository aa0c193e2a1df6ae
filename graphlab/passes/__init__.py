"""Analyses and rewrites of graphs: inference, derivatives, batching and optimisation.

It imports `ops` and what lies below, and touches no buffer.
"""

import graphlab.ops.linalg.squares  # noqa: F401 - every gradient takes its smoothing
from graphlab._names import defer_modules

defer_modules(__name__)
