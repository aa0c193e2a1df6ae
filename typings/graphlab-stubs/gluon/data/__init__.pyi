# Written by `make generate`.
from graphlab.training.gluon.data import *
