# Written by `make generate`.
from graphlab.training.monitor import *
