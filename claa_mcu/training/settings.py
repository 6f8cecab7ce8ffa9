"""Everything that decides the result of a training, apart from the network and the data."""

from dataclasses import dataclass

from claa_mcu.errors import ClaaError

_LIMITS = {
    "epochs": (1, 100_000),
    "qat_epochs": (0, 100_000),
    "batch_size": (2, 65_536),
    "learning_rate": (1e-9, 1),
    "skip": (0, 0.95),
    "shift": (0, 64),
    "cutout": (0, 1024),
    "validation": (1e-6, 0.5),
    "seed": (0, 2**31 - 1),
}


@dataclass(frozen=True)
class Settings:
    """The options of `claa-mcu train`, which docs/training.md describes."""

    epochs: int = 30
    qat_epochs: int = 1
    batch_size: int = 128
    learning_rate: float = 0.015
    skip: float = 0.38
    shift: int = 2
    flip: bool = True
    cutout: int = 0
    validation: float = 0.05
    bfloat16: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise ClaaError(
                    f"{name.replace('_', ' ')} cannot be {getattr(self, name)}; choose from {least} to {most}"
                )
