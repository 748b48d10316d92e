"""A challenger beside the champion, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import AVERAGE_PRECISION, BY_AMOUNT, Alerts
from strongvar.gam.comparing import headline_error, precision_error
from strongvar.gam.decisions import approvals
from strongvar.gam.metrics import Scored, headline_name
from strongvar.model import Head
from strongvar.model.lines import REACH
from strongvar.report.cutoffs import approved_by
from strongvar.report.performance import curves, precision_curve
from strongvar.report.ratings import grade_scores
from strongvar.table.text import brief
from strongvar.training.rows import Rows

_SWAPS = ("both approve", "only the challenger approves", "only the champion approves", "both decline")


def beside_column(
    sample: Sample, name: str, approval_rate: float | None, alerts: Alerts | None, training: Sample | None = None
) -> dict[str, Any]:
    """Rows that lack the score are left out of both sides. The score runs whichever way ranks the rows better.

    Grades whose order is not evident take it from any other `training` rows.
    """
    if not sample.head.binary:
        raise InputError("only a binary model can be compared with a column of scores: give the other model")
    others = training.rows if training and training is not sample and name in training.rows.table.columns else None
    graded = sample.rows.table.columns[name].kind != "number"
    x, order = grade_scores(sample.rows, name, others) if graded else (sample.rows.table.numbers(name), None)
    learned = graded and order is None
    if not len(known := np.flatnonzero(np.isfinite(x))):
        raise InputError(f"the champion {brief(name)} has no score in these rows")
    sample = replace(sample, rows=sample.rows.take(known))
    champion = replace(sample.scored, margins=np.unique(x[known], return_inverse=True)[1][None].astype(float))
    safer = not learned and (champion.headline or 1) < 0.5
    champion = replace(champion, margins=-champion.margins) if safer else champion
    notes = [f"A higher {name} is read as {'safer' if safer else 'riskier'}."]
    if order:
        notes = [f"From the safest on, {name} is read as {', '.join(order[::-1] if safer else order)}."]
    elif learned:
        source = "the training rows" if others else "the other nine tenths of the rows, for each tenth"
        notes = [
            f"The names in {name} have no evident order, so it is that of their event rates in {source}. Small grades "
            "may then be misplaced, at the champion's cost. To give the order, use numbers or an ordered categorical."
        ]
    notes += [f"{len(x) - len(known):,} rows have no {name}, and are left out."] * (len(known) < len(x))
    return _beside(sample.scored, champion, sample.rows, name, approved_by(sample, approval_rate), alerts) | {
        "notes": notes
    }


def beside_model(
    sample: Sample,
    other: Head,
    margins: np.ndarray,
    exposures: Sequence[np.ndarray],
    approval_rate: float | None,
    alerts: Alerts | None,
) -> dict[str, Any]:
    """`margins` are the other head's. Where the two have other `exposures`, they are compared by each row's total."""
    ours, rows = sample.scored, sample.rows
    theirs = replace(ours, margins=margins if other.event == ours.head.event else -margins)
    if other.link != ours.head.link:  # A fit chose the log link for one of them, and both are judged by squared error.
        plain = other if other.link == "identity" else ours.head
        means = (head.expected(x) for head, x in ((ours.head, ours.margins), (other, margins)))
        ours, theirs = (Scored(plain, mean, rows.y, rows.weight, rows.counted, rows.exposure) for mean in means)
        other = plain
    if not (exposures[0] == exposures[1]).all():
        if other.link == "fraction":
            raise InputError("the two models have other exposures, so their fractions are not of the same whole")
        rows = replace(rows, y=rows.y * exposures[0], exposure=None)
        totals = (
            side.margins + np.log(exposure) if other.link == "log" else side.margins * exposure
            for side, exposure in zip((ours, theirs), exposures, strict=True)
        )
        ours, theirs = (Scored(ours.head, total, rows.y, rows.weight, rows.counted) for total in totals)
    approved = approved_by(sample, approval_rate) if sample.head.binary else None
    return _beside(ours, theirs, rows, "the other model", approved, alerts)


def _beside(
    ours: Scored, champion: Scored, rows: Rows, name: str, new: np.ndarray | None, alerts: Alerts | None
) -> dict[str, Any]:
    """`new` has the share of each row that our side approves."""
    if ours.headline is None or champion.headline is None:
        raise InputError("these rows all have one target, so they cannot tell two scores apart")
    difference, reach = ours.headline - champion.headline, REACH * headline_error(ours, rows, champion)
    found: dict[str, Any] = {
        "name": name,
        "alerts": _alert_gains(ours, champion, rows, alerts) if alerts else [],
        "metric": headline_name(ours.head),
        "rows": round(ours.counts.sum()),
        "challenger": ours.headline,
        "champion": champion.headline,
        "difference": difference,
        "low": difference - reach,
        "high": difference + reach,
        "notes": [],
    }
    if new is None or not ours.head.binary:
        return found
    sides = {"challenger": ours, "champion": champion}
    new, old = new.round(9), approvals(champion.margins[0], ours.weight, rate := ours.mean(new)).round(9)
    # Two scores that tie the same rows are taken to break the tie alike.
    both = np.minimum(new, old)
    sets = zip(_SWAPS, (both, new - both, old - both, 1 - new - old + both), strict=True)
    if alerts:
        found["precision_curves"] = {
            side: precision_curve(ranking) for side, scored in sides.items() for ranking in scored.rankings if ranking
        }
    return found | {
        "approval_rate": rate,
        "bad_rates": {side: _bad_rate(ours, share) for side, share in zip(sides, (new, old), strict=True)},
        "swaps": [
            {"set": words, "share": ours.mean(share), "bad_rate": _bad_rate(ours, share)} for words, share in sets
        ],
        "curves": {side: curves(ranking) for side, scored in sides.items() for ranking in scored.rankings if ranking},
    }


def _alert_gains(ours: Scored, champion: Scored, rows: Rows, alerts: Alerts) -> list[dict[str, Any]]:
    """A row for each figure that both sides have. An average precision has the paired interval of its difference."""
    new, old = (alerts.figures(side, rows) for side in (ours, champion))
    counted_by, found = {AVERAGE_PRECISION: 1.0, AVERAGE_PRECISION + BY_AMOUNT: alerts.amounts(rows)}, []
    for name in alerts.names:
        if (a := new[name]) is None or (b := old[name]) is None:
            continue
        row = {"metric": name, "challenger": a, "champion": b, "difference": a - b, "low": None, "high": None}
        if name in counted_by:
            reach = REACH * precision_error(ours, rows, champion, counted_by[name])
            row |= {"low": a - b - reach, "high": a - b + reach}
        found.append(row)
    return found


def _bad_rate(scored: Scored, share: np.ndarray) -> float | None:
    return scored.mean(share * scored.y) / mean if (mean := scored.mean(share)) > 1e-12 else None
