# Written by `make generate`.
from graphlab.ndarray.numpy.random import *
