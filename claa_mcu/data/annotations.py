"""Pascal VOC's and COCO's annotation files, in one form."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from xml.etree import ElementTree

from claa_mcu.data.tree import Tree
from claa_mcu.errors import ClaaError

_VOC_EDGES = ("xmin", "ymin", "xmax", "ymax")
_SIDES = ("width", "height")


@dataclass(frozen=True, eq=False)
class Annotation:
    """One image's objects: each a class name and (left, top, right, bottom) in pixels.

    `image` may lack its suffix. `size` is the width and height that the file declares, or zeros.
    """

    file: PurePosixPath
    image: str
    size: tuple[float, ...]
    objects: list[tuple[str, list[float]]]

    def __post_init__(self) -> None:
        if not all(math.isfinite(edge) for _, box in self.objects for edge in box):
            raise ValueError(f"a box in {self.image} is not finite")


def read_annotations(tree: Tree) -> Iterator[Annotation]:
    for path, read in tree.items():
        # COCO's keypoint files repeat the people of its instance files.
        reader = {".xml": _voc, ".json": _coco}.get(path.suffix.lower())
        if reader and "keypoints" not in path.name:
            try:
                yield from reader(path, read())
            except (ElementTree.ParseError, LookupError, TypeError, ValueError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise ClaaError(
                    f"{path} is not a whole VOC or COCO annotation ({cause}); repair or remove it"
                ) from error


def _voc(path: PurePosixPath, content: bytes) -> Iterator[Annotation]:
    root = ElementTree.fromstring(content)
    if root.tag == "annotation":
        objects = [
            (_text(each, "name"), [float(_text(each, f"bndbox/{edge}")) for edge in _VOC_EDGES])
            for each in root.findall("object")
        ]
        size = tuple(float(root.findtext(f"size/{side}", "").strip() or 0) for side in _SIDES)
        # The name inside the file goes stale when people rename their images.
        yield Annotation(path, path.stem, size, objects)


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise ValueError(f"an object has no {path}")
    return text


def _coco(path: PurePosixPath, content: bytes) -> Iterator[Annotation]:
    stored = json.loads(content)
    if isinstance(stored, dict) and {"images", "annotations", "categories"} <= stored.keys():
        names = {category["id"]: str(category["name"]).strip() for category in stored["categories"]}
        objects = defaultdict(list)
        for each in stored["annotations"]:
            if not each.get("iscrowd"):
                left, top, width, height = map(float, each["bbox"])
                objects[each["image_id"]].append((names[each["category_id"]], [left, top, left + width, top + height]))
        for image in stored["images"]:
            size = tuple(float(image.get(side) or 0) for side in _SIDES)
            yield Annotation(path, PureWindowsPath(image["file_name"]).as_posix(), size, objects[image["id"]])
