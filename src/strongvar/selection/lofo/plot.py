"""A picture of the groups' importances."""

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from strongvar.selection.axes import BLUE, GREY, new_axes, shortened
from strongvar.selection.ranking import LOWER_IS_BETTER, Choice


def plot_importances(choice: Choice, most: int = 30, ax: Axes | None = None) -> Axes:
    """A bar for each of the `most` important groups, with a dot for each fold."""
    shown = choice.ranking[:most]
    ax = ax or new_axes(8, 1.4 + 0.28 * len(shown))
    places = range(len(shown))
    ax.barh(places, [row.importance for row in shown], color=[BLUE if row.selected else GREY for row in shown])
    for place, row in enumerate(shown):
        ax.plot(row.falls, [place] * len(row.falls), ".", color="black", markersize=4)
    ax.set_yticks(places, [shortened(row.group, 44) for row in shown], parse_math=False)
    ax.axvline(0, color="black", linewidth=0.6)
    change = "Rise" if choice.metric in LOWER_IS_BETTER else "Fall"
    label = f"{change} in held-out {choice.metric} without the column, from {choice.baseline:.4g}"
    ax.set(ylim=(len(shown) - 0.4, -0.6), xlabel=label)
    ax.spines[["top", "right"]].set_visible(False)
    dot = Line2D([], [], color="black", marker=".", linestyle="", label="one fold")
    key = [Patch(color=BLUE, label="selected"), Patch(color=GREY, label="dropped"), dot]
    ax.legend(handles=key, loc="lower right", frameon=False)
    return ax
