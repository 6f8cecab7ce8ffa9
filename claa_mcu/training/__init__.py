"""Fitting, quantization-aware training and checkpoints."""
