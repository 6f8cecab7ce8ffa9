"""A network's multiply-accumulates as papers count them: those of its matrix products and convolutions."""

import math

from claa_mcu.nn.backend import keras
from claa_mcu.nn.steps import Step, in_order, trace
from claa_mcu.nn.tokens import MatMul


def count_macs(model: keras.Model) -> int:
    return sum(math.prod(step.shape) * _depth(step) for step in in_order(trace(model)))


def _depth(step: Step) -> int:
    """The products in one element of the output."""
    if step.is_a(keras.layers.Conv2D, keras.layers.Dense, keras.layers.DepthwiseConv2D):
        return step.weights[0].size // step.shape[-1]
    if step.is_a(MatMul):
        return step.inputs[0].shape[-2 if step.layer.transpose_a else -1]
    return 0
