"""From a Keras network and images to an int8 `.tflite` file."""

import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np
from rich.console import Console

from claa_mcu.conversion.evaluate import Evaluation, evaluate
from claa_mcu.conversion.fold import fold, without_softmax
from claa_mcu.conversion.lower import lower
from claa_mcu.conversion.output import check_output, write_model
from claa_mcu.conversion.ranges import calibrate, range_owners
from claa_mcu.data import Samples
from claa_mcu.data.holdout import hold_out
from claa_mcu.detection.anchors import OFFSETS
from claa_mcu.errors import ClaaError
from claa_mcu.graph.metadata import Metadata
from claa_mcu.graph.writer import serialize
from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.choices import Router
from claa_mcu.nn.saved import save_keras
from claa_mcu.nn.ssd import anchor_grids
from claa_mcu.nn.steps import Assembly, Step, in_order, trace
from claa_mcu.training.checkpoint import Checkpoint
from claa_mcu.training.fit import Phase, Trainer
from claa_mcu.training.objective import Objective, watched
from claa_mcu.training.qat import quantization_aware
from claa_mcu.training.settings import Settings

# The blocks learn first; the skip target is reached after this share of the float phase.
_SKIP_RAMP = 0.4
_QAT_RATE_SHARE = 0.02
_CALIBRATION_IMAGES = 1024
_ROUTER_SAMPLES = 10_000
# Keras' usual 0.99 and more would leave stale statistics to be folded in after a short training.
_NORMALISATION_MOMENTUM = 0.9


def train(
    network: keras.Model,
    samples: Samples,
    output: Path,
    settings: Settings,
    *,
    dataset: str | None = None,
    strategy: tf.distribute.Strategy | None = None,
    console: Console | None = None,
) -> Evaluation:
    """Train a copy of `network`, fine-tune it for int8 and write it. The result is the file's, on the validation split.

    The network takes raw pixels, 0 to 255. Checkpoints go to a folder beside `output`, and a repeated call resumes.
    """
    logits = without_softmax(trace(network))
    _check(logits, samples)
    check_output(output)
    for step in in_order(logits):
        if step.is_a(keras.layers.BatchNormalization):
            step.reconfigure(momentum=_NORMALISATION_MOMENTUM)
    strategy = strategy or tf.distribute.get_strategy()
    keras.utils.set_random_seed(settings.seed)
    training, validation = hold_out(samples, settings.validation, settings.seed)
    objective = Objective.of(logits)
    trainer = Trainer(objective, training, validation, settings, strategy, console or Console(quiet=True))
    checkpoints, run = output.with_suffix(".checkpoints"), _describe(logits, samples, settings)
    _set_routers(logits, training)

    with strategy.scope():
        floating = Assembly(*watched(logits), policy="mixed_bfloat16" if settings.bfloat16 else "float32")
    checkpoint = Checkpoint(checkpoints / "float.npz", run)
    trainer.fit(floating.model, Phase("float", settings.epochs, settings.learning_rate, _SKIP_RAMP, checkpoint))
    floating.update_steps()
    save_keras(Assembly(logits).model, checkpoints / "float.keras")

    logits = fold(logits)
    ranges = calibrate(logits, training.inputs[:_CALIBRATION_IMAGES])
    with strategy.scope():
        rounding = quantization_aware(watched(logits), ranges)
    rate = _QAT_RATE_SHARE * settings.learning_rate
    checkpoint = Checkpoint(checkpoints / f"qat-{settings.qat_epochs}.npz", run)
    trainer.fit(rounding.model, Phase("QAT", settings.qat_epochs, rate, 0.0, checkpoint))
    rounding.update_steps()

    names = samples.class_names or tuple(map(str, range(logits.shape[0])))
    split = (settings.seed, settings.validation)
    metadata = Metadata(names, dataset=dataset, validation=split, sample_count=len(samples), anchors=objective.grids)
    write_model(output, serialize(lower(logits, ranges, metadata)))
    return evaluate(output, validation)


def count_classes(samples: Samples) -> int:
    """Refuses samples that cannot be trained on."""
    if not samples.holds_clouds and (samples.inputs.dtype != np.uint8 or samples.inputs.ndim != 4):
        raise ClaaError(
            f"training takes uint8 images of shape (count, height, width, channels), not {samples.inputs.dtype} "
            f"of shape {samples.inputs.shape}; store raw pixels from 0 to 255"
        )
    if samples.objects:
        return len(samples.class_names)
    if samples.labels is None or len(np.unique(samples.labels)) < 2:
        raise ClaaError(
            "training needs labelled images of at least two classes; add y_train, or a folder for each class"
        )
    return len(samples.class_names) or int(samples.labels.max()) + 1


def _check(logits: Step, samples: Samples) -> None:
    """Find now what would otherwise stop the export after hours of training."""
    classes = count_classes(samples)
    if bool(anchor_grids(logits)) != bool(samples.objects):
        raise ClaaError("only a detector trains on boxes, and it needs them; give uwyn-ssd VOC or COCO annotations")
    shapes = (in_order(logits)[0].shape, logits.shape)
    wanted = (samples.inputs.shape[1:], (*logits.shape[:-1], OFFSETS + 1 + classes) if samples.objects else (classes,))
    if shapes != wanted:
        raise ClaaError(
            f"the network maps {shapes[0]} to {shapes[1]}, but the data needs {wanted[0]} to {wanted[1]}; "
            "change the network's input or last layer, or the data"
        )
    range_owners(in_order(fold(logits)))


def _set_routers(logits: Step, training: Samples) -> None:
    for step in in_order(logits):
        if step.is_a(Router):
            inputs = training.inputs[:_ROUTER_SAMPLES]
            step.weights = step.layer.weights_for(Assembly(*step.inputs).model.predict(inputs, verbose=0))


def _describe(logits: Step, samples: Samples, settings: Settings) -> dict[str, object]:
    """What decides the float phase. Layer names are left out, because Keras numbers them anew in each build."""
    truth = np.concatenate(samples.objects) if samples.labels is None else samples.labels
    layers = [(type(step.layer).__name__, step.shape) for step in in_order(logits)]
    return {
        **{key: value for key, value in asdict(settings).items() if key != "qat_epochs"},
        "network": zlib.crc32(repr(layers).encode()),
        "data": zlib.crc32(truth.tobytes(), zlib.crc32(np.ascontiguousarray(samples.inputs).data)),
    }
