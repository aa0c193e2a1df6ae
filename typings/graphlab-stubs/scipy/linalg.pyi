# Written by `make generate`.
from graphlab.functions.scipy.linalg import *
