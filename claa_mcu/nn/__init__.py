"""Keras layers and networks for Cross-Layer Attention Adaptation. Needs the `train` extra."""

from claa_mcu.nn.gating import add_gates
from claa_mcu.nn.layers import Controller, Gate
from claa_mcu.nn.resnet import ResNetShape, Stage, resnet

__all__ = ["Controller", "Gate", "ResNetShape", "Stage", "add_gates", "resnet"]
