# Written by `make generate`.
from graphlab.ndarray.custom import *
