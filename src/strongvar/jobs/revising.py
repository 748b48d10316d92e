"""The jobs that come after a fit: an edit, a cut-off, a refit or a review. Each writes the folder of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from strongvar.errors import InputError
from strongvar.jobs.fit import Outcome, conclude
from strongvar.jobs.folder import BINS
from strongvar.model import Model
from strongvar.model.record import UNRECORDED
from strongvar.model.storage import as_saved
from strongvar.parameters.table import ALERTS, SIGNED
from strongvar.report.describing import described
from strongvar.report.page import model_of
from strongvar.report.review import Review
from strongvar.steps.changes import Edits
from strongvar.steps.editing import edit
from strongvar.steps.options import ROLES
from strongvar.steps.refit import refit
from strongvar.steps.rows import Labelled, read_rows
from strongvar.table import Frame

# Those of a job's settings that can overrule a model's. A model file of format 1 remembers none.
_SETTINGS = (
    "weight_kind",
    "base_rate",
    "random_state",
    "max_levels",
    "max_bins",
    "min_bin_share",
    "search_rows",
    "pos_label",
    "n_jobs",
)


@dataclass(frozen=True)
class Revision:
    """A model with labelled rows. `settings` may name their target, their roles and the columns to review."""

    model: Model
    rows: Labelled
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, model: Model, rows: Labelled, settings: Mapping[str, Any]) -> "Revision":
        def overruled(rows: Labelled) -> Labelled:
            roles = [role for role in ROLES if settings.get(role) in Frame(rows.X).names]
            own = {name: settings[name] for name in (*roles, *_SETTINGS) if name in settings}
            return replace(rows, settings=own, validation=rows.validation and overruled(rows.validation))

        return cls(model_of(model), overruled(rows), settings)

    def edit(self, changes: Mapping[str, Any]) -> "Revision":
        """`changes` has fields of `Edits`. The author and the reason are among those, or else among the settings."""
        if not changes.keys() - SIGNED.keys():
            raise InputError("say what to change")
        signed = {name: self.settings.get(name) for name in SIGNED}
        return self._with(edit(self.model, Edits(**{**signed, **changes}), self.rows))

    def refit(self) -> "Revision":
        return self._with(refit(self.model, self.rows)[0])

    def _with(self, model: Model) -> "Revision":
        """It remembers the path of any validation file that was named, and its target, if its format had none."""
        spec, setting = model.record.spec, self.settings.get
        target = setting("target") if UNRECORDED in self.model.record.seen else spec.target
        spec = replace(spec, validation=setting("validation", spec.validation), target=target)
        rows = self.rows if model.record.validation else replace(self.rows, validation=None)
        return replace(self, model=model.recording(spec=spec), rows=rows)

    def summary(self) -> dict[str, Any]:
        """That of its report, which `write_document` takes too."""
        spec, setting = self.model.record.spec, self.settings.get
        named, alerts = map(setting, ("segment", "protected", "champion")), {name: setting(name) for name in ALERTS}
        review = Review.of(Frame(self.rows.X), spec, *named, **alerts)
        given = read_rows(as_saved(self.model), self.rows, review.columns)
        return described(
            given, review, setting("target") or given.model.record.target or "the target", further=setting("samples")
        )

    def write(self, out: str | Path, bins: Any = None) -> Outcome:
        return conclude(self.summary(), self.model, out, {BINS: bins})
