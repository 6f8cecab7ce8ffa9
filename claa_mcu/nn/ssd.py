"""A single-shot detector on UWYN's transformer. It keeps the head selectors; every patch and block is needed."""

from collections.abc import Sequence
from typing import Any

from claa_mcu.detection.anchors import OFFSETS
from claa_mcu.graph.metadata import AnchorGrid
from claa_mcu.nn.backend import keras
from claa_mcu.nn.base import serializable
from claa_mcu.nn.early_exit import UwynShape, selective_block
from claa_mcu.nn.resnet import convolution
from claa_mcu.nn.steps import Step, in_order
from claa_mcu.nn.transformer import embed, linear, soft_split

layers = keras.layers
_SHAPE = UwynShape(width=64, blocks=2, heads=2, grid=12)
# For each feature map, the sides of its square default boxes, as shares of the image.
_SIDES = ((0.08, 0.18), (0.35, 0.6))
_ASPECTS = (1, 2, 0.5)


@serializable
class DefaultBoxes(keras.layers.Flatten):
    """Flattens a map of predictions, and records the (width, height) of each of a cell's default boxes."""

    def __init__(self, sizes: Sequence[Sequence[float]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes = tuple((width, height) for width, height in sizes)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "sizes": self.sizes}


def uwyn_ssd(image_shape: tuple[int, ...], classes: int, shape: UwynShape = _SHAPE) -> keras.Model:
    """From raw pixels to a row for each default box: four offsets, then the logits of background and each class."""
    pixels = keras.Input(image_shape)
    patches = soft_split(layers.Rescaling(1 / 255, name="scale")(pixels), shape.width, shape.grid)
    tokens = embed(patches, shape.width)
    for number in range(1, shape.blocks + 1):
        tokens = selective_block(tokens, f"block{number}", shape)
    features = layers.Reshape(patches.shape[1:], name="token_map")(tokens)
    columns, predictions = OFFSETS + 1 + classes, []
    for number, sides in enumerate(_SIDES, start=1):
        features = convolution(features, shape.width, f"map{number}", stride=min(number, 2))
        sizes = [(round(side * aspect**0.5, 4), round(side / aspect**0.5, 4)) for side in sides for aspect in _ASPECTS]
        predicted = linear(features, len(sizes) * columns, f"map{number}_boxes")
        predictions.append(DefaultBoxes(sizes, name=f"map{number}_rows")(predicted))
    rows = layers.Reshape((1, -1, columns), name="boxes")(layers.Concatenate(name="all_rows")(predictions))
    return keras.Model(pixels, rows)


def anchor_grids(output: Step) -> tuple[AnchorGrid, ...]:
    """Empty for a network that is no detector."""
    marks = (step for step in in_order(output) if step.is_a(DefaultBoxes))
    return tuple(AnchorGrid(step.inputs[0].shape[0], step.inputs[0].shape[1], step.layer.sizes) for step in marks)
