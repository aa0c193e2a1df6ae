# Written by `make generate`.
from graphlab.training.gluon.nn import *
