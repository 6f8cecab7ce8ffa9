"""The Python API: one module for each job that the command line offers."""
