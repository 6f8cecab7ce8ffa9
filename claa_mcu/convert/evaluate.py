"""What a `.tflite` file gives in the reference kernels, which the firmware matches bit for bit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from claa_mcu.data import Samples
from claa_mcu.device.feeding import data_inputs, with_threshold
from claa_mcu.device.litert import LiteRT
from claa_mcu.graph.ir import Array
from claa_mcu.graph.metadata import PATH_OUTPUT
from claa_mcu.graph.reader import read_model


@dataclass(frozen=True)
class Evaluation:
    """`skipped` holds, for each gate, the share of the samples that skipped its block."""

    samples: int
    accuracy: float
    skipped: tuple[float, ...]

    @classmethod
    def of(cls, samples: Samples, scores: Array, ran: Array) -> "Evaluation":
        """`scores` and `ran` have a row for each sample."""
        accuracy = float(np.mean(scores.argmax(axis=1) == samples.labels))
        return cls(len(samples), accuracy, tuple((1 - ran.mean(axis=0)).tolist()))

    def __str__(self) -> str:
        text = f"accuracy {self.accuracy:.2%} on {self.samples:,} images"
        if not self.skipped:
            return text
        return f"{text}, skipped {np.mean(self.skipped):.1%} ({' '.join(f'{share:.0%}' for share in self.skipped)})"


def reference_outputs(path: Path, inputs: Array) -> list[Array]:
    """Each of the model's outputs at its default threshold, with a row for each sample."""
    graph = read_model(path)
    with LiteRT(path) as device:
        runs = [device.run(with_threshold(graph, each, graph.metadata.tau)) for each in data_inputs(graph, inputs)]
    return [np.reshape(output, (len(runs), -1)) for output in zip(*(run.outputs for run in runs), strict=True)]


def evaluate(path: Path, samples: Samples) -> Evaluation:
    """For a classifier that `train` wrote."""
    outputs = reference_outputs(path, samples.inputs)
    ran = outputs[PATH_OUTPUT] if len(outputs) > PATH_OUTPUT else np.empty((len(samples), 0))
    return Evaluation.of(samples, outputs[0], ran)
