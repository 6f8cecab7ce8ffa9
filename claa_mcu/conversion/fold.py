"""Reduce a trained network to layers that are one integer operator each, without changing what it computes."""

import numpy as np

from claa_mcu.conversion.expand import gelu_chain, sigmoid, unit_deviations
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array
from claa_mcu.nn import choices, tokens
from claa_mcu.nn.backend import keras
from claa_mcu.nn.curves import Curve
from claa_mcu.nn.layers import Controller, Gate
from claa_mcu.nn.ssd import DefaultBoxes
from claa_mcu.nn.steps import Step, consumers, in_order

layers = keras.layers
WEIGHTED = (layers.Conv2D, layers.DepthwiseConv2D, layers.Dense)
# These only move or select values, so their output has their input's quantization.
SCALE_KEEPING = (
    layers.AveragePooling2D,
    layers.Concatenate,
    layers.Flatten,
    layers.MaxPooling2D,
    layers.Permute,
    layers.Reshape,
    layers.ZeroPadding2D,
    tokens.Channels,
)
_AFFINE = (layers.BatchNormalization, layers.Normalization, layers.Rescaling)
_DROPOUT = (layers.Dropout, layers.SpatialDropout2D)
_NORMS = (layers.LayerNormalization, tokens.TokenNorm)
_OTHERS = (
    layers.Activation,
    layers.Add,
    layers.GlobalAveragePooling2D,
    layers.InputLayer,
    layers.Multiply,
    layers.ReLU,
)
_OURS = (
    *(Controller, Gate, DefaultBoxes, *Curve.__subclasses__()),
    *(choices.Choose, choices.HeadGate, choices.KeepPatches, choices.MeanVote, choices.Router, choices.Undecided),
    *(tokens.ChannelScale, tokens.MatMul, tokens.PositionEmbedding, tokens.QuickGelu, tokens.Requantize),
    tokens.ScaledSoftmax,
)
_SUPPORTED = {*WEIGHTED, *SCALE_KEEPING, *_AFFINE, *_DROPOUT, *_NORMS, *_OTHERS, *_OURS}
_CEILINGS = {"relu": None, "relu6": 6.0}


def without_softmax(output: Step) -> Step:
    """The step that gives the logits. The `.tflite` file gets a softmax whatever the network ended in."""
    if output.is_a(layers.Softmax):
        return output.inputs[0]
    if _activation(output) in ("softmax", "sigmoid"):
        output.reconfigure(activation="linear")
    return output


def fold(logits: Step) -> Step:
    """A new network with normalisation folded into the weights, and each ReLU a step that its input can absorb."""
    steps = in_order(logits)
    problems = [f"{step.name} ({problem})" for step in steps if (problem := _problem(step))]
    if problems:
        raise ClaaError(
            f"these layers cannot be trained for int8: {', '.join(problems)}; replace them with the layers in "
            "docs/training.md, or quantize the network without gates by `claa-mcu convert`"
        )
    readers = consumers(steps)
    folded: dict[Step, Step] = {}
    shared: set[Step] = set()
    for step in steps:
        copy = Step(step.layer, [folded[source] for source in step.inputs], step.shape, list(step.weights))
        folded[step] = _folded(copy, alone=not shared.intersection(copy.inputs))
        if len(readers[step]) > 1:
            shared.add(folded[step])
    _fold_forward(in_order(folded[logits]))
    return folded[logits]


def _activation(step: Step) -> str:
    return step.layer.activation.__name__ if step.is_a(layers.Activation, *WEIGHTED) else "linear"


def _problem(step: Step) -> str | None:
    layer = step.layer
    if type(layer) not in _SUPPORTED:
        return type(layer).__name__
    if _activation(step) not in ("linear", "sigmoid", *_CEILINGS):
        return f"{_activation(step)} activation"
    if step.is_a(layers.ReLU) and (
        layer.negative_slope or layer.threshold or layer.max_value not in _CEILINGS.values()
    ):
        return "neither ReLU nor ReLU6"
    if step.is_a(layers.Add, layers.Multiply) and len(step.inputs) != 2:
        return "more than two inputs"
    if step.is_a(choices.KeepPatches, choices.Undecided) and step.inputs[0].shape[1] > choices.MOST_TOKENS:
        return f"more than {choices.MOST_TOKENS} tokens"
    with_axis = (layers.BatchNormalization, layers.Concatenate, layers.LayerNormalization, layers.Normalization)
    axes = np.ravel(layer.axis if step.is_a(*with_axis) else -1)
    if axes.tolist() not in ([-1], [len(step.shape)]) or getattr(layer, "data_format", None) == "channels_first":
        return "channels are not the last axis"
    return None if len(step.shape) in (1, 3) else "neither an image nor a vector"


