# Written by `make generate`.
from graphlab.training.gluon.data.vision.transforms import *
