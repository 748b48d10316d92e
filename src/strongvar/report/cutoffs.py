"""The table and the curve from which a cut-off is chosen."""

from typing import Any

import numpy as np

from strongvar.fitting.samples import Sample
from strongvar.model.cutoff import score_at
from strongvar.steps.cutting import decisions

_TABLE, _CURVE = np.arange(1, 21) / 20, np.arange(2, 101) / 100


def cutoff_summary(sample: Sample, gain: Any = None, loss: Any = None) -> dict[str, Any]:
    found, head = decisions(sample, gain, loss), sample.head
    chosen = None if head.cutoff is None else found.position(head.cutoff)
    best = None if found.profit is None or found.profit.max() <= 0 else found.most_profitable()
    marked = {best: "most profit", chosen: "chosen"}

    def rows(rates: np.ndarray) -> list[dict[str, Any]]:
        places = sorted({*map(found.nearest, rates), *(at for at in marked if at is not None)})
        own = {} if head.cutoff is None else {"cutoff": score_at(head, head.cutoff)}
        return [found.row(at) | {"note": marked.get(at, "")} | (own if at == chosen else {}) for at in places]

    table = rows(_TABLE)
    chosen_row = next((row for row in table if row["note"] == "chosen"), None)
    return {
        "points": bool(head.scale),
        "gain": gain,
        "loss": loss,
        "table": table,
        "curve": rows(_CURVE),
        "chosen": chosen_row,
    }


def working_rate(sample: Sample) -> float:
    """The share of the rows that the cut-off approves or, without one, the share that are no events."""
    scored, cutoff = sample.decided, sample.head.cutoff
    return scored.mean(1 - scored.y if cutoff is None else scored.margins[0] <= cutoff)
