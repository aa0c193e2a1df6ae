# Written by `make generate`.
from graphlab.training.io import *
