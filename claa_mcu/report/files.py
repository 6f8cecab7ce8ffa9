"""The CSV of rows and the HTML page. Each replaces only an earlier file of its own kind."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from claa_mcu.data.files import replacing
from claa_mcu.errors import ClaaError
from claa_mcu.report.measurement import FORMAT, Measurement, Row, deviation, mean
from claa_mcu.report.wording import LAYER_COLUMNS, headline, layer_rows, measurement_lines
from claa_mcu.resources import render

_CSV_MARK = "claa_mcu_format"
_HTML_MARK = '<!doctype html><meta name="generator" content="claa-mcu">'
_HISTOGRAM_BARS = 30


def _check_replaceable(path: Path, mark: str) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(mark)) == mark.encode():
                return
    if path.exists():
        raise ClaaError(f"{path} exists and claa-mcu did not write it; choose another name")


def _columns(row: Row) -> dict[str, object]:
    return {
        _CSV_MARK: FORMAT,
        "source": row.source,
        "sample": row.sample,
        "label": row.label,
        "prediction": row.prediction,
        "matches_reference": int(row.matches_reference),
        "cycles": mean(row.cycles),
        "latency_ms": mean(row.milliseconds),
        "latency_ms_repeat_std": deviation(row.milliseconds),
        "cycles_modelled": row.cycles_modelled,
        "power_mw": row.power and row.power.milliwatts,
        "energy_mj": row.energy_mj,
        "energy_uncertainty_mj": row.energy_uncertainty_mj,
        **{f"gate_{index}_ran": int(ran) for index, ran in enumerate(row.gates_ran)},
    }


@contextmanager
def csv_rows(path: Path) -> Iterator[Callable[[Row], None]]:
    """A function that puts a row on disk at once. The file is not touched before the first row."""
    _check_replaceable(path, _CSV_MARK)
    with ExitStack() as stack:
        writer = None

        def write(row: Row) -> None:
            nonlocal writer
            columns = _columns(row)
            if writer is None:
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(path.open("w", buffering=1, encoding="ascii", newline=""))
                writer = csv.DictWriter(file, columns)
                writer.writeheader()
            writer.writerow(columns)

        yield write


def check_html_path(path: Path) -> None:
    """For calling before a long measurement."""
    _check_replaceable(path, _HTML_MARK)


def write_html(measurement: Measurement, path: Path) -> None:
    """One page that needs no other file."""
    check_html_path(path)
    summary = measurement.summary()
    times = [time for row in measurement.rows for time in row.milliseconds]
    counts, edges = np.histogram(times, _HISTOGRAM_BARS, (0, max(times, default=1)))
    page = render(
        "report/measurement.html.j2",
        mark=_HTML_MARK,
        headline=headline(summary),
        lines=measurement_lines(summary),
        timing=summary["timing"],
        bars=counts.tolist() if times else [],
        longest=edges[-1],
        layer_columns=LAYER_COLUMNS,
        layers=layer_rows(summary),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
