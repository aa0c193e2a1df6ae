# Written by `make generate`.
from graphlab.training.gluon.utils import *
