"""`seed`, and the functions of `mx.nd.random`."""

from graphlab.ndarray.keys import seed as seed
from graphlab.ndarray.random import *  # noqa: F403
