"""Member to kernels."""
