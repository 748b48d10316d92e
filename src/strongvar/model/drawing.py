"""Drawing a variable on Matplotlib axes, from the plain data of `shape_of` with an entry in "bins" for each cell."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator, MaxNLocator

from strongvar.model.labels import cell_labels, number_labels
from strongvar.model.lines import REACH, errors_of, shape_of

if TYPE_CHECKING:
    from strongvar.model.head import Variable

Plain = Mapping[str, Any]

BLUE, ORANGE, GREY, PALE = "#2563a8", "#d9711c", "#8a94a0", "#e3e8ee"
COLOURS = [BLUE, ORANGE, "#2a9468", "#b8405e", "#7a5bb5", "#8c6d46", "#d070b8", "#55606e", "#a3a325", "#27a6b8"]
_MOST_TICKS = 8
_MOST_BARS = 12
# However few its rows, a stretch of a map's axis has this share of it, or it could not be seen.
_THINNEST = 0.02


def plot(variable: "Variable", axes: Axes | None) -> Axes:
    labels, margins = cell_labels(variable.cells, variable.subject), range(len(variable.values))
    cells = zip(labels, variable.shares, variable.values.T, errors_of(variable).T, strict=True)
    plain = shape_of(variable) | {
        "bins": [dict(zip(("label", "share", "values", "errors"), c, strict=True)) for c in cells]
    }
    draw = line if "line" in plain else bars if plain["kind"] != "boxes" else box_map if plain["map"] else tiles
    draw = atlas if "atlas" in plain else draw
    with matplotlib.rc_context({"text.parse_math": False}):
        if axes is None:
            from matplotlib import pyplot  # Only its figures appear in a notebook, but it picks a back end.

            _, axes = pyplot.subplots(figsize=(7.5, 5.5 if draw is tiles else 4.5), layout="constrained")
        draw(axes, plain, margins, "contribution")
        axes.set_title(short(variable.name, 70), loc="left", fontsize=10)
        if draw is tiles:
            key = (f"{number}: {short(label, 120)}" for number, label in enumerate(labels, 1))
            axes.set_xlabel("\n".join(key), loc="left", fontsize=7, multialignment="left")
        elif len(margins) > 1 and draw in (line, bars):
            handles = [Rectangle((0, 0), 1, 1, color=colour) for colour in COLOURS]
            axes.legend(handles[: len(margins)], variable.subject.outcomes[: len(handles)], fontsize=7)
    return axes


def round_ticks() -> MaxNLocator:
    return MaxNLocator(6, steps=[1, 2, 5, 10])


def short(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def ticks_at(axes: Axes, ticks: Sequence[tuple[float, str]], always: Sequence[tuple[float, str]] = ()) -> None:
    ticks = [*ticks[:: -(-len(ticks) // _MOST_TICKS) or 1], *always]
    slanted = sum(len(text) + 2 for _, text in ticks) > 48 or any(len(text) > 5 for _, text in always)
    axes.xaxis.set_major_locator(FixedLocator([at for at, _ in ticks]))
    style: Any = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticklabels([short(text, 20) for _, text in ticks], fontsize=8, **style)


def line(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """Steps or a curve. Every interval is drawn equally wide, over a bar for its share of the rows."""
    cuts, origin, bins = variable["line"]["cuts"], variable["line"]["origin"], variable["bins"]
    count = min(len(cuts) + 1, len(bins))
    extras = [entry for entry in bins[count:] if entry["share"]]
    width = max(1, count / 9)
    places = count + width * (0.9 + np.arange(len(extras)))
    shares = np.array([entry["share"] for entry in (*bins[:count], *extras)])
    heights, beneath = 0.3 * shares / shares.max(), axes.get_xaxis_transform()
    axes.stairs(heights[:count], np.arange(count + 1), fill=True, color=PALE, transform=beneath)
    axes.vlines(places, 0, heights[count:], linewidth=14, color=PALE, transform=beneath)
    axes.axhline(0, color=GREY, linewidth=0.6)
    for margin, colour in zip(series, COLOURS, strict=False):
        values = [entry["values"][margin] for entry in bins[:count]]
        style: Any = {"drawstyle": "steps-post"} if origin is None else {"marker": "o", "markevery": slice(count)}
        axes.plot([*values, values[-1]], color=colour, markersize=3, linewidth=1.8, **style)
        if len(series) == 1:
            low, high = _intervals([*bins[:count], bins[count - 1]], margin)
            step: Any = "post" if origin is None else None
            axes.fill_between(range(count + 1), low, high, step=step, color=colour, alpha=0.15, linewidth=0)
            axes.vlines(places, *_intervals(extras, margin), color=colour, linewidth=1)
        axes.plot(places, [entry["values"][margin] for entry in extras], "D", color=colour, markersize=5)
    knots = np.array(cuts if origin is None else [origin, *cuts])
    texts = number_labels(knots, True) if variable["line"]["dated"] else [f"{knot:.6g}" for knot in knots]
    named = [(at, entry["label"].removeprefix("missing or ")) for at, entry in zip(places, extras, strict=True)]
    ticks_at(axes, list(enumerate(texts, origin is None)), named)
    drawn = [0, *(entry["values"][margin] for entry in (*bins[:count], *extras) for margin in series)]
    least, most, room = min(drawn), max(drawn), 0.2 * (np.ptp(drawn) or 1)
    right = places[-1] + width / 2 if extras else count
    axes.set(xlim=(-0.02 * count, right), ylim=(least - room, most + room), ylabel=unit)


def bars(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """The commonest cells, in the order of their values, each under its label."""
    entries = sorted((entry for entry in variable["bins"] if entry["share"]), key=lambda entry: -entry["share"])
    entries = sorted(entries[:_MOST_BARS], key=lambda entry: entry["values"][series[0]])
    for margin, colour in zip(series, COLOURS, strict=False):
        values = [entry["values"][margin] for entry in entries]
        if len(series) == 1:
            axes.hlines(range(len(entries)), 0, values, color=colour, linewidth=min(12, 80 / len(entries)), alpha=0.6)
            axes.hlines(range(len(entries)), *_intervals(entries, margin), color="#1c2530", linewidth=0.8)
        else:
            axes.plot(values, range(len(entries)), "o", color=colour, markersize=4)
    axes.axvline(0, color=PALE, linewidth=1, zorder=0)
    beside, rise = axes.get_yaxis_transform(), min(0.3, 0.045 * len(entries))
    for at, entry in enumerate(entries):
        axes.text(0, at + rise, short(entry["label"], 60), transform=beside, fontsize=7.5)
    axes.xaxis.set_major_locator(round_ticks())
    axes.set(xlabel=unit, ylim=(-0.5, len(entries) - 0.2), yticks=[])
    axes.spines["left"].set_visible(False)


def _intervals(entries: Sequence[Plain], margin: int) -> tuple[np.ndarray, np.ndarray]:
    values, errors = (np.array([entry[name][margin] for entry in entries], float) for name in ("values", "errors"))
    return values - REACH * errors, values + REACH * errors


def box_map(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """Boxes over two axes, each stretch of which is about as long as its share of the rows."""
    colours, boxes = _keyed(axes, variable, series, unit), np.array(variable["map"]["boxes"])
    widths = [np.maximum(axis["shares"], _THINNEST) for axis in variable["map"]["axes"]]
    xs, ys = (np.append(0, side.cumsum() / side.sum()) for side in widths)
    axes.pcolormesh(xs, ys, colours[boxes])
    for row, column in np.argwhere(np.diff(boxes, axis=1)):
        axes.plot([xs[column + 1]] * 2, ys[row : row + 2], color="white", linewidth=1.2)
    for row, column in np.argwhere(np.diff(boxes, axis=0)):
        axes.plot(xs[column : column + 2], [ys[row + 1]] * 2, color="white", linewidth=1.2)
    room = np.minimum.outer(np.diff(ys), np.diff(xs)) + np.outer(np.diff(ys), np.diff(xs))
    for box in np.unique(boxes):
        row, column = np.unravel_index(np.argmax(room * (boxes == box)), boxes.shape)
        axes.text(xs[column : column + 2].mean(), ys[row : row + 2].mean(), box + 1, ha="center", va="center", size=7)
    for side, axis, edges in zip((axes.xaxis, axes.yaxis), variable["map"]["axes"], (xs, ys), strict=True):
        ticks: dict[float, str] = {}
        for at, text in axis["ticks"]:
            place = float(np.interp(at, range(len(edges)), edges))
            if all(abs(place - other) > 0.04 for other in ticks):
                ticks[place] = short(text, 16)
        slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if side is axes.xaxis else {}
        side.set_ticks(list(ticks), list(ticks.values()), fontsize=7, **slant)
        side.set_label_text(short(axis["name"], 44))


def atlas(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """A place's tiles. The view is of the small ones, where the rows are."""
    found = variable["atlas"]
    south, west, north, east = np.array(found["tiles"]).T
    colours = _keyed(axes, {"bins": [{"values": [value]} for value in found["values"]]}, [0], unit)
    corners = np.array([[west, south], [east, south], [east, north], [west, north]]).transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(corners), facecolors=colours, edgecolors="white", linewidths=0.15))
    area = (north - south) * (east - west)
    small = area <= np.quantile(area, 0.95)
    axes.set(xlim=(west[small].min(), east[small].max()), ylim=(south[small].min(), north[small].max()))
    axes.set(ylabel=short(found["axes"][0], 44), xlabel=short(found["axes"][1], 44))
    axes.set_aspect(1 / max(np.cos(np.radians(np.median(south))), 0.1))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def tiles(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> None:
    """Each box as a numbered tile, whose area is its share of the rows."""
    colours, shares = _keyed(axes, variable, series, unit), np.array([entry["share"] for entry in variable["bins"]])
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    for box, (x, y, width, height) in zip(order, _tiling(shares[order], (0, 0, 1.3, 1)), strict=True):
        axes.add_patch(Rectangle((x, y), width, height, facecolor=colours[box], edgecolor="white"))
        axes.text(x + width / 2, y + height / 2, box + 1, ha="center", va="center", size=8)
    axes.set(xlim=(0, 1.3), ylim=(0, 1), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _tiling(shares: np.ndarray, space: tuple[float, float, float, float]) -> Iterator[tuple[float, ...]]:
    """Halves the shares, and the space across its longer side, until each has a tile."""
    if len(shares) == 1:
        yield space
        return
    split = int(np.abs(shares.cumsum()[:-1] - shares.sum() / 2).argmin()) + 1
    part, (x, y, width, height) = float(shares[:split].sum() / shares.sum()), space
    if width >= height:
        halves = (x, y, width * part, height), (x + width * part, y, width * (1 - part), height)
    else:
        halves = (x, y, width, height * part), (x, y + height * part, width, height * (1 - part))
    yield from _tiling(shares[:split], halves[0])
    yield from _tiling(shares[split:], halves[1])


def _keyed(axes: Axes, variable: Plain, series: Sequence[int], unit: str) -> np.ndarray:
    """Draws the key, and returns each cell's colour. Of several classes, it shows the one that varies most."""
    tables = np.array([entry["values"] for entry in variable["bins"]]).T
    margin = max(series, key=lambda at: np.ptp(tables[at]))
    largest = float(np.abs(tables[margin]).max()) or 1.0
    shades = LinearSegmentedColormap.from_list("effects", ["#5b8fc9", "#f1f3f6", "#e58a42"], 33)
    key = ScalarMappable(Normalize(-largest, largest), shades)
    label = f"{unit} to margin {margin + 1}" if len(tables) > 1 else unit
    bar = axes.figure.colorbar(key, ax=axes, label=label, fraction=0.1, pad=0.03, ticks=round_ticks())
    bar.outline.set_visible(False)
    return np.asarray(key.to_rgba(tables[margin]))
