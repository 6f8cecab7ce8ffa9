"""A model's figures on a whole test split, as `claa-mcu measure` gives them without a board."""

import tempfile
from pathlib import Path

from claa_mcu import build, measure
from claa_mcu.data import Samples
from claa_mcu.report.wording import Summary


def score(model: str | Path, samples: Samples, tau: float | None = None) -> Summary:
    with tempfile.TemporaryDirectory() as folder:
        build(model, output=folder)
        summary = measure(folder, len(samples), samples, emulate=True, tau=tau, cross_check=3).summary()
    if summary["mismatches"]:
        raise SystemExit(f"the outputs of {model} differ from the reference")
    return summary
