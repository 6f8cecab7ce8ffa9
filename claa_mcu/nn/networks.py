"""The networks that `--network` knows by name."""

from collections.abc import Callable
from functools import partial

from claa_mcu.nn.backend import keras
from claa_mcu.nn.early_exit import uwyn
from claa_mcu.nn.points import uwyn_points
from claa_mcu.nn.resnet import ResNetShape, Stage, resnet
from claa_mcu.nn.shuffle import shuffle_vit
from claa_mcu.nn.ssd import uwyn_ssd

RESNETS = {
    "small": ResNetShape(16, (Stage(16, 2, 16), Stage(32, 3, 32)), 64),
    "medium": ResNetShape(16, (Stage(32, 3, 32), Stage(64, 5, 48)), 112),
    "large": ResNetShape(32, (Stage(48, 2, 32), Stage(80, 4, 64)), 224, stem_stride=2),
}
DETECTOR, FOR_CLOUDS = "uwyn-ssd", "uwyn-points"
# Each takes a sample's shape and the number of classes.
NETWORKS: dict[str, Callable[[tuple[int, ...], int], keras.Model]] = {
    **{name: partial(resnet, shape) for name, shape in RESNETS.items()},
    "vit": partial(shuffle_vit, variant="plain"),
    "shuffle-vit": shuffle_vit,
    "shuffle-vit-unscaled": partial(shuffle_vit, variant="shuffled"),
    "uwyn": uwyn,
    FOR_CLOUDS: uwyn_points,
    DETECTOR: uwyn_ssd,
}
