# Written by `make generate`.
from graphlab.frontend.name import *
