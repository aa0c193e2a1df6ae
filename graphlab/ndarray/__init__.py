"""Arrays, and ops that compute on them at once."""

import importlib as _importlib

from graphlab.frontend.namespace import generated
from graphlab.ndarray import contrib as contrib
from graphlab.ndarray import linalg as linalg
from graphlab.ndarray import random as random
from graphlab.ndarray.create import arange as arange
from graphlab.ndarray.create import array as array
from graphlab.ndarray.create import concatenate as concatenate
from graphlab.ndarray.create import empty as empty
from graphlab.ndarray.create import eye as eye
from graphlab.ndarray.create import from_dlpack as from_dlpack
from graphlab.ndarray.create import from_numpy as from_numpy
from graphlab.ndarray.create import full as full
from graphlab.ndarray.create import linspace as linspace
from graphlab.ndarray.create import ones as ones
from graphlab.ndarray.create import zeros as zeros
from graphlab.ndarray.files import load as load
from graphlab.ndarray.files import load_frombuffer as load_frombuffer
from graphlab.ndarray.files import save as save
from graphlab.ndarray.ndarray import NDArray as NDArray
from graphlab.ndarray.ndarray import waitall as waitall
from graphlab.ndarray.updates import UPDATES as _UPDATES

to_dlpack_for_read = to_dlpack_for_write = NDArray.to_dlpack_for_read
random_uniform = uniform = random.uniform
random_normal = normal = random.normal
random_gamma, random_poisson, random_randint = random.gamma, random.poisson, random.randint
shuffle = random.shuffle
globals().update(_UPDATES)

__getattr__, __dir__ = generated(globals(), NDArray)

_importlib.import_module("graphlab.operator")  # which adds `Custom`, and is built on this package
