"""Ops that NumPy lacks, on `mx.np` arrays, and the switch to NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.context import cpu as cpu
from graphlab.context import current_context as current_context
from graphlab.context import gpu as gpu
from graphlab.context import num_gpus as num_gpus
from graphlab.frontend.namespace import generated
from graphlab.frontend.util import is_np_array as is_np_array
from graphlab.frontend.util import is_np_shape as is_np_shape
from graphlab.frontend.util import reset_np as reset_np
from graphlab.frontend.util import set_np as set_np
from graphlab.frontend.util import use_np as use_np
from graphlab.ndarray.files import numpy_load
from graphlab.ndarray.files import save as save
from graphlab.ndarray.keys import seed as seed
from graphlab.ndarray.ndarray import ndarray as _Kind
from graphlab.ndarray.ndarray import waitall as waitall

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_npx import *

load = numpy_load

_OWN = [
    "cpu", "current_context", "gpu", "is_np_array", "is_np_shape", "load", "num_gpus", "reset_np",
    "save", "seed", "set_np", "use_np", "waitall",
]  # fmt: skip
__getattr__, __dir__ = generated(globals(), _Kind, "npx.", own=_OWN)
