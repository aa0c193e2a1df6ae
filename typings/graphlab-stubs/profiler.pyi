# Written by `make generate`.
from graphlab.viz.profiler import *
