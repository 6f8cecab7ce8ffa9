"""Residual networks shaped for a Cortex-M: 3x3 convolutions, and no work on the trunk but one addition a block."""

from dataclasses import dataclass

from claa_mcu.nn.backend import keras, tf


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


NETWORKS = {
    "small": ResNetShape(16, (Stage(16, 2, 16), Stage(32, 3, 32)), 64),
    "medium": ResNetShape(16, (Stage(32, 3, 32), Stage(64, 5, 48)), 112),
    "large": ResNetShape(32, (Stage(48, 2, 32), Stage(80, 4, 64)), 224, stem_stride=2),
}


def resnet(shape: ResNetShape, image_shape: tuple[int, ...], classes: int) -> keras.Model:
    """An ungated network from raw pixels (0 to 255) to class logits."""
    pixels = keras.Input(image_shape)
    # With no offset this folds into the first convolution, whose batch normalisation removes the mean.
    trunk = keras.layers.Rescaling(1 / 255, name="scale")(pixels)
    trunk = _convolution(trunk, shape.stem, "stem", shape.stem_stride)
    for number, stage in enumerate(shape.stages, start=1):
        trunk = _convolution(trunk, stage.width, f"down{number}", stride=2)
        for block in range(1, stage.blocks + 1):
            name = f"block{number}_{block}"
            branch = _convolution(trunk, stage.inner, f"{name}a")
            branch = _convolution(branch, stage.width, f"{name}b", ends_branch=True)
            trunk = keras.layers.Add(name=name)([trunk, branch])
    features = keras.layers.GlobalAveragePooling2D(name="head_mean")(_convolution(trunk, shape.head, "head", stride=2))
    return keras.Model(pixels, keras.layers.Dense(classes, name="classifier")(features))


def _convolution(source: tf.Tensor, channels: int, name: str, stride: int = 1, ends_branch: bool = False) -> tf.Tensor:
    result = keras.layers.Conv2D(channels, 3, stride, "same", use_bias=False, name=name)(source)
    gain = keras.initializers.Constant(0.4 if ends_branch else 1.0)
    result = keras.layers.BatchNormalization(momentum=0.9, gamma_initializer=gain, name=f"{name}_norm")(result)
    return result if ends_branch else keras.layers.ReLU(name=f"{name}_relu")(result)
