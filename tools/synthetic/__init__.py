"""Seeded random networks as `.tflite` files, for the tests and the benchmark's sweep of layer shapes."""
