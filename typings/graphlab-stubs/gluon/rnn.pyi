# Written by `make generate`.
from graphlab.training.gluon.rnn import *
