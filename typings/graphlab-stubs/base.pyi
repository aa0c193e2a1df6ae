# Written by `make generate`.
from graphlab.frontend.base import *
