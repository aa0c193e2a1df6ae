# Written by `make generate`.
from graphlab.ndarray.npx import *
