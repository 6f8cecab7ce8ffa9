"""Swin-ExtraTiny: Swin-Tiny with 48 channels in its first stage."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import serializable
from claa_mcu.nn.imagenet.deit import CLASSES, IMAGE_SHAPE
from claa_mcu.nn.shuffle import Variant, downsample_groups, plug_in, stream_width
from claa_mcu.nn.tokens import TokenNorm
from claa_mcu.nn.transformer import attend, classify_mean, encoder_block, linear

layers = keras.layers
_WINDOW, _HEADS = 7, (3, 6, 12, 24)
_MASKED = -1e4


@serializable
class Roll(keras.layers.Layer):
    def __init__(self, shift: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shift = shift

    def call(self, image: tf.Tensor) -> tf.Tensor:
        return tf.roll(image, (self.shift, self.shift), (1, 2))


@serializable
class WindowBias(keras.layers.Layer):
    """Adds a learnt score for each relative position, and keeps apart the tokens that a roll brought together."""

    def __init__(self, heads: int, side: int, shift: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.side, self.shift = heads, side, shift

    def build(self, input_shape: tf.TensorShape) -> None:
        self.table = self.add_weight("table", (self.heads, (2 * _WINDOW - 1) ** 2), initializer="zeros")

    def call(self, scores: tf.Tensor) -> tf.Tensor:
        rows, columns = (np.subtract.outer(each, each) + _WINDOW - 1 for each in np.divmod(range(_WINDOW**2), _WINDOW))
        relative = tf.gather(self.table, rows * (2 * _WINDOW - 1) + columns, axis=1)
        wrapped = (np.arange(self.side) >= self.side - self.shift).reshape(-1, _WINDOW)
        zones = (2 * wrapped[:, None, :, None] + wrapped[None, :, None, :]).reshape(-1, _WINDOW**2)
        mask = _MASKED * (zones[:, :, None] != zones[:, None, :])
        return scores + tf.reshape(relative[:, tf.newaxis] + mask, scores.shape[1:])


def swin_extra_tiny(
    variant: Variant = "plain", classes: int = CLASSES, depths: Sequence[int] | None = None
) -> keras.Model:
    """The paper gives its shuffled network one block fewer. We take it from the third stage."""
    depths = depths or (2, 2, 6 if variant == "plain" else 5, 2)
    image = keras.Input(IMAGE_SHAPE)
    stream = TokenNorm(name="patch_norm")(layers.Conv2D(stream_width(48, variant), 4, 4, name="patches")(image))
    for stage, (depth, heads) in enumerate(zip(depths, _HEADS, strict=True), start=1):
        if stage > 1:
            stream = downsample_groups(stream, f"merge{stage}", _merge_patches, variant)
        for number in range(depth):
            shift = _WINDOW // 2 if number % 2 and stream.shape[1] > _WINDOW else 0
            block = partial(encoder_block, attention=partial(window_attention, heads=heads, shift=shift), mlp_ratio=4)
            stream = plug_in(stream, f"block{stage}_{number + 1}", block, variant)
    return keras.Model(image, classify_mean(stream, classes))


def window_attention(image: tf.Tensor, name: str, heads: int, shift: int) -> tf.Tensor:
    side, width = image.shape[2:]
    windows = layers.Reshape((-1, _WINDOW**2, width))(_tiled(Roll(-shift)(image), _WINDOW))
    bias = WindowBias(heads, side, shift, name=f"{name}_bias")
    mixed = attend(windows, heads, width, name, adjust=lambda scores, _: bias(scores))
    tiles = layers.Reshape((side // _WINDOW, side // _WINDOW, _WINDOW, -1))(mixed)
    return Roll(shift)(layers.Reshape(image.shape[1:])(layers.Permute((1, 3, 2, 4))(tiles)))


def _merge_patches(image: tf.Tensor, name: str) -> tf.Tensor:
    return linear(TokenNorm(name=f"{name}_norm")(_tiled(image, 2)), 2 * image.shape[-1], name, bias=False)


def _tiled(image: tf.Tensor, size: int) -> tf.Tensor:
    """Each square of `size` as one pixel."""
    count = image.shape[1] // size
    return layers.Reshape((count, count, -1))(
        layers.Permute((1, 3, 2, 4))(layers.Reshape((count, size, count, -1))(image))
    )
