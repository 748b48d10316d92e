"""The table and the curve from which a cut-off is chosen."""

from typing import Any

import numpy as np

from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import Alerts
from strongvar.gam.decisions import approvals
from strongvar.model.cutoff import score_at
from strongvar.steps.cutting import decisions, queue_share

_TABLE, _CURVE = np.arange(1, 21) / 20, np.arange(2, 101) / 100
# For rare events, the shares of the rows that the table's cut-offs decline.
_TOP = np.array([0.5, 0.2, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.003, 0.002, 0.001, 0])
# Their curve has these further shares.
_TOP_CURVE = np.geomspace(0.001, 0.1, 41)
_INFERRED = (
    "The share approved is of all applicants, with those who were declined. Bad rates are of known outcomes alone, "
    "unless they are marked as with the inferred ones. Any profit includes the inferred outcomes, and so does the "
    "choice of a cut-off by bad rate."
)


def cutoff_summary(sample: Sample, gain: Any = None, loss: Any = None, alerts: Alerts | None = None) -> dict[str, Any]:
    found, head = decisions(sample, gain, loss, alerts), sample.head
    chosen = None if head.cutoff is None else found.position(head.cutoff)
    best = None if found.profit is None or found.profit.max() <= 0 else found.most_profitable()
    marked: dict[int | None, str] = {}
    if alerts:
        queue = found.within_queue(queue_share(alerts, sample))
        rate = found.within_false_rate(alerts.false_positive_rate)
        marked[queue] = f"within {alerts.queue_words}"
        marked[rate] = f"{marked[queue]} and {alerts.rate_words}" if rate == queue else f"within {alerts.rate_words}"
    marked |= {best: "most profit", chosen: "chosen"}

    def rows(rates: np.ndarray) -> list[dict[str, Any]]:
        places = sorted({*map(found.nearest, rates), *(at for at in marked if at is not None)})
        own = {} if head.cutoff is None else {"cutoff": score_at(head, head.cutoff)}
        return [
            found.row(at)
            | (found.alerts(at) if alerts else {})
            | {"note": marked.get(at, "")}
            | (own if at == chosen else {})
            for at in places
        ]

    table = rows(1 - _TOP if alerts else _TABLE)
    chosen_row = next((row for row in table if row["note"] == "chosen"), None)
    return {
        "points": bool(head.scale),
        "alerts": alerts is not None,
        "gain": gain,
        "loss": loss,
        "table": table,
        "curve": rows(np.concatenate([_CURVE, 1 - _TOP, 1 - _TOP_CURVE]) if alerts else _CURVE),
        "chosen": chosen_row,
        "notes": [_INFERRED] if found.known else [],
    }


def working_rate(sample: Sample) -> float:
    """The share of the rows that the cut-off approves or, without one, the share that are no events."""
    scored, cutoff = sample.decided, sample.head.cutoff
    return scored.mean(1 - scored.y if cutoff is None else scored.margins[0] <= cutoff)


def approved_by(sample: Sample, rate: float | None = None) -> np.ndarray:
    """The share of each row that is approved: at this rate, or else as in the table of cut-offs."""
    if rate or sample.head.cutoff is None:
        return approvals(sample.scored.margins[0], sample.scored.weight, rate or working_rate(sample))
    return np.asarray(sample.decided.margins[0] <= sample.head.cutoff, float)
