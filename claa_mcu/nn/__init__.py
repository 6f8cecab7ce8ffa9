"""Keras layers and networks for CLAA, the channel shuffle and UWYN. Needs the `train` extra."""

from claa_mcu.nn.early_exit import UwynShape, uwyn
from claa_mcu.nn.gating import add_gates
from claa_mcu.nn.layers import Controller, Gate
from claa_mcu.nn.points import uwyn_points
from claa_mcu.nn.resnet import ResNetShape, Stage, resnet
from claa_mcu.nn.shuffle import downsample_groups, plug_in, shuffle_vit
from claa_mcu.nn.ssd import uwyn_ssd
from claa_mcu.nn.transformer import encoder_block, multi_head

__all__ = [
    "Controller",
    "Gate",
    "ResNetShape",
    "Stage",
    "UwynShape",
    "add_gates",
    "downsample_groups",
    "encoder_block",
    "multi_head",
    "plug_in",
    "resnet",
    "shuffle_vit",
    "uwyn",
    "uwyn_points",
    "uwyn_ssd",
]
