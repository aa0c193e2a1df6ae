# Written by `make generate`.
from graphlab.training.gluon import *
