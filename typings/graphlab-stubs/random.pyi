# Written by `make generate`.
from graphlab.ndarray.random import *
