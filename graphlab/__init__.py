"""Operator graphs with symbolic shapes, compiled gradients and MXNet's API."""

import sys
from typing import TYPE_CHECKING

from graphlab import _aliases

if TYPE_CHECKING:
    from graphlab._api import *
    from graphlab._stubs.modules import *

__version__ = "0.1.0"

__getattr__, __dir__ = _aliases.attribute, _aliases.names
sys.meta_path.insert(0, _aliases.AliasFinder())
sys.meta_path.append(_aliases.OutOfScopeFinder())
