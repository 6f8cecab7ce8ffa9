"""The layers of a transformer that Keras lacks in a form that int8 operators can follow.

Tokens are an image of one row, (batch, 1, tokens, channels), so a 1x1 convolution is their linear layer.
"""

from typing import Any

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import fused, serializable

GELU_SLOPE = 1.702
_EPSILON = 1e-6


@fused
def _normalised(tokens: tf.Tensor, gain: tf.Tensor, offset: tf.Tensor) -> tf.Tensor:
    centred = tf.cast(tokens, tf.float32)
    centred -= tf.reduce_mean(centred, -1, keepdims=True)
    unit = centred * tf.math.rsqrt(tf.reduce_mean(centred * centred, -1, keepdims=True) + _EPSILON)
    return tf.cast(unit, tokens.dtype) * gain + offset


@fused
def _quick_gelu(values: tf.Tensor) -> tf.Tensor:
    return values * tf.sigmoid(GELU_SLOPE * values)


@serializable
class TokenNorm(keras.layers.Layer):
    """Layer normalization over the channels."""

    def build(self, input_shape: tf.TensorShape) -> None:
        self.gain = self.add_weight("gain", input_shape[-1:], initializer="ones")
        self.offset = self.add_weight("offset", input_shape[-1:], initializer="zeros")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return _normalised(tokens, tf.identity(self.gain), tf.identity(self.offset))


@serializable
class QuickGelu(keras.layers.Layer):
    """`x * sigmoid(1.702 x)`. TFLite Micro has no GELU."""

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return _quick_gelu(values)


@serializable
class Channels(keras.layers.Layer):
    """`count` channels from `start`."""

    def __init__(self, start: int, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start, self.count = start, count

    def call(self, values: tf.Tensor) -> tf.Tensor:
        # A slice's gradient is many times slower than a split's.
        return tf.split(values, [self.start, self.count, values.shape[-1] - self.start - self.count], -1)[1]


@serializable
class ChannelMean(keras.layers.Layer):
    def call(self, values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(values, -1, keepdims=True)


@serializable
class ChannelScale(keras.layers.Layer):
    """Multiplies by a learnt factor for each channel, or by one for all."""

    def __init__(self, per_channel: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_channel = per_channel

    def build(self, input_shape: tf.TensorShape) -> None:
        self.factors = self.add_weight("factors", input_shape[-1:] if self.per_channel else (1,), initializer="ones")

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return values * self.factors


@serializable
class PositionEmbedding(keras.layers.Layer):
    """Adds a learnt vector to each token."""

    def build(self, input_shape: tf.TensorShape) -> None:
        self.vectors = self.add_weight("vectors", input_shape[1:], initializer="random_normal")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return tokens + self.vectors


@serializable
class MatMul(keras.layers.Layer):
    """The products of two stacks of matrices, either of which may be transposed first."""

    def __init__(self, transpose_a: bool = False, transpose_b: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.transpose_a, self.transpose_b = transpose_a, transpose_b

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        return tf.matmul(*inputs, transpose_a=self.transpose_a, transpose_b=self.transpose_b)


@serializable
class ScaledSoftmax(keras.layers.Layer):
    """`softmax(beta * x)`. The integer operator takes beta at no cost."""

    def __init__(self, beta: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta = beta

    def call(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.beta * scores)


@serializable
class Requantize(keras.layers.Layer):
    """Changes nothing in float. In int8 its output may have another scale than its input."""

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return tf.identity(values)
