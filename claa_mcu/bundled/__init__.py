"""The models and test images that ship with the package. Nothing here imports TensorFlow."""

from pathlib import Path

from claa_mcu.data import Samples, load_split
from claa_mcu.errors import ClaaError
from claa_mcu.graph.metadata import Metadata

DEMO = "claa-fashion-mnist"
FOLDER = Path(__file__).parent
# The first test images of Fashion-MNIST (Zalando, MIT; see the licence beside them).
FASHION_MNIST_SAMPLES = FOLDER / "fashion-mnist-samples.npz"


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.tflite"))}


def resolve_model(name_or_path: str | Path | None) -> Path:
    """The file that a `MODEL` argument means: a bundled model by name, a path, or the demo for None."""
    wanted = DEMO if name_or_path is None else name_or_path
    models = bundled_models()
    if isinstance(wanted, str) and wanted in models:
        return models[wanted]
    if not Path(wanted).exists():
        raise ClaaError(f"there is no model {wanted}; give a .tflite file or a bundled model ({', '.join(models)})")
    return Path(wanted)


def samples_for(metadata: Metadata) -> Samples | None:
    """The shipped test images that suit a model, if any do."""
    return load_split(FASHION_MNIST_SAMPLES, "test") if metadata.dataset == "fashion-mnist" else None
