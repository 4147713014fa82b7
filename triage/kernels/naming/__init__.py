"""What the names of kernels mean, and which parts of them a compiler made up."""
