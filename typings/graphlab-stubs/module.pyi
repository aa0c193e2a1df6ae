# Written by `make generate`.
from graphlab.training.module import *
