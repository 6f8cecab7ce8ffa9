"""What a sweep of the threshold found."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

FORMAT = 1
CalibrationSplit = Literal["held-out", "all", "test"]
COLUMNS = ("", "Threshold", "Accuracy", "Mean ms", "Longest ms")


@dataclass(frozen=True)
class Point:
    tau: float
    accuracy: float
    latency_ms_mean: float
    latency_ms_max: float


@dataclass(frozen=True)
class Calibration:
    """`chosen` is None if there was no target. `output` is the model that holds its threshold."""

    model: str
    board: str
    timing: str
    data: str
    samples: int
    tau_before: float
    points: tuple[Point, ...]
    chosen: Point | None = None
    output: Path | None = None
    warnings: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The object that `calibrate --json` prints."""
        return {"format": FORMAT, **asdict(self), "output": self.output and str(self.output)}

    def headline(self) -> str:
        return f"{self.model} on {self.board}, by threshold: timing is {self.timing}"

    def lines(self) -> list[tuple[str, str]]:
        lines = [("Samples", f"{self.samples} from {self.data}")]
        if point := self.chosen:
            error = (point.accuracy * (1 - point.accuracy) / self.samples) ** 0.5
            figures = f"{point.accuracy:.2%} +/- {error:.2%} (standard error) at {point.latency_ms_mean:.3f} ms"
            lines += [("Chosen", f"tau {point.tau:g}: {figures}"), ("Stored in", str(self.output))]
        return lines + [("Warning", text) for text in self.warnings]

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (
                "chosen" if point == self.chosen else "before" if point.tau == self.tau_before else "",
                *(f"{point.tau:.4f}", f"{point.accuracy:.2%}"),
                *(f"{point.latency_ms_mean:.3f}", f"{point.latency_ms_max:.3f}"),
            )
            for point in self.points
        ]
