# Written by `make generate`.
from graphlab.ndarray.numpy.fft import *