def _folded(step: Step, alone: bool) -> Step:
    """What replaces a step. `alone` says that nothing else reads its input, which may therefore change."""
    activation = _activation(step)
    if step.is_a(*WEIGHTED):
        bias = step.weights[1] if step.layer.use_bias else np.zeros(step.shape[-1], np.float32)
        step.reconfigure(activation="linear", use_bias=True, trainable=True)
        step.weights = [step.weights[0], bias]
        return _activated(step, activation, f"{step.name}_relu", alone=True)
    if step.is_a(layers.Activation):
        return _activated(step.inputs[0], activation, step.name, alone)
    if step.is_a(layers.ReLU):
        return _activated(step.inputs[0], "relu" if step.layer.max_value is None else "relu6", step.name, alone)
    if step.is_a(*_AFFINE):
        source = step.inputs[0]
        return _rescaled(source if alone and source.is_a(*WEIGHTED) else _identity(source, step.name), *_affine(step))
    if step.is_a(*_NORMS):
        return _rescaled(_identity(unit_deviations(step), step.name), *_affine(step))
    if step.is_a(tokens.QuickGelu):
        return gelu_chain(step)
    if step.is_a(Controller, choices.Router):
        weights = Controller.affine(step.weights) if step.is_a(Controller) else step.weights
        return Step(layers.Dense(1, "sigmoid", name=step.name), step.inputs, step.shape, weights)
    return step.inputs[0] if step.is_a(*_DROPOUT) else step


def _activated(source: Step, activation: str, name: str, alone: bool) -> Step:
    if activation == "linear":
        return source
    if activation == "sigmoid":
        return sigmoid(source, name)
    if not (alone and source.is_a(layers.Add, *WEIGHTED)):
        source = _identity(source, f"{name}_input")
    return Step(layers.ReLU(_CEILINGS[activation], name=name), [source], source.shape)


def _identity(source: Step, name: str) -> Step:
    """A frozen layer that changes nothing, to carry what has no neighbour to fold into."""
    channels = source.shape[-1]
    if len(source.shape) == 1:
        layer, kernel = layers.Dense(channels, name=name, trainable=False), np.eye(channels)
    else:
        layer, kernel = layers.DepthwiseConv2D(1, name=name, trainable=False), np.ones((1, 1, channels, 1))
    return Step(layer, [source], source.shape, [kernel, np.zeros(channels)])


def _affine(step: Step) -> tuple[Array, Array]:
    """The gain and offset of each channel."""
    layer, ones = step.layer, np.ones(step.shape[-1])
    if step.is_a(layers.Rescaling):
        return ones * layer.scale, ones * layer.offset
    if step.is_a(layers.Normalization):
        mean, variance = (np.ravel(each) for each in (layer.mean, layer.variance))
        deviation = ones * np.maximum(np.sqrt(variance), keras.backend.epsilon())
        return (deviation, ones * mean) if layer.invert else (1 / deviation, -mean / deviation)
    if step.is_a(*_NORMS):
        scaled, shifted = getattr(layer, "scale", True), getattr(layer, "center", True)
        return np.sqrt(ones.size) * (step.weights[0] if scaled else ones), step.weights[-1] if shifted else 0 * ones
    *learnt, mean, variance = step.weights
    gain = (learnt[0] if layer.scale else ones) / np.sqrt(variance + layer.epsilon)
    return gain, (learnt[-1] if layer.center else 0) - gain * mean


def _rescaled(step: Step, gain: Array, offset: Array) -> Step:
    kernel, bias = step.weights
    step.weights = [(kernel.reshape(-1, gain.size) * gain).reshape(kernel.shape), bias * gain + offset]
    return step


def _fold_forward(steps: list[Step]) -> None:
    """Move a gain into the convolution after it. An offset would change the padding, but a token's layers have none."""
    readers = consumers(steps)
    for step in steps:
        if step.is_a(layers.Dense) or (step.is_a(layers.Conv2D) and step.layer.groups == 1):
            scaling, (kernel, bias) = step.inputs[0], step.weights
            if scaling.is_a(layers.DepthwiseConv2D) and not scaling.layer.trainable:
                gain, offset = (each.reshape(-1, 1) for each in scaling.weights)
                is_token_norm = (
                    scaling.inputs[0].is_a(layers.UnitNormalization) and kernel.size == gain.size * bias.size
                )
                # A gated block must read its own trunk.
                is_trunk = any(reader.is_a(layers.Add) for reader in readers[scaling])
                if not is_trunk and (is_token_norm or (step.is_a(layers.Conv2D) and not offset.any())):
                    shift = (kernel * offset).reshape(-1, bias.size).sum(axis=0)
                    step.inputs, step.weights = scaling.inputs, [kernel * gain, bias + shift]
