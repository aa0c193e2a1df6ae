"""Symbols with their parameters and their optimizers: `mx.mod`."""

from graphlab.training._buckets import BucketingModule
from graphlab.training._loops import BaseModule
from graphlab.training._module import Module

__all__ = ["BaseModule", "BucketingModule", "Module"]
