# Written by `make generate`.
from graphlab.ndarray.numpy.linalg import *
