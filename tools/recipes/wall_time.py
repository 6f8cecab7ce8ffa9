"""Prints each MODEL's mean wall time in LiteRT on this computer, with each set of its kernels, on DATA's test split."""

import time
from pathlib import Path

import click
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from claa_mcu.bundled import resolve_model
from claa_mcu.data import Samples, load_split
from claa_mcu.device.feeding import streamed_inputs, with_threshold
from claa_mcu.graph.reader import read_model
from tools.benchmark.tables import row

_KERNELS = {
    "XNNPACK": OpResolverType.AUTO,
    "Optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "Reference": OpResolverType.BUILTIN_REF,
}
_SAMPLES, _PASSES = 200, 3


def mean_milliseconds(path: Path, samples: Samples, kernels: OpResolverType) -> float:
    """Of the fastest pass, so that warming up and other programs do not count."""
    graph = read_model(path)
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    indices = [detail["index"] for detail in interpreter.get_input_details()]

    def one_pass() -> float:
        seconds = 0.0
        for inputs in streamed_inputs(graph, samples):
            for index, values in zip(indices, with_threshold(graph, inputs, graph.metadata.tau), strict=True):
                interpreter.set_tensor(index, values)
            started = time.perf_counter()
            interpreter.invoke()
            seconds += time.perf_counter() - started
        return seconds

    return 1000 * min(one_pass() for _ in range(_PASSES)) / len(samples)


@click.command(help=__doc__)
@click.argument("data")
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
def main(data: str, models: tuple[str, ...]) -> None:
    samples = load_split(data, "test").take(slice(_SAMPLES))
    row("Model", *(f"{name}, ms" for name in _KERNELS))
    for path in map(resolve_model, models):
        row(path.stem, *(f"{mean_milliseconds(path, samples, each):.3f}" for each in _KERNELS.values()))


if __name__ == "__main__":
    main()
