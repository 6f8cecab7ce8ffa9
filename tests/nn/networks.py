"""Small networks and images that the training tests share."""

import numpy as np

from claa_mcu.data import Samples
from claa_mcu.nn import ResNetShape, Stage, resnet
from claa_mcu.nn.backend import keras

layers = keras.layers


def tiny_resnet(blocks=2, classes=3):
    keras.utils.set_random_seed(0)
    return resnet(ResNetShape(8, (Stage(8, blocks, 4),), 8), (8, 8, 3), classes)


def colour_images(count=192, size=8):
    """Noise in which the channel of each image's class is brighter."""
    random = np.random.default_rng(0)
    labels = np.arange(count) % 3
    pixels = random.integers(0, 160, (count, size, size, 3)) + 90 * np.eye(3, dtype=int)[labels, None, None]
    return Samples(pixels.astype(np.uint8), labels, ("red", "green", "blue"))


def resnet18(width=8):
    """ResNet-18's layers at an eighth of its width."""
    pixels = keras.Input((32, 32, 3))
    x = layers.Normalization(mean=[125, 123, 114], variance=[3969, 3856, 4449])(pixels)
    x = layers.Conv2D(width, 7, 2)(layers.ZeroPadding2D(3)(x))
    x = layers.MaxPooling2D(3, 2, "same")(layers.Activation("relu")(layers.BatchNormalization()(x)))
    for block, channels in enumerate(np.repeat([width, 2 * width, 4 * width, 8 * width], 2).tolist()):
        stride = 2 if block in (2, 4, 6) else 1
        y = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(channels, 3, stride, "same", use_bias=False)(x)))
        y = layers.BatchNormalization()(layers.Conv2D(channels, 3, 1, "same", use_bias=False)(y))
        if stride == 2:
            x = layers.BatchNormalization()(layers.Conv2D(channels, 1, 2)(x))
        x = layers.ReLU()(y + x)
    x = layers.Dropout(0.2)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(pixels, layers.Dense(3, "softmax")(x))


def mobilenet_v2():
    """Nested, as people use keras.applications."""
    base = keras.applications.MobileNetV2((32, 32, 3), alpha=0.35, include_top=False, weights=None, pooling="avg")
    return keras.Sequential([keras.Input((32, 32, 3)), layers.Rescaling(1 / 127.5, -1), base, layers.Dense(3)])


def as_if_trained(model, images):
    """Give every weight that starts as a constant some other value, and the normalisations their true statistics."""
    random = np.random.default_rng(1)
    for weight in model.trainable_weights:
        if not np.ptp(weight):
            weight.assign_add(random.normal(0, 0.2, weight.shape))
    for layer in model.submodules:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(images.astype(np.float32), training=True)
    return model
