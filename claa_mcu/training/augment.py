"""Random changes to training samples."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from claa_mcu.data import Samples
from claa_mcu.data.clouds import normalised
from claa_mcu.graph.ir import Array
from claa_mcu.training.settings import Settings

_STRETCH = 0.15


def augment(batch: Samples, settings: Settings, random: np.random.Generator) -> Samples:
    return _clouds(batch, settings, random) if batch.holds_clouds else _images(batch, settings, random)


def _images(batch: Samples, settings: Settings, random: np.random.Generator) -> Samples:
    """Pad with zeros and crop back, mirror half of the images, and grey out one square of each. Boxes move along."""
    count, height, width, _ = batch.inputs.shape
    margin = (settings.shift, settings.shift)
    padded = np.pad(batch.inputs, ((0, 0), margin, margin, (0, 0)))
    crops = sliding_window_view(padded, batch.inputs.shape[1:], axis=(1, 2, 3))
    top, left = random.integers(2 * settings.shift + 1, size=(2, count))
    images = crops[np.arange(count), top, left, 0]
    mirrored = _mirrored(count, settings, random)
    images[mirrored] = images[mirrored, :, ::-1]
    if settings.cutout:
        corners = random.integers((height, width), size=(count, 2)) - settings.cutout // 2
        for image, (row, column) in zip(images, corners, strict=True):
            image[max(row, 0) : row + settings.cutout, max(column, 0) : column + settings.cutout] = 128
    moves = (settings.shift - np.column_stack([left, top])) / (width, height)
    return replace(batch, inputs=images, objects=tuple(map(_moved, batch.objects, moves, mirrored)))


def _moved(objects: Array, move: Array, is_mirrored: bool) -> Array:
    """An object whose centre leaves the image is dropped."""
    boxes = objects[:, :4] + np.tile(move, 2)
    if is_mirrored:
        boxes[:, [0, 2]] = 1 - boxes[:, [2, 0]]
    inside = (abs(boxes[:, :2] + boxes[:, 2:] - 1) < 1).all(axis=1)
    return np.column_stack([boxes.clip(0, 1), objects[:, 4]])[inside]


def _clouds(batch: Samples, settings: Settings, random: np.random.Generator) -> Samples:
    """Stretch each axis, mirror half of the clouds in x, and move each point by up to `shift` levels."""
    stretch = random.uniform(1 - _STRETCH, 1 + _STRETCH, (len(batch), 1, 1, 3))
    stretch[_mirrored(len(batch), settings, random), ..., 0] *= -1
    jitter = random.uniform(-settings.shift, settings.shift, batch.inputs.shape)
    return replace(batch, inputs=normalised(batch.inputs * stretch + jitter))


def _mirrored(count: int, settings: Settings, random: np.random.Generator) -> Array:
    return random.random(count) < 0.5 if settings.flip else np.zeros(count, bool)
