"""Training with MXNet's classes."""
