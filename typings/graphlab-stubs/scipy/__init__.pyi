# Written by `make generate`.
from graphlab.functions.scipy import *
