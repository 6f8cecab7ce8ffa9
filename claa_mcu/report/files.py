"""The CSV of rows and the HTML page. Each replaces only an earlier file of its own kind."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from claa_mcu.compiler.branching import Outcome
from claa_mcu.data.files import replacing
from claa_mcu.errors import ClaaError
from claa_mcu.report.measurement import FORMAT, Measurement, Row, deviation, mean
from claa_mcu.report.terminal import printable

_CSV_MARK = "claa_mcu_format"
_HTML_MARK = '<!doctype html><meta name="generator" content="claa-mcu">'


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
        "matches_reference": None if row.matches_reference is None else int(row.matches_reference),
        "cycles": mean(row.cycles),
        "latency_ms": mean(row.milliseconds),
        "latency_ms_repeat_std": deviation(row.milliseconds),
        "cycles_modelled": row.cycles_modelled,
        "power_mw": row.power and row.power.milliwatts,
        "energy_mj": row.energy_mj,
        "energy_uncertainty_mj": row.energy_uncertainty_mj,
        **{f"gate_{index}_ran": int(ran) for index, ran in enumerate(row.gates_ran)},
        "priced": int(row.is_priced),
        "blocks_cut": row.path.count(Outcome.CUT),
        "label_name": _as_text(row.label_name),
        "prediction_name": _as_text(row.prediction_name),
    }


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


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
                file = stack.enter_context(path.open("w", buffering=1, encoding="utf-8", newline=""))
                writer = csv.DictWriter(file, columns)
                writer.writeheader()
            writer.writerow(columns)

        yield write


def check_html_path(path: Path) -> None:
    """For calling before a long measurement."""
    _check_replaceable(path, _HTML_MARK)


def write_html(measurement: Measurement, path: Path) -> None:
    """One page that needs no other file."""
    from claa_mcu.report.page import measurement_page  # matplotlib takes a while to load

    write_page(measurement_page(measurement), path)


def write_page(html: str, path: Path) -> None:
    check_html_path(path)
    with replacing(path) as file:
        file.write(f"{_HTML_MARK}\n{html}".encode(errors="replace"))
