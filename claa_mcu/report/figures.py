"""The figures of a measurement, each from plain arrays."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from claa_mcu.graph.ir import Array
from claa_mcu.report.drawing import BLUE, GREY, ORANGE, WIDTH, label

_MOST_NAMED, _MOST_NUMBERED = 40, 20
_SKIPPED_GREY = "#d8d8d8"


def latency_histogram(axes: Axes, milliseconds: Array, timing: str, deadline_ms: float | None) -> None:
    # On a shared computer, a few interrupted runs would squeeze all others into one bar.
    longest = np.quantile(milliseconds, 0.99) if timing == "wall-clock" else milliseconds.max()
    edge = 1.05 * max(longest, milliseconds.mean(), deadline_ms or 0)
    beyond = f"; {count} beyond the axis" if (count := (milliseconds > edge).sum()) else ""
    axes.hist(milliseconds, 50, range=(0, edge), rwidth=0.9)
    axes.axvline(milliseconds.mean(), color=GREY, linestyle="--", label=f"mean {milliseconds.mean():.3g} ms")
    if deadline_ms:
        axes.axvline(deadline_ms, color=ORANGE, label=f"deadline {deadline_ms:.3g} ms")
    axes.set(xlabel=f"Latency, ms ({timing}){beyond}", ylabel="Inferences")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


def share_bars(axes: Axes, names: Sequence[str], shares: Sequence[float] | Array, xlabel: str, ylabel: str) -> None:
    bars = axes.bar(range(len(names)), shares)
    if len(names) <= _MOST_NUMBERED:
        axes.bar_label(bars, [f"{share:.0%}" if share else "" for share in shares], fontsize=8)
    _name_ticks(axes.xaxis, names)
    axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 1.12 * max(shares) or 1))
    axes.yaxis.set(major_locator=MaxNLocator(5, steps=(1, 2, 5)), major_formatter=PercentFormatter(1, decimals=0))


def count_bars(axes: Axes, counts: Array, most: int, xlabel: str) -> None:
    """The share of the samples with each count."""
    shares = np.bincount(counts, minlength=most + 1) / len(counts)
    share_bars(axes, [str(count) for count in range(most + 1)], shares, xlabel, "Samples")


def confusion_matrix(counts: Array, names: Sequence[str]) -> Figure:
    side = 6.4 if len(names) > _MOST_NUMBERED else min(7, 2.6 + 0.27 * len(names))
    figure = Figure((side + 1.2, side))
    axes, shares = figure.subplots(), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The square root keeps rare mistakes visible beside the diagonal.
    image = axes.imshow(shares, "Blues", norm=PowerNorm(0.5, 0, 1))
    figure.colorbar(image, label="Share of the true class", format=PercentFormatter(1), shrink=0.7)
    for row, column in np.argwhere(counts) if len(names) <= _MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=7.5)
    _name_ticks(axes.xaxis, names)
    _name_ticks(axes.yaxis, names)
    axes.set(xlabel="Predicted class", ylabel="True class")
    return figure


def heat_map(axes: Axes, shares: Array, rows: Sequence[str], columns: Sequence[str], meaning: str) -> None:
    """Shares from 0 to 1; NaN is drawn grey."""
    image = axes.imshow(shares, colormaps["viridis"].with_extremes(bad=_SKIPPED_GREY), aspect="auto", vmin=0, vmax=1)
    axes.figure.colorbar(image, ax=axes, label=meaning, format=PercentFormatter(1))
    _name_ticks(axes.yaxis, rows)
    _name_ticks(axes.xaxis, columns)


def height_for(rows: int) -> float:
    return 1.9 + 0.16 * min(rows, _MOST_NAMED)


def feature_maps(
    pictures: Sequence[Array] | None, captions: Sequence[str], maps: Sequence[tuple[str, Array]]
) -> Figure:
    """A row for each sample: its picture, and where each layer responds."""
    columns = len(maps) + (pictures is not None)
    figure = Figure((min(WIDTH, 0.6 + 1.2 * columns), 0.5 + len(captions) * min(1.2, WIDTH / columns)))
    grid = figure.subplots(len(captions), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for row, (caption, cells) in enumerate(zip(captions, grid, strict=True)):
        cells[0].set_ylabel("\n".join(wrap(label(caption), 12)), fontsize=7.5)
        if pictures is not None:
            cells[0].imshow(pictures[row], "gray")
        for cell, (_, values) in zip(cells[-len(maps) :], maps, strict=True):
            shown = values[row] if values[row].any() else np.full(values[row].shape, np.nan)
            cell.imshow(shown, colormaps["magma"].with_extremes(bad=_SKIPPED_GREY))
    for cell, name in zip(grid[0][::-1], [*(name for name, _ in reversed(maps)), "input"], strict=False):
        cell.set_title(label(name), fontsize=7)
    for cell in grid.flat:
        cell.set_frame_on(False)
    return figure


def layer_bars(costs: Array, operators: Sequence[str], unit: str) -> Figure:
    """The costliest kinds of operator each get a colour."""
    figure = Figure((WIDTH, 3.1))
    axes, kinds = figure.subplots(), np.array(operators)
    totals = {kind: costs[kinds == kind].sum() for kind in dict.fromkeys(operators)}
    leading = sorted(totals, key=totals.__getitem__, reverse=True)[:4]
    groups = {label(kind): kinds == kind for kind in leading} | {"others": ~np.isin(kinds, leading)}
    for colour, (name, members) in zip((BLUE, ORANGE, "#3a9a5b", "#9467bd", GREY), groups.items(), strict=False):
        if costs[members].any():
            share = costs[members].sum() / costs.sum()
            axes.bar(np.flatnonzero(members), costs[members], 1, color=colour, label=f"{name} {share:.1%}")
    axes.set(xlabel="Layer", ylabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Too many names would overlap, so then the axis counts."""
    if len(names) > _MOST_NAMED:
        axis.set_major_locator(MaxNLocator(integer=True))
        return
    labels = list(map(label, names))
    is_crowded = isinstance(axis, XAxis) and len(labels) * max(map(len, labels)) > 42
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(range(len(names)), labels, fontsize=8, **slant)
