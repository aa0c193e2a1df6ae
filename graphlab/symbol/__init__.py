"""Symbols, the ops that build graphs of them, and the executors that they are bound to.

It imports `ndarray` and what lies below.
"""

# ruff: noqa: E402

from typing import TYPE_CHECKING

from graphlab._names import defer_modules

defer_modules(__name__)

from graphlab.frontend.namespace import generated
from graphlab.symbol.create import Group as Group
from graphlab.symbol.create import Variable as Variable
from graphlab.symbol.create import load as load
from graphlab.symbol.create import load_json as load_json
from graphlab.symbol.create import var as var
from graphlab.symbol.symbol import Symbol as Symbol

if TYPE_CHECKING:
    from graphlab._stubs.symbol import *
    from graphlab.symbol import contrib as contrib
    from graphlab.symbol import linalg as linalg
    from graphlab.symbol import npx as npx
    from graphlab.symbol import numpy as numpy
    from graphlab.symbol import random as random

    np = numpy

_OWN = [
    "Group", "Symbol", "Variable", "contrib", "linalg", "load", "load_json", "np", "npx", "numpy",
    "random", "var",
]  # fmt: skip
__getattr__, __dir__ = generated(globals(), Symbol, own=_OWN)
