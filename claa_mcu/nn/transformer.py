"""The parts that all our vision transformers are made of."""

import math
from collections.abc import Callable

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.resnet import convolution
from claa_mcu.nn.tokens import Channels, MatMul, PositionEmbedding, QuickGelu, ScaledSoftmax, TokenNorm

layers = keras.layers
# Takes a tensor, and a name to give its layers.
Part = Callable[[tf.Tensor, str], tf.Tensor]
_STEM_WIDTH, _STEM_LAYERS = 32, 3


def linear(tokens: tf.Tensor, width: int, name: str, bias: bool = True) -> tf.Tensor:
    return layers.Conv2D(width, 1, use_bias=bias, name=name)(tokens)


def soft_split(image: tf.Tensor, width: int, grid: int) -> tf.Tensor:
    """Overlapping patches: three or more convolutions, down to a map of at most `grid` a side."""
    halvings = max(1, math.ceil(math.log2(max(image.shape[1:3]) / grid)))
    *early, last = [2, *[1] * (_STEM_LAYERS - halvings), *[2] * (halvings - 1)]
    for number, stride in enumerate(early, start=1):
        image = convolution(image, _STEM_WIDTH, f"split{number}", stride)
    return convolution(image, width, "patches", last)


def as_row(patches: tf.Tensor, name: str) -> tf.Tensor:
    return layers.Reshape((1, -1, patches.shape[-1]), name=name)(patches)


def embed(patches: tf.Tensor, width: int) -> tf.Tensor:
    """A map of patches as a row of tokens that know their positions."""
    return PositionEmbedding(name="positions")(linear(as_row(patches, "patch_row"), width, "embedding"))


def unchanged(tokens: tf.Tensor, name: str) -> tf.Tensor:
    return tokens


def attend(
    tokens: tf.Tensor, heads: int, width: int, name: str, bias: bool = True, adjust: Part = unchanged
) -> tf.Tensor:
    """Self-attention within each row of tokens, of `width` channels over all heads, short of its output projection.

    `adjust` gets the scores: a matrix for each head and row.
    """
    depth = width // heads
    # One pass over the tokens gives Q and K. V stands apart, because its scale is unlike theirs.
    both = linear(tokens, 2 * width, f"{name}_qk", bias)
    query = _by_head(Channels(0, width, name=f"{name}_q")(both), heads, f"{name}_q")
    key = _by_head(Channels(width, width, name=f"{name}_k")(both), heads, f"{name}_k")
    value = _by_head(linear(tokens, width, f"{name}_v", bias), heads, f"{name}_v")
    scores = adjust(MatMul(transpose_b=True, name=f"{name}_scores")([query, key]), name)
    mixed = MatMul(name=f"{name}_mixed")([ScaledSoftmax(depth**-0.5, name=f"{name}_weights")(scores), value])
    if heads == 1:
        return mixed
    stacked = _reshaped(mixed, (heads, math.prod(tokens.shape[1:3]), depth), f"{name}_stacked")
    by_token = layers.Permute((2, 1, 3), name=f"{name}_by_token")(stacked)
    return _reshaped(by_token, (*tokens.shape[1:3], width), f"{name}_joined")


def _by_head(tokens: tf.Tensor, heads: int, name: str) -> tf.Tensor:
    if heads == 1:
        return tokens
    rows, count, width = tokens.shape[1:]
    split = _reshaped(tokens, (rows * count, heads, width // heads), f"{name}_split")
    by_head = layers.Permute((2, 1, 3), name=f"{name}_by_head")(split)
    return _reshaped(by_head, (heads * rows, count, width // heads), f"{name}_by_row")


def _reshaped(values: tf.Tensor, shape: tuple[int, ...], name: str) -> tf.Tensor:
    return values if values.shape[1:] == shape else layers.Reshape(shape, name=name)(values)


def multi_head(heads: int, bias: bool = True) -> Part:
    return lambda tokens, name: attend(tokens, heads, tokens.shape[-1], name, bias)


def mlp(tokens: tf.Tensor, ratio: int, name: str) -> tf.Tensor:
    hidden = linear(TokenNorm(name=f"{name}_norm2")(tokens), ratio * tokens.shape[-1], f"{name}_up")
    return linear(QuickGelu(name=f"{name}_gelu")(hidden), tokens.shape[-1], f"{name}_down")


def encoder_block(
    tokens: tf.Tensor, name: str, attention: Part, mlp_ratio: int, residual: Part = unchanged
) -> tf.Tensor:
    """Attention and an MLP, each after a normalization and each added to `residual` of its input."""
    branch = linear(attention(TokenNorm(name=f"{name}_norm1")(tokens), name), tokens.shape[-1], f"{name}_out")
    tokens = layers.Add(name=f"{name}_attended")([residual(tokens, f"{name}_kept1"), branch])
    return layers.Add(name=name)([residual(tokens, f"{name}_kept2"), mlp(tokens, mlp_ratio, name)])


def classify_mean(tokens: tf.Tensor, classes: int) -> tf.Tensor:
    """Logits from the mean token. Normalizing after the mean, not before it, leaves one token to normalize."""
    mean = layers.GlobalAveragePooling2D(keepdims=True, name="mean_token")(tokens)
    return layers.Flatten(name="logits")(layers.Dense(classes, name="classifier")(TokenNorm(name="norm")(mean)))
