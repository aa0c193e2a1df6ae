# Written by `make generate`.
from graphlab.frontend.attribute import *
