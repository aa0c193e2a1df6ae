# Written by `make generate`.
from graphlab.onnx import *
