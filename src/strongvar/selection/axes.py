"""Where the selectors' plots are drawn."""

import sys

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2f6fb0", "#d9822b", "#9aa3ad"


def new_axes(width: float, height: float) -> Axes:
    """On a pyplot figure where the user has pyplot, so that it shows; otherwise on one that needs no display."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    figure = (pyplot.figure if pyplot else Figure)(figsize=(width, height), layout="constrained")
    return figure.add_subplot()


def shortened(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"
