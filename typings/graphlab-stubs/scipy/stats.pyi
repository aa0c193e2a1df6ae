# Written by `make generate`.
from graphlab.functions.scipy.stats import *
