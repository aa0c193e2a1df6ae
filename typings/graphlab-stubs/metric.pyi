# Written by `make generate`.
from graphlab.training.metric import *
