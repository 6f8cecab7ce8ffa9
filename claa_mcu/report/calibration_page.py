"""A sweep of the threshold as a web page: accuracy against latency."""

from collections.abc import Iterator

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from claa_mcu.report.calibration import COLUMNS, Calibration
from claa_mcu.report.drawing import GREY, ORANGE, WIDTH
from claa_mcu.report.page import Section, Table, html_page


def calibration_page(calibration: Calibration) -> str:
    return html_page(calibration.headline(), calibration.lines(), _sections(calibration))


def _sections(calibration: Calibration) -> Iterator[Section]:
    figure, points = Figure((WIDTH, 4)), calibration.points
    axes = figure.subplots()
    axes.plot([point.latency_ms_mean for point in points], [point.accuracy for point in points], marker=".")
    before = next(point for point in points if point.tau == calibration.tau_before)
    for name, point, colour, shape in (("before", before, GREY, "s"), ("chosen", calibration.chosen, ORANGE, "o")):
        if point:
            place, text = (point.latency_ms_mean, point.accuracy), f"{name}: tau {point.tau:g}"
            axes.plot(*place, shape, color=colour, fillstyle="none", markersize=10, label=text)
    axes.set(xlabel=f"Mean latency, ms ({calibration.timing})", ylabel="Accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    table = Table("Every threshold", COLUMNS, calibration.rows(), len(COLUMNS) - 1)
    yield Section("Accuracy against latency", "Each point is one threshold.", [figure], [table])
