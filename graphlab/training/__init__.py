"""Training with MXNet's classes: iterators, modules, optimizers, metrics and their kin.

It imports the front ends and what lies below. Each public module is a row in `_names`.
"""
