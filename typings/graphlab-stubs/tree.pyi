# Written by `make generate`.
from graphlab.functions.tree import *
