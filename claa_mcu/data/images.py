"""Image files of any size and colour mode as one uint8 array."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from claa_mcu.data.samples import Samples, in_mixed_order
from claa_mcu.data.tree import Tree
from claa_mcu.errors import ClaaError

# Height, width and channels. With no channels given, the images decide.
ImageShape = tuple[int, ...]

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Photographs are far larger than a microcontroller's input.
_LARGEST_KEPT, _PHOTOGRAPH_SIZE = 128, (64, 64)
_SURVEYED = 500
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
_Size = tuple[int, int]


def is_image(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_images(
    tree: Tree, labels: Mapping[PurePosixPath, int], class_names: tuple[str, ...], shape: ImageShape
) -> Samples:
    """The images that `labels` names, each scaled to cover `shape` and cropped about its centre."""
    paths = in_mixed_order(labels)
    pixels, _ = _decoded(tree, paths, shape, ImageOps.fit)
    return Samples(pixels, np.array([labels[path] for path in paths], np.int64), class_names)


def read_stretched(tree: Tree, paths: list[PurePosixPath], shape: ImageShape) -> tuple[NDArray[np.uint8], list[_Size]]:
    """The whole of each image, and the width and height that it had."""
    return _decoded(tree, paths, shape, Image.Image.resize)


def _decoded(
    tree: Tree, paths: list[PurePosixPath], shape: ImageShape, fit: Callable[[Image.Image, _Size], Image.Image]
) -> tuple[NDArray[np.uint8], list[_Size]]:
    height, width, channels = shape if len(shape) == 3 else _completed(shape, tree, paths[:_SURVEYED])
    if channels not in (1, 3):
        raise ClaaError(f"image files give 1 or 3 channels, not {channels}; put the data in an .npz")
    pixels = np.empty((len(paths), height, width, channels), np.uint8)
    sizes = []
    for index, path in enumerate(paths):
        with _opened(tree, path) as image:
            is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
            sizes.append((image.height, image.width) if is_sideways else image.size)
            image.draft(None, (2 * max(height, width),) * 2)  # decodes a large JPEG at a fraction of its size
            plain = _opaque(ImageOps.exif_transpose(image)).convert("L" if channels == 1 else "RGB")
            pixels[index] = np.asarray(fit(plain, (width, height))).reshape(height, width, channels)
    return pixels, sizes


def _completed(size: ImageShape, tree: Tree, paths: list[PurePosixPath]) -> ImageShape:
    """By default, the commonest size; and one channel only if no image has colour."""
    sizes: Counter[ImageShape] = Counter()
    channels = 1
    for path in paths:
        with _opened(tree, path) as image:
            sizes[image.height, image.width] += 1
            channels = channels if Image.getmodebase(image.mode) == "L" else 3
    commonest = sizes.most_common(1)[0][0]
    return (*(size or (commonest if max(commonest) <= _LARGEST_KEPT else _PHOTOGRAPH_SIZE)), channels)


@contextmanager
def _opened(tree: Tree, path: PurePosixPath) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(tree[path]()), formats=_FORMATS) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ClaaError(f"{path} is not a readable image; remove or replace it") from error


def _opaque(image: Image.Image) -> Image.Image:
    """8 bits a channel, with transparent parts on white."""
    if image.mode.startswith("I"):
        return Image.fromarray(np.clip(np.asarray(image) >> 8, 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
