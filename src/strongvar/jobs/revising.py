"""The jobs that come after a fit: an edit, a cut-off, a refit or a review. Each writes the folder of a model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from strongvar.errors import InputError
from strongvar.estimators.labelled import Labelled
from strongvar.estimators.resuming import estimator_of, resumed
from strongvar.fitting.baseline import at_shares
from strongvar.fitting.samples import measured
from strongvar.jobs.fit import Outcome, conclude
from strongvar.model import Model
from strongvar.parameters.table import ROWS
from strongvar.report.describing import model_of
from strongvar.report.review import Review
from strongvar.report.summary import summarise
from strongvar.table import Frame
from strongvar.training.splits import TRAINING

# A model file of version 1 remembers none of these.
_SETTINGS = (*ROWS, "base_rate", "random_state", "max_levels", "max_bins", "min_bin_share", "search_rows")
_REFITTED = (
    "These figures are of the model's formulas and bins, with tables from the training rows alone. Those that "
    "`strongvar fit` chose on this table never saw the {aside} rows. Any others may have, which flatters them a little."
)


class Revision:
    """A model with labelled rows. `settings` may name their target, their roles and the columns to review."""

    def __init__(self, model: Model, X: Any, y: Any, settings: Mapping[str, Any], history: Any = None) -> None:
        self.X, self.y, self.settings, self.history = X, y, settings, history
        self.estimator = estimator_of(model_of(model))
        own = self.estimator.get_params(deep=False)
        self.estimator.set_params(**{name: settings[name] for name in _SETTINGS if name in settings and name in own})
        self.notices: list[str] = []

    @property
    def model(self) -> Model:
        return model_of(self.estimator)

    def edit(self, changes: Mapping[str, Any]) -> "Revision":
        """`changes` has the keywords of `edit`, and may have a `wording` and a `cutoff`: those of `choose_cutoff`."""
        edits = {name: change for name, change in changes.items() if name not in ("wording", "cutoff")}
        if not changes:
            raise InputError("say what to change")
        if edits:
            self.estimator.edit(self.X, self.y, history=self.history, **edits)
        if "wording" in changes:
            self._classifier("reword")(changes["wording"])
        if "cutoff" in changes:
            choice = {name: x for name, x in changes["cutoff"].items() if name != "most_profit"}
            if changes["cutoff"].get("most_profit") and ("gain" not in choice or choice.keys() - {"gain", "loss"}):
                raise InputError("the most profit is chosen by a gain and a loss, and by nothing else")
            self._classifier("choose_cutoff")(self.X, self.y, history=self.history, **choice)
        return self

    def refit(self, new_from: int = 0) -> "Revision":
        """The model has seen the rows before `new_from`, so only the later ones measure it."""
        old, self.estimator = self.model, resumed(self.estimator, self.model, Frame(self.X).names)
        model = self.estimator.refit(self.X, self.y, model=old, history=self.history).model_
        self.notices += self.estimator.notices_
        if new_from:
            later = Labelled(self.estimator, old, self.X[new_from:], self.y[new_from:], None, self.history)
            before = measured(old, at_shares(later.judged, later.shares))
            self.estimator._adopt(replace(model, about=model.about | {"before_refit": before}))
        return self

    def write(self, out: str | Path, bins: Any = None) -> Outcome:
        """The model's own training rows are split to measure it, and any others measure it as they are."""
        model, setting = self.model, self.settings.get
        review = Review.of(Frame(self.X), setting("segment"), setting("protected"), setting("champion"), model)
        given = Labelled(self.estimator, model, self.X, self.y, None, self.history, review.columns)
        facts: dict[str, Any] = {"target": setting("target", "the target"), "spec": given.spec, "review": review}
        facts["settings"] = {"estimator": type(self.estimator).__name__} | given.estimator.get_params(deep=False)
        if given.taught and (aside := " and ".join(name for name in given.parts if name != TRAINING)):
            whole = given.unflattered(model)
            part = given.refitted(model, given.parts[TRAINING])
            summary = summarise(
                part, given.parts, delivered=(whole, given.rows), note=_REFITTED.format(aside=aside), **facts
            )
        else:
            summary = summarise(given.unflattered(model), {given.name: given.judged}, **facts)
        summary["before_refit"] = model.about.get("before_refit")
        return conclude(summary | {"notices": self.notices}, model, out, bins)

    def _classifier(self, method: str) -> Callable[..., Any]:
        if not hasattr(self.estimator, method):
            raise InputError("only a binary classifier has reasons and a cut-off")
        found: Callable[..., Any] = getattr(self.estimator, method)
        return found
