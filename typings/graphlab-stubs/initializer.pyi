# Written by `make generate`.
from graphlab.training.initializer import *
