"""A refit: measuring a model on further rows, and then letting its tables learn from them."""

import warnings
from dataclasses import replace

import numpy as np

from strongvar.datasets.sampling import header
from strongvar.errors import InputError, StrongvarWarning
from strongvar.fitting.controls import check_constraints
from strongvar.fitting.samples import Sample
from strongvar.model import Model
from strongvar.model.record import NEW, TRAINING, VALIDATION, Figures, Split
from strongvar.model.storage import next_version
from strongvar.steps.fit import having_seen
from strongvar.steps.lineage import check_same_target
from strongvar.steps.measuring import figures_of, sample_rows, usual_alerts, validation_sample, with_figures
from strongvar.steps.options import directions
from strongvar.steps.rows import Given, Labelled, read_rows
from strongvar.steps.tables import concluded, fit_tables
from strongvar.table.hints import listed
from strongvar.training.fingerprints import located, packed_parts
from strongvar.training.passes import Unsharded
from strongvar.training.splits import LEAST_ROWS

_BEFORE = "These figures are of the model before it learned from the new rows. The saved model has learned from them."
_MET = " A new row of a group that the model has met counts too, and flatters them if it repeats that group's outcome."
_ASSUMED = "these rows are weighted to the base rate, which hides any change in it: give a new one as `base_rate`"


def refit(model: Model, labelled: Labelled) -> tuple[Model, list[str]]:
    """The next version, and notices of what these rows held."""
    check_same_target(model.record.definition, header(labelled.X, labelled.y), labelled.y)
    given = read_rows(old := next_version(model), labelled)
    if old.record.inference and not given.inference:
        raise InputError(
            "the model learned from declined applicants too, and these rows have none: infer the outcomes of this "
            "period's declined first, or fit anew on the accepted alone"
        )
    if given.unweighed:
        message = "the model was fitted with weights, and these rows have none, so each counts once"
        warnings.warn(message, StrongvarWarning, stacklevel=3)
    tables = fit_tables(old.additive, given, 0.0 if given.alone else old.record.rows)
    new = concluded(old.recording(spec=given.spec, inference=given.inference or old.record.inference), tables, given)
    _check(new, labelled)
    seen, novel = given.novelty
    timely = given.fresh[given.rows.observed].sum() >= LEAST_ROWS
    fresh = given.fresh if timely else novel
    record = replace(new.record, refits=old.record.refits + (not given.alone), before_refit=None)
    samples, step = {}, f"refit {old.record.refits + 1}"
    if fresh.any():
        sample = Sample(old.additive, sample_rows(given, NEW, fresh), train=False)
        record = replace(record.outdated(step), before_refit=_with_means(sample, new), split=None, note="")
        new = learned_from(replace(new, record=record), given)
        if seen is not None and timely:
            samples, note = {NEW: sample}, _BEFORE + _MET * given.rows.grouped
            new = new.recording(note=note, split=_split(new, given, fresh))
    elif given.exact and given.spec == old.record.spec and np.isclose(tables.evidence, old.record.rows, rtol=1e-3):
        new = replace(new, record=record.outdated(step, VALIDATION, *[] if record.split else [TRAINING]))
    else:  # Seen rows, but fewer, or with other labels or weights.
        new = learned_from(replace(new, record=replace(record.outdated(step), split=None, note="")), given)
    if given.unweighed:  # Later steps are to recognise these rows as they came.
        new = new.recording(spec=replace(new.record.spec, weighted=False))
    given, assumed = replace(given, model=new), [_ASSUMED] * bool(samples and given.spec.class_shares)
    return with_figures(given, samples | validation_sample(given), old), [*given.notices, *assumed]


def learned_from(model: Model, given: Given) -> Model:
    """With these rows among those that it has seen. They stand for any table that they hold, and are no validation."""
    record = model.record
    earlier = tuple(known for known in record.seen if not given.rows_of(known, located(known, given.rows)).any())
    validation = None if record.validation and located(record.validation, given.judged) else record.validation
    return having_seen(model.recording(seen=earlier, validation=validation), given.rows, given.source)


def _split(model: Model, given: Given, fresh: np.ndarray) -> Split | None:
    """The version before measures the new rows from now on. Its training rows are those of its last table."""
    if given.source:
        return None
    marks = {NEW: fresh, TRAINING: given.rows_of(given.model.record.seen[-1], given.own)}
    parts = packed_parts(model.record.seen[-1], Unsharded(given.rows), lambda rows: marks)
    return Split(parts, given.model.additive, given.model.record.baseline, alike=True)


def _with_means(sample: Sample, model: Model) -> Figures:
    scored = sample.scored
    means = {"observed": scored.y, "predicted": scored.expected[0]} if not sample.head.multiclass else {}
    return figures_of(sample, usual_alerts(model)) | {
        name: float(f"{scored.mean(x):.10g}") for name, x in means.items()
    }


def _check(model: Model, labelled: Labelled) -> None:
    """Against its own constraints, and any that came with these rows."""
    setting, histories = labelled.settings.get, [known.name for known in model.histories]
    asked = directions(setting("monotone"), header(labelled.X, labelled.y), model.columns, histories)
    barred = [name for name in (*listed(setting("exclude")), *listed(setting("protected"))) if isinstance(name, str)]
    check_constraints(model.additive, asked | model.record.spec.monotone, barred)
