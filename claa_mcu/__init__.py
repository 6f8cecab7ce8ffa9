"""Adaptive int8 neural networks on microcontrollers."""
