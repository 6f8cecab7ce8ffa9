"""Mean average precision, as COCO's own library computes it."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from claa_mcu.detection.boxes import Detection
from claa_mcu.graph.ir import Array


class Precision(NamedTuple):
    """`coco` is the mean over overlaps from 0.5 to 0.95."""

    coco: float
    at_half_overlap: float

    def __str__(self) -> str:
        return f"mAP {self.coco:.1%} ({self.at_half_overlap:.1%} at IoU 0.5)"


def mean_average_precision(found: Sequence[Sequence[Detection]], objects: Sequence[Array]) -> Precision:
    """Both have an entry for each image. `objects` are as `Samples.objects` holds them."""
    truth = [[Detection(tuple(box), int(label), 1.0) for *box, label in image.tolist()] for image in objects]
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(truth), _as_coco(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    # The library gives -1 where there is no object to find.
    return Precision(*evaluation.stats[:2].clip(0).tolist())


def _as_coco(images: Sequence[Sequence[Detection]]) -> Any:
    annotations: list[dict[str, object]] = []
    for image, objects in enumerate(images):
        for (left, top, right, bottom), label, score in objects:
            width, height = right - left, bottom - top
            place = {"id": len(annotations) + 1, "image_id": image, "bbox": [left, top, width, height]}
            annotations.append({**place, "area": width * height, "category_id": label, "score": score, "iscrowd": 0})
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": label} for label in {each.label for objects in images for each in objects}],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco
