"""T2T-ViT-7: three soft splits with a Performer between each two, then a plain encoder."""

from functools import partial
from typing import Any

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import serializable
from claa_mcu.nn.imagenet.deit import CLASSES, IMAGE_SHAPE, classify_by_token
from claa_mcu.nn.shuffle import Variant, stream_width
from claa_mcu.nn.tokens import MatMul, TokenNorm
from claa_mcu.nn.transformer import as_row, encoder_block, linear, mlp, multi_head

layers = keras.layers
_TOKEN_WIDTH, _FEATURES = 64, 32
_EPSILON = 1e-8


@serializable
class Unfold(keras.layers.Layer):
    """Each overlapping window as one token."""

    def __init__(self, size: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size, self.stride = size, stride

    def call(self, image: tf.Tensor) -> tf.Tensor:
        window, step = (1, self.size, self.size, 1), (1, self.stride, self.stride, 1)
        return tf.image.extract_patches(image, window, step, (1, 1, 1, 1), "SAME")


@serializable
class PositiveFeatures(keras.layers.Layer):
    """Takes `[x, W x]` for a random W. The products of two results approximate softmax's exponential."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        vectors, projected = inputs
        return tf.exp(projected - tf.reduce_sum(vectors * vectors, -1, keepdims=True) / 2) / _FEATURES**0.5


@serializable
class OverTotalWeight(keras.layers.Layer):
    """Takes `[mixed, queries, keys]`, and divides by softmax's denominator."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        mixed, queries, keys = inputs
        return mixed / (tf.reduce_sum(queries * tf.reduce_sum(keys, 2, keepdims=True), -1, keepdims=True) + _EPSILON)


def t2t_vit_7(variant: Variant = "plain", classes: int = CLASSES) -> keras.Model:
    image = keras.Input(IMAGE_SHAPE)
    features = _performer(Unfold(3, 2)(_performer(Unfold(7, 4)(image), "performer1")), "performer2")
    tokens = linear(as_row(Unfold(3, 2)(features), "patch_row"), stream_width(256, variant), "embedding")
    block = partial(encoder_block, attention=multi_head(4, bias=False), mlp_ratio=2)
    return keras.Model(image, classify_by_token(tokens, block, 7, variant, classes))


def _performer(windows: tf.Tensor, name: str) -> tf.Tensor:
    """Attention whose cost is linear in the number of tokens."""
    tokens = TokenNorm(name=f"{name}_norm1")(as_row(windows, f"{name}_row"))
    query, key, value = (linear(tokens, _TOKEN_WIDTH, f"{name}_{part}") for part in "qkv")
    start = keras.initializers.Orthogonal(_FEATURES**0.5)
    project = layers.Dense(_FEATURES, use_bias=False, kernel_initializer=start, trainable=False)
    query, key = (PositiveFeatures()([each, project(each)]) for each in (query, key))
    mixed = OverTotalWeight()([MatMul()([query, MatMul(transpose_a=True)([key, value])]), query, key])
    tokens = layers.Add()([value, linear(mixed, _TOKEN_WIDTH, f"{name}_out")])
    tokens = layers.Add()([tokens, mlp(tokens, 1, name)])
    return layers.Reshape((*windows.shape[1:3], _TOKEN_WIDTH))(tokens)
