"""Speed and memory beside JAX, PyTorch and MXNet. Run it with `make bench`."""
