"""Symbols with their parameters and their optimizers: `mx.mod`."""

import functools

from graphlab.ir.missing import no_attribute
from graphlab.training._buckets import BucketingModule
from graphlab.training._loops import BaseModule
from graphlab.training._module import Module

__all__ = ["BaseModule", "BucketingModule", "Module"]
__dir__ = __all__.copy
__getattr__ = functools.partial(no_attribute, __name__)
