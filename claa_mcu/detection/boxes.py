"""From a detector's output to the objects that it found."""

from typing import NamedTuple

import numpy as np

from claa_mcu.detection.anchors import BACKGROUND, OFFSETS, decode, default_boxes, overlaps
from claa_mcu.graph.ir import Array, Graph

_SUPPRESSING_OVERLAP = 0.45
_CANDIDATES, _MOST_KEPT = 200, 100


class Detection(NamedTuple):
    """`box` is (left, top, right, bottom), in shares of the image."""

    box: tuple[float, ...]
    label: int
    score: float


def detections(graph: Graph, output: Array, least_score: float = 0.01) -> list[Detection]:
    """The objects in a detector's int8 output 0, the surest first."""
    tensor = graph.outputs[0]
    rows = tensor.dequantized(output.reshape(tensor.shape[-2:]))
    return from_rows(rows, default_boxes(graph.metadata.anchors), least_score)


def from_rows(rows: Array, anchors: Array, least_score: float = 0.01) -> list[Detection]:
    """The same from real values. Of boxes of one class that overlap, only the surest stays."""
    boxes, logits = decode(rows[:, :OFFSETS], anchors), rows[:, OFFSETS:]
    probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    found = []
    for label, scores in enumerate(np.delete(probabilities, BACKGROUND, axis=1).T):
        order = np.argsort(-scores, kind="stable")[: min(_CANDIDATES, np.count_nonzero(scores >= least_score))]
        clashes = overlaps(boxes[order], boxes[order]) > _SUPPRESSING_OVERLAP
        suppressed = np.zeros(len(order), bool)
        for place, index in enumerate(order):
            if not suppressed[place]:
                found.append(Detection(tuple(boxes[index].clip(0, 1).tolist()), label, float(scores[index])))
                suppressed |= clashes[place]
    return sorted(found, key=lambda each: -each.score)[:_MOST_KEPT]
