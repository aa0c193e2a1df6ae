"""What the gradients of svd and eigh need at repeated and zero values."""
