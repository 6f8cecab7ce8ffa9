"""The real interval that each int8 activation covers."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from claa_mcu.convert.branches import absorbed_relu, gated_blocks
from claa_mcu.convert.fold import SCALE_KEEPING
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Quantization
from claa_mcu.nn.backend import tf
from claa_mcu.nn.steps import Assembly, Step, consumers, in_order

# A range is the mean of such batches' extremes, which clips the rare outlier and keeps more levels for the rest.
_BATCH_SIZE = 32
_NARROWEST = 1e-3


class Range(NamedTuple):
    low: float
    high: float

    def quantization(self) -> Quantization:
        scale = (self.high - self.low) / 255
        return Quantization((float(np.float32(scale)),), (round(-self.low / scale) - 128,))


PIXELS = Range(0.0, 255.0)


def calibrate(logits: Step, images: Array) -> dict[Step, Range]:
    """A range for each step of a folded network whose output is an int8 tensor."""
    owners = range_owners(in_order(logits))
    source, *measured = owners
    model = Assembly(*measured).model

    @tf.function(autograph=False)
    def extremes(batch: tf.Tensor) -> list[list[tf.Tensor]]:
        return [[tf.reduce_min(each), tf.reduce_max(each)] for each in tf.nest.flatten(model(batch))]

    batches = np.split(images.astype(np.float32), range(_BATCH_SIZE, len(images), _BATCH_SIZE))
    ranges: dict[Step, Range] = defaultdict(lambda: Range(0.0, _NARROWEST))
    for step, (low, high) in zip(measured, np.mean([extremes(batch) for batch in batches], axis=0), strict=True):
        so_far = ranges[owners[step]]
        ranges[owners[step]] = Range(min(so_far.low, float(low)), max(so_far.high, float(high)))
    ranges[owners[source]] = PIXELS
    return {step: ranges[owner] for step, owner in owners.items()}


def range_owners(steps: list[Step]) -> dict[Step, Step]:
    """Steps with the same owner share a range. A gated block shares its trunk's, so that skipping it moves nothing."""
    readers, blocks = consumers(steps), gated_blocks(steps)
    alphas = {gate.inputs[1] for gate in blocks}
    owners = {step: step for step in steps if step not in alphas and not absorbed_relu(step, readers)}
    pairs = [(source, step) for step in steps if step.is_a(*SCALE_KEEPING) for source in step.inputs]
    pairs += [(block.trunk, block.result) for block in blocks.values() if block.skips_freely]
    for first, second in pairs:
        kept, dropped = owners[first], owners[second]
        owners = {step: kept if owner is dropped else owner for step, owner in owners.items()}
    if any(owner is owners[steps[0]] and not step.is_a(*SCALE_KEEPING) for step, owner in [*owners.items()][1:]):
        raise ClaaError("the network gates or concatenates its raw pixels; put a convolution first")
    return owners
