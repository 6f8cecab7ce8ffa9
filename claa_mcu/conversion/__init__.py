"""Keras networks to `.tflite` files."""
