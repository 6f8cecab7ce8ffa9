"""`python -m tools.benchmark`: our kernels beside CMSIS-NN, in the independent cycle meter."""
