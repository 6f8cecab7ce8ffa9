"""The transformers at the least size that has all their parts, and data that they can learn."""

import numpy as np

from claa_mcu.data import Samples
from claa_mcu.data.clouds import as_samples
from claa_mcu.nn import UwynShape

TINY = UwynShape(width=16, blocks=2, heads=2, grid=4)


def slabs(count, points=64):
    """Clouds that are thin along the axis of their class."""
    random, labels = np.random.default_rng(0), np.arange(count) % 3
    sides = random.uniform(0.6, 1, (count, 1, 3)) * np.where(np.eye(3)[labels], 0.2, 1)[:, np.newaxis]
    return Samples(as_samples(random.uniform(-1, 1, (count, points, 3)) * sides, (1, points, 3)), labels)


def squares(count):
    """A red or a green square somewhere in each image."""
    random = np.random.default_rng(0)
    images, objects = random.integers(0, 40, (count, 16, 16, 3), np.uint8), []
    for image in images:
        (left, top), label = random.integers(0, 10, 2), random.integers(2)
        image[top : top + 6, left : left + 6, label] = 255
        objects.append(np.array([[left / 16, top / 16, (left + 6) / 16, (top + 6) / 16, label]], np.float32))
    return Samples(images, class_names=("red", "green"), objects=tuple(objects))
