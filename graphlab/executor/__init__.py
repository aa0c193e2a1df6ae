"""From a typed graph and raw buffers to a program that runs."""
