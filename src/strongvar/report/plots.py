"""The report's plots, as SVG for inlining. Text stays text, so the browser supplies the glyphs of any script."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator, PercentFormatter

from strongvar.model.labels import number_labels

Plain = Mapping[str, Any]

_BLUE, _ORANGE, _GREY, _PALE = "#2563a8", "#d9711c", "#8a94a0", "#e3e8ee"
COLOURS = [_BLUE, _ORANGE, "#2a9468", "#b8405e", "#7a5bb5", "#8c6d46", "#d070b8", "#55606e", "#a3a325", "#27a6b8"]
_OF_SAMPLE = {"training": _GREY, "out-of-time": _ORANGE}
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "strongvar",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.formatter.useoffset": False,
    "xtick.color": "#55606e",
    "ytick.color": "#55606e",
    "legend.frameon": False,
    "legend.fontsize": 8,
}
_MOST_TICKS = 8
_MOST_BARS = 12


def _plot(width: float, height: float, left: float = 0.7, bottom: float = 0.5) -> Callable[..., Callable[..., Markup]]:
    """Makes a function that draws on axes into one that gives SVG. Sizes are inches: fixed, as layout is slow."""

    def decorate(draw: Callable[..., None]) -> Callable[..., Markup]:
        @wraps(draw)
        def svg(*arguments: Any) -> Markup:
            with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
                figure, text = Figure((width, height)), io.StringIO()
                box = (left / width, bottom / height, 1 - (left + 0.3) / width, 1 - (bottom + 0.12) / height)
                axes = figure.add_axes(box)
                axes.yaxis.set_major_locator(_round_ticks())
                draw(axes, *arguments)
                figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
            # Matplotlib escapes its texts. Inline SVG needs no prologue, and its groups' ids would repeat.
            body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().split("<svg", 1)[1].split(">", 1)[1])
            return Markup(f'<svg role="img" viewBox="0 0 {width * 72:g} {height * 72:g}">{body}')

        return svg

    return decorate


def _round_ticks() -> MaxNLocator:
    return MaxNLocator(6, steps=[1, 2, 5, 10])


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _legend(axes: Axes, lines: Sequence[Any], names: Sequence[str], place: Any) -> None:
    if lines:  # Given outright, since Matplotlib passes over a line whose own label starts with "_".
        axes.legend(lines, [_short(name, 28) for name in names], loc=place, ncols=1 + (len(lines) > 6))


def _colours(names: Sequence[str], of_classes: bool) -> list[str]:
    return COLOURS[: len(names)] if of_classes else [_OF_SAMPLE.get(name, _BLUE) for name in names]


@_plot(3.7, 3.2)
def shares_curve(axes: Axes, curves: Mapping[str, Plain], across: str, of_classes: bool = False) -> None:
    """The events caught against the "others" (ROC) or against all "rows" (gains)."""
    axes.plot([0, 1], [0, 1], color=_PALE)
    pairs = zip(curves.values(), _colours(list(curves), of_classes), strict=True)
    lines = [axes.plot(curve[across], curve["events"], color=colour)[0] for curve, colour in pairs]
    name = "non-events" if across == "others" else "rows"
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel=f"share of {name} above the cut-off", ylabel="share of events")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    _legend(axes, lines, list(curves), "lower right")


@_plot(3.7, 3.2, left=0.8)
def calibration(axes: Axes, performance: Mapping[str, Plain], across: str, up: str) -> None:
    lines = []
    for found, colour in zip(performance.values(), _colours(list(performance), False), strict=True):
        points = ([decile[name] for decile in found["deciles"]] for name in ("expected", "observed"))
        lines += axes.plot(*points, color=colour, marker="o", markersize=3.5, linewidth=1)
    ends = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
    axes.plot(ends, ends, color=_PALE, zorder=1)
    axes.set(xlim=ends, ylim=ends, xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(_round_ticks())
    _legend(axes, lines, list(performance), "upper left")


@_plot(3.7, 3.2)
def errors(axes: Axes, performance: Mapping[str, Plain]) -> None:
    lines = []
    for found, colour in zip(performance.values(), _colours(list(performance), False), strict=True):
        edges = np.array(found["errors"]["edges"])
        lines.append(axes.stairs(found["errors"]["shares"] / np.diff(edges), edges, color=colour, linewidth=1.4))
    axes.set(xlabel="observed − predicted", ylabel="density", yticks=[])
    axes.xaxis.set_major_locator(_round_ticks())
    _legend(axes, lines, list(performance), "upper right")


@_plot(4.6, 2.8, left=0.8)
def rounds(axes: Axes, steps: Sequence[Plain], chosen: int, loss: str) -> None:
    lines, names = [], []
    for name, key, colour in (("searched rows", "training_loss", _GREY), ("check rows", "held_out_loss", _BLUE)):
        if steps[0][key] is not None:
            lines += axes.plot(np.array([step[key] for step in steps], float), color=colour, marker="o", markersize=3.5)
            names.append(name)
    axes.axvline(chosen, color=_PALE, linewidth=8, zorder=0)
    axes.set(xlabel="round", ylabel=loss)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    _legend(axes, lines, names, "upper right")


@_plot(7.5, 2.4, left=0.8, bottom=0.6)
def periods(axes: Axes, found: Sequence[Plain], label: str) -> None:
    lines = []
    for name, colour in (("observed", _ORANGE), ("expected", _BLUE)):
        parts = [[(part[name], part["metrics"]["rows"]) for part in period["samples"].values()] for period in found]
        means = [sum(mean * rows for mean, rows in part) / max(sum(rows for _, rows in part), 1) for part in parts]
        lines += axes.plot(means, color=colour, marker="o", markersize=3.5)
    _ticks(axes, list(enumerate(period["label"] for period in found)))
    axes.set_ylabel(label)
    _legend(axes, lines, ["observed", "predicted"], "best")


def _ticks(axes: Axes, ticks: Sequence[tuple[float, str]], always: Sequence[tuple[float, str]] = ()) -> None:
    ticks = [*ticks[:: -(-len(ticks) // _MOST_TICKS) or 1], *always]
    slanted = sum(len(text) + 2 for _, text in ticks) > 48 or any(len(text) > 5 for _, text in always)
    axes.xaxis.set_major_locator(FixedLocator([at for at, _ in ticks]))
    style: Any = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticklabels([_short(text, 20) for _, text in ticks], fontsize=8, **style)


@_plot(4.8, 3.2, bottom=0.6)
def line(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """Steps or a curve. Every interval is drawn equally wide, over a bar for its share of the rows."""
    cuts, origin, bins = variable["line"]["cuts"], variable["line"]["origin"], variable["bins"]
    count = min(len(cuts) + 1, len(bins))
    extras = [entry for entry in bins[count:] if entry["share"]]
    width = max(1, count / 9)
    places = count + width * (0.9 + np.arange(len(extras)))
    shares = np.array([entry["share"] for entry in (*bins[:count], *extras)])
    heights, beneath = 0.3 * shares / shares.max(), axes.get_xaxis_transform()
    axes.stairs(heights[:count], np.arange(count + 1), fill=True, color=_PALE, transform=beneath)
    axes.vlines(places, 0, heights[count:], linewidth=14, color=_PALE, transform=beneath)
    axes.axhline(0, color=_GREY, linewidth=0.6)
    for margin, colour in zip(series, COLOURS, strict=False):
        values = [entry["values"][margin] for entry in bins[:count]]
        style: Any = {"drawstyle": "steps-post"} if origin is None else {"marker": "o", "markevery": slice(count)}
        axes.plot([*values, values[-1]], color=colour, markersize=3, linewidth=1.8, **style)
        axes.plot(places, [entry["values"][margin] for entry in extras], "D", color=colour, markersize=5)
    knots = np.array(cuts if origin is None else [origin, *cuts])
    texts = number_labels(knots, True) if variable["line"]["dated"] else [f"{knot:.6g}" for knot in knots]
    named = [(at, entry["label"].removeprefix("missing or ")) for at, entry in zip(places, extras, strict=True)]
    _ticks(axes, list(enumerate(texts, origin is None)), named)
    drawn = [0, *(entry["values"][margin] for entry in (*bins[:count], *extras) for margin in series)]
    low, high, room = min(drawn), max(drawn), 0.1 * (np.ptp(drawn) or 1)
    right = places[-1] + width / 2 if extras else count
    axes.set(xlim=(-0.02 * count, right), ylim=(low - room, high + room), ylabel=unit)


@_plot(4.8, 3.6, left=0.2, bottom=0.45)
def bars(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """The commonest cells, in the order of their values, each under its label."""
    entries = sorted((entry for entry in variable["bins"] if entry["share"]), key=lambda entry: -entry["share"])
    entries = sorted(entries[:_MOST_BARS], key=lambda entry: entry["values"][series[0]])
    for margin, colour in zip(series, COLOURS, strict=False):
        values = [entry["values"][margin] for entry in entries]
        if len(series) == 1:
            axes.hlines(range(len(entries)), 0, values, color=colour, linewidth=min(12, 80 / len(entries)))
        else:
            axes.plot(values, range(len(entries)), "o", color=colour, markersize=4)
    axes.axvline(0, color=_PALE, linewidth=1, zorder=0)
    beside, rise = axes.get_yaxis_transform(), min(0.3, 0.045 * len(entries))
    for at, entry in enumerate(entries):
        axes.text(0, at + rise, _short(entry["label"], 60), transform=beside, fontsize=7.5)
    axes.xaxis.set_major_locator(_round_ticks())
    axes.set(xlabel=unit, ylim=(-0.5, len(entries) - 0.2), yticks=[])
    axes.spines["left"].set_visible(False)
