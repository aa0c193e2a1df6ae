# Written by `make generate`.
from graphlab.symbol.contrib import *
