"""Fixed functions of one value. In int8 each is a table with a row for every level of its input."""

from typing import Any

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.base import serializable


class Curve(keras.layers.Layer):
    """Maps a last axis of one value to one or several."""


@serializable
class Perspective(Curve):
    """`d / z` for a camera at `distance` along the axis, which looks back at a projection plane through the origin."""

    def __init__(self, distance: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.distance = distance

    def call(self, coordinate: tf.Tensor) -> tf.Tensor:
        return self.distance / (self.distance - coordinate)


@serializable
class Splat(Curve):
    """Shares a coordinate from `-reach` to `reach` between the nearest two of `side` pixels."""

    def __init__(self, side: int, reach: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.side, self.reach = side, reach

    def call(self, coordinate: tf.Tensor) -> tf.Tensor:
        position = (coordinate / self.reach + 1) * (self.side - 1) / 2
        return tf.nn.relu(1 - tf.abs(position - tf.cast(tf.range(self.side), position.dtype)))


@serializable
class SquareRoot(Curve):
    def call(self, values: tf.Tensor) -> tf.Tensor:
        return tf.sqrt(tf.nn.relu(values))
