"""Layers of neural networks, with a file for each family."""
