"""Monitored rows by period, from a sample of bounded size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting.baseline import trained_rows
from strongvar.gam.metrics import Scored
from strongvar.model import Model
from strongvar.report.calibration import calibration
from strongvar.report.drift import Drift
from strongvar.report.periods import periods
from strongvar.table import Column, Frame, Hints, conform, infer_schema
from strongvar.table.hints import column_name
from strongvar.table.text import brief

_MOST_ROWS = 200_000


class Timeline:
    """Without a `name` it takes the fit's time column, if the rows have it, and otherwise keeps nothing."""

    def __init__(self, model: Model, name: str | None, counted: bool) -> None:
        self.model, self.name, self.counted, self.rows = model, name, counted, 0
        self._column: Column | None = None
        self._random = np.random.default_rng(0)
        # A column per row: its lot in the sample, its time, weight, target and exposure, its margins and its cells.
        self._kept: list[np.ndarray] = []

    def add(
        self, frame: Frame, weight: np.ndarray, labels: np.ndarray, margins: np.ndarray, cells: Sequence[np.ndarray]
    ) -> None:
        if self.name is None and (own := self.model.about.get("settings", {}).get("time_column")) in frame.names:
            self.name = own
        if self.name is None or not frame.rows:
            return
        if self._column is None:
            name = column_name(frame, self.name, "time_column")
            hints = Hints(numeric=[name], roles=[name], exclude=[other for other in frame.names if other != name])
            self._column = infer_schema(frame, hints).table.columns[name]
            if self._column.kind == "category":
                raise InputError(f"time_column {brief(name)} must hold numbers or dates")
        time = conform(frame, [self._column]).numbers(self._column.name)
        rows = np.vstack([self._random.random(frame.rows), time, weight, labels, margins, *cells])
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
        codes, labels = periods(kept[1], self._column.kind == "date")
        found = [{"label": labels[code]} | self._period(kept[:, codes == code], threshold) for code in np.unique(codes)]
        return [period | {"rows": round(period["rows"] * self.rows / kept.shape[1])} for period in found]

    def _period(self, kept: np.ndarray, threshold: float) -> dict[str, Any]:
        drift = Drift(self.model, counted=self.counted)
        (_, _, weight, y, exposure), margins, cells = np.split(kept, [5, 5 + len(drift.head.intercept)])
        drift.count(margins, list(cells.astype(np.intp)), weight)
        result, known = drift.result(threshold), ~np.isnan(y)
        worst = {side: max(result[side], key=lambda m: m["psi"], default=None) for side in ("scores", "variables")}
        score, variable = (m and {key: m[key] for key in ("name", "psi", "status")} for m in worst.values())
        found = {"rows": len(y), "score": score, "variable": variable, "metrics": None, "calibration": None}
        if known.any():
            scored = Scored(drift.head, margins, y, weight * exposure, self.counted, exposure).take(known)
            found |= {"metrics": scored.metrics(), "calibration": calibration(scored, trained_rows(self.model))}
        return found
