"""Images in one folder for each class, with or without `train` and `test` folders above them."""

from pathlib import PurePosixPath

from claa_mcu.data.images import ImageShape, is_image, read_images
from claa_mcu.data.samples import Samples, Split
from claa_mcu.data.tree import Tree
from claa_mcu.errors import ClaaError

_SPLIT_FOLDERS = {"train": ("train", "training"), "test": ("test", "testing", "val", "valid", "validation")}


def read(tree: Tree, split: Split | None, shape: ImageShape) -> Samples | None:
    """A `split` of None asks for the images of a set that has no split folders."""
    images = _below_shared_folders([path for path in tree if is_image(path) and len(path.parts) > 1])
    if not images:
        raise ClaaError("it holds no known data set and no class folders; give it one folder of images for each class")
    tops = {parts[0].lower() for parts in images.values()}
    has_splits = not tops.isdisjoint(_SPLIT_FOLDERS["train"])
    if has_splits == (split is None):
        return None
    classes = _classes_by_split(images) if has_splits else {split: _classes(images, None)}
    if not classes[split]:
        return None
    names = sorted({name for found in classes.values() for name in found.values()})
    numbers = {name: number for number, name in enumerate(names)}
    return read_images(tree, {path: numbers[name] for path, name in classes[split].items()}, tuple(names), shape)


def _below_shared_folders(paths: list[PurePosixPath]) -> dict[PurePosixPath, tuple[str, ...]]:
    """Archives often wrap everything in one more folder."""
    depth = 0
    while len({path.parts[depth] for path in paths}) == 1 and all(len(path.parts) > depth + 2 for path in paths):
        depth += 1
    return {path: path.parts[depth:] for path in paths}


def _classes_by_split(images: dict[PurePosixPath, tuple[str, ...]]) -> dict[Split | None, dict[PurePosixPath, str]]:
    return {
        split: next(filter(None, (_classes(images, folder) for folder in _SPLIT_FOLDERS[split])), {})
        for split in ("train", "test")
    }


def _classes(images: dict[PurePosixPath, tuple[str, ...]], folder: str | None) -> dict[PurePosixPath, str]:
    """The class of each image under `folder`. An image that lies outside every class folder has none."""
    if folder is None:
        return {path: parts[0] for path, parts in images.items()}
    return {path: parts[1] for path, parts in images.items() if len(parts) > 2 and parts[0].lower() == folder}
