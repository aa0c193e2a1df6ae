# Written by `make generate`.
from graphlab.training.kvstore import *
