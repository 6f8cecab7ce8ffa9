"""A whole training, from the names that the command line takes."""

from pathlib import Path

from rich.console import Console

from claa_mcu.convert.evaluate import Evaluation, evaluate
from claa_mcu.data import dataset_name, load_splits
from claa_mcu.errors import ClaaError
from claa_mcu.nn import Gate, add_gates
from claa_mcu.nn.backend import keras
from claa_mcu.nn.networks import DETECTOR, FOR_CLOUDS, NETWORKS
from claa_mcu.nn.saved import load_keras
from claa_mcu.nn.ssd import anchor_grids
from claa_mcu.nn.steps import in_order, trace
from claa_mcu.nn.tokens import TokenNorm
from claa_mcu.training.pipeline import count_classes, train
from claa_mcu.training.settings import Settings
from claa_mcu.training.strategy import choose_strategy


def train_from_sources(
    network: str, data: str, output: Path, settings: Settings, *, gates: bool, image_size: int | None, console: Console
) -> dict[str, Evaluation]:
    """The written file's results on the validation split, and on the test split if the data has one."""
    if network not in NETWORKS and not Path(network).is_file():
        raise ClaaError(f"there is no network {network}; give {', '.join(NETWORKS)}, or a .keras or .h5 file")
    strategy = choose_strategy()
    keras.utils.set_random_seed(settings.seed)
    image_shape: tuple[int, ...] = (image_size, image_size) if image_size else ()
    if network in NETWORKS:
        samples, test = load_splits(data, image_shape, objects=network == DETECTOR)
        if samples.holds_clouds != (network == FOR_CLOUDS):
            raise ClaaError(f"point clouds go with --network {FOR_CLOUDS}, and images with the others; change one")
        model = NETWORKS[network](samples.inputs.shape[1:], count_classes(samples))
    else:
        model = load_keras(Path(network))
        output_step = trace(model)
        shape = image_shape or in_order(output_step)[0].shape
        samples, test = load_splits(data, shape, objects=bool(anchor_grids(output_step)))
    if image_size and samples.inputs.shape[1:3] != image_shape:
        raise ClaaError(f"--image-size fits image files, and {data} holds arrays of a fixed size; leave it out")
    # Our transformers are whole as they are.
    if gates and not any(step.is_a(Gate, TokenNorm) for step in in_order(trace(model))):
        model = add_gates(model)

    validation = train(model, samples, output, settings, dataset=dataset_name(data), strategy=strategy, console=console)
    if test is None or (test.labels is None and not test.objects):
        return {"validation": validation}
    with console.status("Running the test split as int8"):
        return {"validation": validation, "test": evaluate(output, test)}
