"""Datasets, the orders in which to read them, and batches."""

from graphlab.training.gluon.data import vision
from graphlab.training.gluon.data.dataloader import DataLoader
from graphlab.training.gluon.data.dataset import ArrayDataset, Dataset, SimpleDataset
from graphlab.training.gluon.data.sampler import (
    BatchSampler,
    FilterSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
)

__all__ = [
    "ArrayDataset", "BatchSampler", "DataLoader", "Dataset", "FilterSampler", "RandomSampler",
    "Sampler", "SequentialSampler", "SimpleDataset", "vision",
]  # fmt: skip
