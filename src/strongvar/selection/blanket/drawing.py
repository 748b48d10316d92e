"""A picture of the network around the target."""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.sparse.csgraph import shortest_path

from strongvar.selection.axes import BLUE, GREY, ORANGE, new_axes, shortened
from strongvar.selection.blanket.network import Network

_COLOURS = {"target": "#222b35", "strong": BLUE, "weak, kept": ORANGE, "weak": "#e4e8ec"}


def draw_network(
    network: Network, strong: Collection[str], selected: Collection[str], most: int, ax: Axes | None
) -> Axes:
    """The target and the `most` columns nearest to it. Heavy arrows are stable, and dashed ones unconfirmed."""
    number = {name: at for at, name in enumerate(network.nodes)}
    joined = np.zeros((len(number), len(number)))
    for edge in network.edges:
        joined[number[edge.parent], number[edge.child]] = 1
    steps = shortest_path(joined, directed=False, indices=number[network.target])
    linked = [name for name, at in number.items() if np.isfinite(steps[at])]
    shown = sorted(linked, key=lambda name: (name not in (network.target, *strong), steps[number[name]]))[: most + 1]
    at = [number[name] for name in shown]
    places = _layout(np.minimum(shortest_path(joined[np.ix_(at, at)], directed=False), len(at)))
    ax = ax or new_axes(*np.maximum(np.ptp(places, axis=0) * (1.7, 1.3) + 2, (6, 3)))
    labels = {}
    for name, place in zip(shown, places, strict=True):
        kind = "target" if name == network.target else "strong" if name in strong else "weak"
        kind = "weak, kept" if kind == "weak" and name in selected else kind
        box = {"boxstyle": "round,pad=0.35", "facecolor": _COLOURS[kind], "linewidth": 0}
        style = {"color": "black" if kind == "weak" else "white", "fontsize": 8, "ha": "center", "va": "center"}
        labels[name] = ax.text(place[0], place[1], shortened(name, 26), style, bbox=box, parse_math=False)
    for edge in network.edges:
        if edge.parent in labels and edge.child in labels:
            tail, head = labels[edge.parent], labels[edge.child]
            arrow = {"arrowstyle": "-|>", "patchA": tail.get_bbox_patch(), "patchB": head.get_bbox_patch()}
            line = {
                "color": GREY,
                "linewidth": 0.3 + 1.3 * edge.stability,
                "linestyle": "-" if edge.confirmed else "--",
            }
            # An arrow ends at a label's box, whose size is known only once the label is drawn.
            ax.annotate("", head.get_position(), tail.get_position(), arrowprops=arrow | line, zorder=4)
    (left, bottom), (right, top) = places.min(axis=0) - 0.5, places.max(axis=0) + 0.5
    ax.set(xlim=(left, right), ylim=(bottom, top), title=f"{len(shown) - 1} of the {len(linked) - 1} linked columns")
    ax.set_axis_off()
    key = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items()]
    ax.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(key), frameon=False)
    return ax


def _layout(steps: np.ndarray) -> np.ndarray:
    """Places whose distances are near the numbers of steps between the nodes, by stress majorisation."""
    if len(steps) < 2:
        return np.zeros((len(steps), 2))
    centred = steps**2 - (steps**2).mean(axis=0)
    values, vectors = np.linalg.eigh((centred.mean(axis=1, keepdims=True) - centred) / 2)
    places = (vectors * np.sqrt(np.abs(values)))[:, :-3:-1] + np.random.default_rng(0).normal(0, 0.05, (len(steps), 2))
    weight = np.divide(1, steps**2, out=np.zeros_like(steps), where=steps > 0)
    solver = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight)
    for _ in range(300):
        gaps = places[:, None] - places
        places = solver @ ((weight * steps / (np.linalg.norm(gaps, axis=2) + 1e-9))[..., None] * gaps).sum(axis=1)
    return places
