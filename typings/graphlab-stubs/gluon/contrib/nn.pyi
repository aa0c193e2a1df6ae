# Written by `make generate`.
from graphlab.training.gluon.contrib.nn import *
