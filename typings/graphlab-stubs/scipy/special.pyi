# Written by `make generate`.
from graphlab.functions.scipy.special import *
