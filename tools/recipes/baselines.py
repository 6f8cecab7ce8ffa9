"""Saves an untrained network to compare with, for `claa-mcu train --no-gates --network FILE`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from claa_mcu.nn import ResNetShape, Stage, resnet
from claa_mcu.nn.backend import keras, tf

layers = keras.layers
# `medium` with the blocks that claa-cifar10 runs on average: 1.7 in the first stage and 3.0 in the second.
STATIC = ResNetShape(16, (Stage(32, 2, 32), Stage(64, 3, 48)), 112)
# For each stage: expansion, kernel size, stride, channels and blocks.
LITE0 = (
    *((1, 3, 1, 16, 1), (6, 3, 2, 24, 2), (6, 5, 2, 40, 2), (6, 3, 2, 80, 3)),
    *((6, 5, 1, 112, 3), (6, 5, 2, 192, 4), (6, 3, 1, 320, 1)),
)


def mobilenet_v2(shape: tuple[int, ...], classes: int) -> keras.Model:
    pixels = keras.Input(shape)
    network = keras.applications.MobileNetV2(shape, alpha=0.35, weights=None, classes=classes)
    return keras.Model(pixels, network(layers.Rescaling(1 / 255)(pixels)))


def efficientnet_lite0(shape: tuple[int, ...], classes: int) -> keras.Model:
    pixels = keras.Input(shape)
    trunk = _convolution(layers.Rescaling(1 / 255)(pixels), 32, 3, 2)
    for expansion, size, first_stride, channels, blocks in LITE0:
        for stride in (first_stride, *[1] * (blocks - 1)):
            branch = _convolution(trunk, expansion * trunk.shape[-1]) if expansion > 1 else trunk
            branch = _activated(layers.DepthwiseConv2D(size, stride, "same", use_bias=False)(branch))
            branch = layers.BatchNormalization()(layers.Conv2D(channels, 1, use_bias=False)(branch))
            trunk = layers.Add()([trunk, branch]) if stride == 1 and trunk.shape[-1] == channels else branch
    return keras.Model(pixels, layers.Dense(classes)(layers.GlobalAveragePooling2D()(_convolution(trunk, 1280))))


def _convolution(source: tf.Tensor, channels: int, size: int = 1, stride: int = 1) -> tf.Tensor:
    return _activated(layers.Conv2D(channels, size, stride, "same", use_bias=False)(source))


def _activated(source: tf.Tensor) -> tf.Tensor:
    return layers.ReLU(6)(layers.BatchNormalization()(source))


BASELINES: dict[str, Callable[[tuple[int, ...], int], keras.Model]] = {
    "static": partial(resnet, STATIC),
    "mobilenet-v2-0.35": mobilenet_v2,
    "efficientnet-lite0": efficientnet_lite0,
}


@click.command(help=__doc__)
@click.argument("network", type=click.Choice(list(BASELINES)))
@click.argument("side", type=int)
@click.argument("classes", type=int)
@click.argument("output", type=Path)
def main(network: str, side: int, classes: int, output: Path) -> None:
    keras.utils.set_random_seed(0)
    BASELINES[network]((side, side, 3), classes).save(output)


if __name__ == "__main__":
    main()
