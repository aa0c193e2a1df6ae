# Written by `make generate`.
from graphlab.training.gluon.loss import *
