"""The two layers of CLAA. A gated block is `Add()([h, Gate()([branch(h), Controller()(context)])])`."""

import numpy as np

from claa_mcu.graph.ir import Array
from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import Float32Layer, serializable

TRAINING_THRESHOLD = 0.5
# A controller's logit keeps this deviation over a batch, so that it cannot settle on one answer for every input.
_LOGIT_DEVIATION = 2.0
# A new gate is open (alpha 0.98), so a trained network still works when gates are added to it.
_INITIAL_LOGIT = 4.0
_EPSILON = 1e-5


def runs(alpha: tf.Tensor) -> tf.Tensor:
    """1 where a block runs and 0 where it is skipped, with the gradient of `alpha` itself."""
    return alpha + tf.stop_gradient(tf.cast(alpha >= TRAINING_THRESHOLD, alpha.dtype) - alpha)


@serializable
class Controller(Float32Layer):
    """`alpha = sigmoid(W . context + b)`, of shape (batch, 1), from the pooled features of earlier layers."""

    def build(self, input_shape: tf.TensorShape) -> None:
        self.score = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", dtype="float32")
        self.spread = keras.layers.BatchNormalization(
            momentum=0.9,
            epsilon=_EPSILON,
            scale=False,
            beta_initializer=keras.initializers.Constant(_INITIAL_LOGIT / _LOGIT_DEVIATION),
            dtype="float32",
        )

    def call(self, context: tf.Tensor, training: bool = False) -> tf.Tensor:
        return tf.sigmoid(_LOGIT_DEVIATION * self.spread(self.score(context), training=training))

    @staticmethod
    def affine(weights: list[Array]) -> list[Array]:
        """W and b, as they stand outside training, of a controller with these weights."""
        kernel, shift, mean, variance = weights
        gain = 1 / np.sqrt(variance + _EPSILON)
        return [_LOGIT_DEVIATION * gain * kernel, _LOGIT_DEVIATION * (shift - gain * mean)]


@serializable
class Gate(Float32Layer):
    """Takes `[features, alpha]`; gives `alpha * features` where alpha reaches the threshold, and zeros elsewhere."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        features, alpha = inputs
        return features * tf.cast(tf.reshape(alpha * runs(alpha), (-1, 1, 1, 1)), features.dtype)
