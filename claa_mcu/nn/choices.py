"""UWYN's decisions. Keras computes both sides of each; in the `.tflite` file, only the chosen side runs."""

from typing import Any

import numpy as np

from claa_mcu.graph.ir import Array
from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import Float32Layer, serializable
from claa_mcu.nn.layers import TRAINING_THRESHOLD, Gate

# Votes and ranks are counted in int8.
MOST_TOKENS = 127
# Steps of the Q7.8 logit in one deviation of a router's measure are 256 times this.
_ROUTER_GAIN = 4.0


@serializable
class Choose(Float32Layer):
    """Takes `[decision, first, second]`; gives the vector `first` where a `Router` or `Undecided` says yes."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        decision, first, second = (tf.cast(each, tf.float32) for each in inputs)
        return tf.where(decision >= TRAINING_THRESHOLD, first, second)


@serializable
class Router(Float32Layer):
    """Says no to the `share` of the training samples whose features have the least sum, or else the greatest."""

    def __init__(self, share: float, least: bool = True, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "trainable": False})
        self.share, self.least = share, least

    def build(self, input_shape: tf.TensorShape) -> None:
        self.kernel = self.add_weight("kernel", (input_shape[-1], 1), initializer="zeros")
        self.bias = self.add_weight("bias", (1,), initializer="zeros")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(tf.cast(features, tf.float32) @ self.kernel + self.bias)

    def weights_for(self, features: Array) -> list[Array]:
        """The weights that split samples with these features."""
        measure = features.sum(axis=1)
        gain = (1 if self.least else -1) * _ROUTER_GAIN / (measure.std() or 1)
        return [np.full((features.shape[1], 1), gain), -np.quantile(gain * measure, [self.share])]


@serializable
class Undecided(Float32Layer):
    """Takes each token's logits. Says yes unless more than the threshold's share of the tokens vote for one class."""

    def call(self, logits: tf.Tensor) -> tf.Tensor:
        shares = tf.reduce_mean(tf.one_hot(tf.argmax(logits, -1), logits.shape[-1]), (1, 2))
        return tf.cast(tf.reduce_max(shares, -1, keepdims=True) <= TRAINING_THRESHOLD, tf.float32)


@serializable
class MeanVote(keras.layers.GlobalAveragePooling2D):
    """The mean of the tokens' logits. Training holds each token to the label too, so that its vote means something."""


@serializable
class HeadGate(Gate):
    """A gate on one attention head. Its threshold is fixed."""


@serializable
class KeepPatches(keras.layers.Layer):
    """Takes `[tokens, scores]`; gives the `count` tokens of the highest score. Of equals, the earlier wins."""

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = count

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        tokens, scores = inputs
        best = tf.math.top_k(tf.cast(scores[..., 0], tf.float32), self.count).indices
        # As a product, because the gradient of a gather is slow.
        return tf.one_hot(best, tokens.shape[2], dtype=tokens.dtype) @ tokens
