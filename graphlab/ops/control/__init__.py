"""Ops over subgraphs, and those that steer modes and gradients."""
