"""What can be done to images that are arrays already."""

from graphlab.training.gluon.data.vision import transforms

__all__ = ["transforms"]
