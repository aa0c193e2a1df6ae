# Written by `make generate`.
from graphlab.training.model import *
