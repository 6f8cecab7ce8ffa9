"""Random changes to training images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from claa_mcu.training.settings import Settings


def augment(images: NDArray[np.uint8], settings: Settings, random: np.random.Generator) -> NDArray[np.uint8]:
    """Pad with zeros and crop back, mirror half of the images, and grey out one square of each."""
    count, height, width, _ = images.shape
    margin = (settings.shift, settings.shift)
    crops = sliding_window_view(np.pad(images, ((0, 0), margin, margin, (0, 0))), images.shape[1:], axis=(1, 2, 3))
    top, left = random.integers(2 * settings.shift + 1, size=(2, count))
    result = crops[np.arange(count), top, left, 0]
    if settings.flip:
        mirrored = random.random(count) < 0.5
        result[mirrored] = result[mirrored, :, ::-1]
    if settings.cutout:
        corners = random.integers((height, width), size=(count, 2)) - settings.cutout // 2
        for image, (row, column) in zip(result, corners, strict=True):
            image[max(row, 0) : row + settings.cutout, max(column, 0) : column + settings.cutout] = 128
    return result
