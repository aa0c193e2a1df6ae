# Written by `make generate`.
from graphlab.ndarray.contrib import *
