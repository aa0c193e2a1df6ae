# Written by `make generate`.
from graphlab.training.optimizer import *
