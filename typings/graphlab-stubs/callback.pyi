# Written by `make generate`.
from graphlab.training.callback import *
