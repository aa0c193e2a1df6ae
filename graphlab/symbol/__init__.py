"""Symbols, and ops that build graphs of them."""

from graphlab.frontend.namespace import generated
from graphlab.symbol import contrib as contrib
from graphlab.symbol import linalg as linalg
from graphlab.symbol import npx as npx
from graphlab.symbol import numpy as np  # noqa: F401
from graphlab.symbol import random as random
from graphlab.symbol.create import Group as Group
from graphlab.symbol.create import Variable as Variable
from graphlab.symbol.create import load as load
from graphlab.symbol.create import load_json as load_json
from graphlab.symbol.create import var as var
from graphlab.symbol.symbol import Symbol as Symbol

__getattr__, __dir__ = generated(globals(), Symbol)
