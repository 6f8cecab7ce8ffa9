"""Benchmarks, recipes and the test command. They are not part of the installed package."""
