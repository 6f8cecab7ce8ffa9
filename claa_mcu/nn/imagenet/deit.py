"""DeiT-Tiny, and the encoder with a class token that T2T-ViT shares with it."""

from collections.abc import Callable
from functools import partial

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import serializable
from claa_mcu.nn.shuffle import Variant, plug_in, stream_width
from claa_mcu.nn.tokens import PositionEmbedding, TokenNorm
from claa_mcu.nn.transformer import as_row, encoder_block, multi_head

layers = keras.layers
IMAGE_SHAPE, CLASSES = (224, 224, 3), 1000


@serializable
class ClassToken(keras.layers.Layer):
    def build(self, input_shape: tf.TensorShape) -> None:
        self.token = self.add_weight("token", input_shape[-1:], initializer="random_normal")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.zeros_like(tokens[:, :, :1]) + self.token, tokens], axis=2)


def deit_tiny(variant: Variant = "plain", classes: int = CLASSES) -> keras.Model:
    image = keras.Input(IMAGE_SHAPE)
    patches = layers.Conv2D(stream_width(192, variant), 16, 16, name="patches")(image)
    block = partial(encoder_block, attention=multi_head(3), mlp_ratio=4)
    return keras.Model(image, classify_by_token(as_row(patches, "patch_row"), block, 12, variant, classes))


def classify_by_token(
    tokens: tf.Tensor, block: Callable[..., tf.Tensor], blocks: int, variant: Variant, classes: int
) -> tf.Tensor:
    stream = PositionEmbedding(name="positions")(ClassToken(name="class_token")(tokens))
    for number in range(1, blocks + 1):
        stream = plug_in(stream, f"block{number}", block, variant)
    first = layers.Cropping2D(((0, 0), (0, tokens.shape[2])), name="first")(stream)
    return layers.Dense(classes, name="classifier")(layers.Flatten()(TokenNorm(name="norm")(first)))
