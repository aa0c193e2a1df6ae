"""The GPU back end: generated CUDA kernels, and direct calls of cuBLAS and cuSOLVER."""
