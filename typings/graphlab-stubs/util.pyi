# Written by `make generate`.
from graphlab.frontend.util import *
