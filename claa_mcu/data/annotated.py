"""Images with boxes round their objects: which image an annotation means, and which split it is in."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np

from claa_mcu.data.annotations import Annotation, read_annotations
from claa_mcu.data.class_folders import SPLIT_NAMES
from claa_mcu.data.images import ImageShape, is_image, read_stretched
from claa_mcu.data.samples import Samples, Split, in_mixed_order
from claa_mcu.data.tree import Tree
from claa_mcu.errors import ClaaError

_DEFAULT_SIZE = (96, 96)


def read(tree: Tree, split: Split | None, shape: ImageShape) -> Samples | None:
    """A `split` of None asks for the images of a set that has no splits."""
    annotations = list(read_annotations(tree))
    names = sorted({name for annotation in annotations for name, _ in annotation.objects})
    if not names:
        raise ClaaError("it holds no annotated object; give images with Pascal VOC .xml files or a COCO .json file")
    chosen = in_mixed_order(_by_split(tree, annotations).get(split, []))
    if not chosen:
        return None
    pixels, sizes = read_stretched(tree, _images_of(chosen, tree), shape or _DEFAULT_SIZE)
    objects = []
    for annotation, size in zip(chosen, sizes, strict=True):
        boxes = (np.reshape([box for _, box in annotation.objects], (-1, 4)) / (*size, *size)).clip(0, 1)
        rows = np.column_stack([boxes, [names.index(name) for name, _ in annotation.objects]]).astype(np.float32)
        # A stray click leaves a box of no area.
        objects.append(rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)])
    return Samples(pixels, class_names=tuple(names), objects=tuple(objects))


def _by_split(tree: Tree, annotations: list[Annotation]) -> dict[Split | None, list[Annotation]]:
    """By VOC's lists of images if there are any; else by the words in the annotation files' paths."""
    lists = {path.stem: read for path, read in tree.items() if path.match("ImageSets/Main/*.txt")}
    groups: dict[str, list[Annotation]] = defaultdict(list)
    for name in lists.keys() & {"trainval", *SPLIT_NAMES["train"], *SPLIT_NAMES["test"]}:
        listed = {line.strip() for line in lists[name]().decode("utf-8-sig").splitlines()}
        groups[name] = [each for each in annotations if each.image in listed]
    if groups.get("trainval") and groups.get("test"):
        groups["train"] = groups["trainval"]
    for annotation in annotations if not groups else ():
        # A VOC file is named after its image, and only its folders tell the split.
        place = annotation.file.parent if annotation.file.suffix.lower() == ".xml" else annotation.file
        for word in set(re.findall("[a-z]+", str(place).lower())):
            groups[word].append(annotation)
    found = {split: next(filter(None, map(groups.get, names)), []) for split, names in SPLIT_NAMES.items()}
    if not found["train"]:
        return {None: annotations}
    # A folder such as `train_test` above both splits names them both.
    tested = set(map(id, found["test"]))
    if tested.issuperset(map(id, found["train"])) or tested.issuperset(map(id, annotations)):
        raise ClaaError("its training images are all test images too; give the folder that holds the splits")
    return {"train": [each for each in found["train"] if id(each) not in tested], "test": found["test"]}


def _images_of(annotations: list[Annotation], tree: Tree) -> list[PurePosixPath]:
    """Of images of one name, an annotation means the one whose path has most in common with its own."""
    by_name = defaultdict(list)
    for path in filter(is_image, tree):
        by_name[path.name].append(path)
        by_name[path.stem].append(path)

    def image_of(annotation: Annotation) -> PurePosixPath:
        words = _words(f"{annotation.file}/{annotation.image}")
        likeness = {path: len(words & _words(str(path))) for path in by_name[PurePosixPath(annotation.image).name]}
        best = [path for path, shared in likeness.items() if shared == max(likeness.values())]
        if len(best) != 1:
            problem = f"could mean {' or '.join(map(str, best))}; rename one" if best else "is missing; add it"
            raise ClaaError(f"the image {annotation.image} of {annotation.file} {problem}")
        return best[0]

    return [image_of(annotation) for annotation in annotations]


def _words(path: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", path.lower()))
