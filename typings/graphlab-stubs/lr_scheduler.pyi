# Written by `make generate`.
from graphlab.training.lr_scheduler import *
