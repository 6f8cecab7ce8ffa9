"""Residual networks shaped for a Cortex-M: 3x3 convolutions, and no work on the trunk but one addition a block."""

from dataclasses import dataclass

from claa_mcu.nn.backend import keras, tf

_BRANCH_GAIN = 0.4


@dataclass(frozen=True)
class Stage:
    """A convolution of stride 2 to `width` channels, then `blocks` residual blocks of `inner` channels inside."""

    width: int
    blocks: int
    inner: int


@dataclass(frozen=True)
class ResNetShape:
    """The channels of the first convolution, the stages, and the channels of a last convolution of stride 2."""

    stem: int
    stages: tuple[Stage, ...]
    head: int
    stem_stride: int = 1


def resnet(shape: ResNetShape, image_shape: tuple[int, ...], classes: int) -> keras.Model:
    """An ungated network from raw pixels (0 to 255) to class logits."""
    pixels = keras.Input(image_shape)
    # With no offset this folds into the first convolution, whose batch normalisation removes the mean.
    trunk = keras.layers.Rescaling(1 / 255, name="scale")(pixels)
    trunk = convolution(trunk, shape.stem, "stem", shape.stem_stride)
    for number, stage in enumerate(shape.stages, start=1):
        trunk = convolution(trunk, stage.width, f"down{number}", stride=2)
        for block in range(1, stage.blocks + 1):
            trunk = residual_block(trunk, stage.inner, f"block{number}_{block}")
    features = keras.layers.GlobalAveragePooling2D(name="head_mean")(convolution(trunk, shape.head, "head", stride=2))
    return keras.Model(pixels, keras.layers.Dense(classes, name="classifier")(features))


def residual_block(trunk: tf.Tensor, inner: int, name: str, size: int = 3) -> tf.Tensor:
    branch = convolution(trunk, inner, f"{name}a", size=size)
    branch = _normalised_convolution(branch, trunk.shape[-1], f"{name}b", 1, size, _BRANCH_GAIN)
    return keras.layers.Add(name=name)([trunk, branch])


def convolution(source: tf.Tensor, channels: int, name: str, stride: int = 1, size: int = 3) -> tf.Tensor:
    """With batch normalization and a ReLU."""
    return keras.layers.ReLU(name=f"{name}_relu")(_normalised_convolution(source, channels, name, stride, size, 1.0))


def _normalised_convolution(
    source: tf.Tensor, channels: int, name: str, stride: int, size: int, gain: float
) -> tf.Tensor:
    result = keras.layers.Conv2D(channels, size, stride, "same", use_bias=False, name=name)(source)
    start = keras.initializers.Constant(gain)
    return keras.layers.BatchNormalization(momentum=0.9, gamma_initializer=start, name=f"{name}_norm")(result)
