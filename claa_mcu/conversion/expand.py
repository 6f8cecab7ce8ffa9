"""Layers that have no integer operator of their own, as chains of layers that do."""

import numpy as np

from claa_mcu.nn.backend import keras
from claa_mcu.nn.steps import Step
from claa_mcu.nn.tokens import GELU_SLOPE, ChannelMean, ChannelScale

layers = keras.layers


def unit_deviations(norm: Step) -> Step:
    """A layer normalization short of its gain and offset, and of the root of the number of channels.

    L2_NORMALIZATION sums the squares in 32 bits. A variance held in int8 would be too coarse for the quiet tokens.
    """
    (source,), name, shape = norm.inputs, norm.name, norm.shape
    mean = Step(ChannelMean(name=f"{name}_mean"), [source], (*shape[:-1], 1))
    centred = Step(layers.Subtract(name=f"{name}_centred"), [source, mean], shape)
    return Step(layers.UnitNormalization(name=f"{name}_unit"), [centred], shape)


def gelu_chain(gelu: Step) -> Step:
    (source,), name, shape = gelu.inputs, gelu.name, gelu.shape
    slope = ChannelScale(per_channel=False, trainable=False, name=f"{name}_steep")
    steep = Step(slope, [source], shape, [np.array([GELU_SLOPE])])
    return Step(layers.Multiply(name=name), [source, sigmoid(steep, f"{name}_sigmoid")], shape)


def sigmoid(source: Step, name: str) -> Step:
    return Step(layers.Activation("sigmoid", name=name), [source], source.shape)
