"""Linear algebra over the last two axes, batched over the others."""
