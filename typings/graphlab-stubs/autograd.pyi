# Written by `make generate`.
from graphlab.ndarray.autograd import *
