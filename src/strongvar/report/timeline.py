"""Monitored rows by period, from a sample of bounded size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.metrics import Scored
from strongvar.model import Model
from strongvar.report.calibration import calibration
from strongvar.report.drift import Drift
from strongvar.report.periods import periods
from strongvar.table import Column, Frame, Hints, conform, infer_schema
from strongvar.table.hints import column_name
from strongvar.table.text import brief

_MOST_ROWS = 200_000


def shifts(drift: dict[str, Any]) -> dict[str, str]:
    """An alarm for each measure of `Drift.result` that has shifted, by its name."""
    scores = [score | {"name": f"the score ({score['name']})"} for score in drift["scores"]]
    shifted = (m for m in (*scores, *drift["variables"]) if m["status"] == "shifted")
    return {m["name"]: f"{m['name']} has shifted: its PSI is {m['psi']:.3f}" for m in shifted}


def latest(periods: Sequence[dict[str, Any]], count: str) -> list[dict[str, Any]]:
    """The last period that has such rows. If it has few, as when it has just begun, those back to a full one too."""
    held = [period for period in periods if period[count]]
    full = [at for at, period in enumerate(held) if 2 * period[count] >= np.median([other[count] for other in held])]
    return held[max(full, default=0) :]


class Timeline:
    """Without a `name` it takes the fit's time column, if the rows have it, and otherwise keeps nothing."""

    def __init__(self, model: Model, name: str | None, counted: bool) -> None:
        self.model, self.name, self.counted, self.rows = model, name, counted, 0
        self._column: Column | None = None
        self._random = np.random.default_rng(0)
        # A column per row: its lot in the sample, its time, weight, target and exposure, its margins and its cells.
        self._kept: list[np.ndarray] = []

    @property
    def dated(self) -> bool:
        return self._column is not None and self._column.kind == "date"

    def times(self, frame: Frame) -> np.ndarray | None:
        if self.name is None and (own := self.model.record.spec.time_column) in frame.names:
            self.name = own
        if self.name is None or not frame.rows:
            return None
        if self._column is None:
            name = column_name(frame, self.name, "time_column")
            others = [other for other in frame.names if other != name]
            hints = Hints(numeric=[name], roles=[name], exclude=others, time=name)
            self._column = infer_schema(frame, hints).table.columns[name]
            if self._column.kind == "category":
                raise InputError(f"time_column {brief(name)} must hold numbers or dates")
        return conform(frame, [self._column]).numbers(self._column.name)

    def add(
        self, time: np.ndarray, weight: np.ndarray, labels: np.ndarray, margins: np.ndarray, cells: Sequence[np.ndarray]
    ) -> None:
        rows = np.vstack([self._random.random(len(time)), time, weight, labels, margins, *cells])
        self._kept.append(rows[:, np.isfinite(time) & (weight > 0)])
        self.rows += self._kept[-1].shape[1]
        if sum(part.shape[1] for part in self._kept) > 2 * _MOST_ROWS:
            self._kept = [self._sample()]

    def _sample(self) -> np.ndarray:
        kept = np.hstack(self._kept)
        return kept[:, np.argsort(kept[0])[:_MOST_ROWS]]

    def periods(self, threshold: float) -> list[dict[str, Any]]:
        if not self.rows or self._column is None:
            return []
        kept = self._sample()
        codes, labels = periods(kept[1], self.dated, closely=True)
        found = [{"label": labels[code]} | self._period(kept[:, codes == code], threshold) for code in np.unique(codes)]
        scale = self.rows / kept.shape[1]
        return [period | {count: round(period[count] * scale) for count in ("rows", "labelled")} for period in found]

    def _period(self, kept: np.ndarray, threshold: float) -> dict[str, Any]:
        drift = Drift(self.model, counted=self.counted)
        (_, _, weight, y, exposure), margins, cells = np.split(kept, [5, 5 + len(drift.head.intercept)])
        drift.count(margins, list(cells.astype(np.intp)), weight)
        result, known = drift.result(threshold), ~np.isnan(y)
        worst = {side: max(result[side], key=lambda m: m["psi"], default=None) for side in ("scores", "variables")}
        score, variable = (m and {key: m[key] for key in ("name", "psi", "status")} for m in worst.values())
        found = {"rows": len(y), "labelled": int(known.sum()), "score": score, "variable": variable}
        # One period is never like all of them in a variable of the time itself, nor then in the score.
        timed = [v.name for v in self.model.variables if self.name in v.inputs]
        timeless = {"scores": [], "variables": [m for m in result["variables"] if m["name"] not in timed]}
        found |= {"shifts": shifts(timeless if timed else result), "metrics": None, "calibration": None}
        if known.any():
            scored = Scored(drift.head, margins, y, weight * exposure, self.counted, exposure).take(known)
            found |= {"metrics": scored.metrics(), "calibration": calibration(scored, self.model.record.rows)}
        return found
