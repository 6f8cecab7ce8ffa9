"""The channel-shuffle paper's three networks at ImageNet size. They are too large for a microcontroller."""

from claa_mcu.nn.imagenet.deit import deit_tiny
from claa_mcu.nn.imagenet.macs import count_macs
from claa_mcu.nn.imagenet.swin import swin_extra_tiny
from claa_mcu.nn.imagenet.t2t import t2t_vit_7

__all__ = ["count_macs", "deit_tiny", "swin_extra_tiny", "t2t_vit_7"]
