"""The channel shuffle module: a stream of twice a block's width, of which each block works on one half."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.tokens import Channels, ChannelScale, Requantize
from claa_mcu.nn.transformer import Part, classify_mean, embed, encoder_block, multi_head, soft_split, unchanged

layers = keras.layers
# The paper's ablation: no module, the shuffle alone, and the shuffle with its learnt re-scaling.
Variant = Literal["plain", "shuffled", "rescaled"]
_WIDTH, _BLOCKS, _HEADS, _MLP_RATIO, _GRID = 64, 4, 2, 2, 8


def stream_width(width: int, variant: Variant) -> int:
    return width if variant == "plain" else 2 * width


def plug_in(stream: tf.Tensor, name: str, block: Callable[..., tf.Tensor], variant: Variant = "rescaled") -> tf.Tensor:
    """Run `block(tokens, name, residual=...)` on the attended group, then interleave it with the idle group."""
    if variant == "plain":
        return block(stream, name)
    attended, idle = _groups(stream, name)
    attended = block(attended, name, residual=_rescale if variant == "rescaled" else unchanged)
    # A concatenation has one scale. Without this, the idle group would tie every block to the same one.
    idle = Requantize(name=f"{name}_idle_rescaled")(idle)
    joined = layers.Concatenate(name=f"{name}_groups")([attended, idle])
    grouped = layers.Reshape((-1, 2, attended.shape[-1]), name=f"{name}_grouped")(joined)
    paired = layers.Permute((1, 3, 2), name=f"{name}_paired")(grouped)
    return layers.Reshape(stream.shape[1:], name=f"{name}_shuffled")(paired)


def downsample_groups(stream: tf.Tensor, name: str, downsample: Part, variant: Variant = "rescaled") -> tf.Tensor:
    """In a hierarchical network each group has a downsampling of its own, at half the cost of one for both."""
    if variant == "plain":
        return downsample(stream, name)
    halves = [downsample(group, f"{name}_{number}") for number, group in enumerate(_groups(stream, name))]
    return layers.Concatenate(name=name)(halves)


def shuffle_vit(image_shape: tuple[int, ...], classes: int, variant: Variant = "rescaled") -> keras.Model:
    """A vision transformer of microcontroller size, from raw pixels (0 to 255) to class logits."""
    pixels = keras.Input(image_shape)
    patches = soft_split(layers.Rescaling(1 / 255, name="scale")(pixels), _WIDTH, _GRID)
    stream = embed(patches, stream_width(_WIDTH, variant))
    block = partial(encoder_block, attention=multi_head(_HEADS), mlp_ratio=_MLP_RATIO)
    for number in range(1, _BLOCKS + 1):
        stream = plug_in(stream, f"block{number}", block, variant)
    return keras.Model(pixels, classify_mean(stream, classes))


def _groups(stream: tf.Tensor, name: str) -> tuple[tf.Tensor, tf.Tensor]:
    half = stream.shape[-1] // 2
    return Channels(0, half, name=f"{name}_active")(stream), Channels(half, half, name=f"{name}_idle")(stream)


def _rescale(tokens: tf.Tensor, name: str) -> tf.Tensor:
    return ChannelScale(name=name)(tokens)
