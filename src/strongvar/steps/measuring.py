"""Which rows measure a model, which of its heads scores them, and the figures that it keeps."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from strongvar.errors import StrongvarWarning
from strongvar.fitting.baseline import population
from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import Alerts
from strongvar.gam.comparing import headline_error
from strongvar.model import Head, Model
from strongvar.model.record import GIVEN, HELD_OUT, NEW, TRAINING, UNSEEN, VALIDATION, Figures, FitRecord
from strongvar.steps.rows import Given
from strongvar.steps.tables import Data, unflattered, with_variables
from strongvar.training.fingerprints import Marks, fingerprint
from strongvar.training.rows import Rows
from strongvar.training.splits import LEAST_ROWS


def whole_sample(given: Given) -> Sample:
    """All of the rows under the saved model."""
    head = given.model.additive
    if given.taught:
        return Sample(unflattered(head, given), population(given.rows, given.spec), train=True)
    return Sample(head, population(given.judged, given.spec), train=False)


def sample_rows(data: Data, name: str, marks: np.ndarray) -> Rows:
    """New rows are measured as they came, with their copies."""
    rows = data.rows.take(np.flatnonzero(marks))
    return population(rows.as_given() if name == NEW else rows, data.spec_of(marks))


def split_samples(head: Head, saved: Head, data: Data, parts: Marks) -> dict[str, Sample]:
    """`head` learned from the training part alone. Its variables take the order of the saved ones."""
    places, samples = {variable.name: at for at, variable in enumerate(saved.variables)}, {}
    head = with_variables(head, sorted(head.variables, key=lambda variable: places.get(variable.name, 0)))
    for name, marks in parts.items():
        if name == TRAINING:
            part = Data.part(data, marks)  # Any inferred outcomes may stay as they are: they measure nothing.
            head, folds = unflattered(head, part), part.rows.folds
            samples[name] = Sample(head, population(part.rows, part.spec), train=True)
            continue
        rows = sample_rows(data, name, marks)
        lagged = name == HELD_OUT and rows.folds.delay > 0 and TRAINING in samples
        samples[name] = (
            Sample(head, replace(rows, folds=folds), False, lagged=True) if lagged else Sample(head, rows, False, saved)
        )
    return samples


def validation_sample(given: Given) -> dict[str, Sample]:
    """Those of the validation rows that the model has not seen. If it has seen them all, they are merely given."""
    if given.validation is None:
        return {}
    validation = replace(given.validation, model=given.model)
    new = validation.fresh
    known = validation.rows.observed
    if new[known].sum() < min(LEAST_ROWS, known.sum()):
        return {GIVEN: Sample(given.model.additive, population(validation.rows, given.spec), train=False)}
    rows = validation.rows.take(np.flatnonzero(new))
    return {VALIDATION: Sample(given.model.additive, population(rows, given.spec), train=False)}


def samples_of(given: Given, whole: Sample) -> dict[str, Sample]:
    """The model's own samples, if these are its rows. Any other rows are a sample for themselves."""
    record = given.model.record
    if given.parts and given.measuring:
        samples = split_samples(given.measuring.additive, whole.head, given, given.parts)
        if given.rows.observed[further := np.flatnonzero(~given.recorded)].any():
            samples[GIVEN] = Sample(whole.head, population(given.rows.take(further), given.spec), train=False)
        return samples | validation_sample(given)
    if given.exact or (given.taught and TRAINING not in record.figures):
        return {TRAINING: whole} | validation_sample(given)
    return {VALIDATION if given.is_validation(given.judged) and not given.novelty[0] else GIVEN: whole}


def judged_name(samples: Mapping[str, object]) -> str:
    """The sample that tells most of rows to come."""
    return next(name for name in (*UNSEEN, *samples) if name in samples)


def usual_alerts(model: Model) -> Alerts | None:
    """Those whose figures a model keeps."""
    return Alerts() if model.record.rare else None


def figures_of(sample: Sample, alerts: Alerts | None, kept: Figures | None = None) -> Figures:
    """Those of any alerts come first. What the model has `kept` of this sample is not measured again."""
    found = kept or sample.scored.metrics()
    if alerts and not found.keys() >= {*alerts.names}:
        found = alerts.leading(found, sample.scored, sample.rows)
    return {name: x if x is None or isinstance(x, int) else float(f"{x:.10g}") for name, x in found.items()}


def with_figures(given: Given, samples: Mapping[str, Sample], before: Model | None = None) -> Model:
    """The model with the figures that it lacks of these samples. It warns of any that it had `before`, and has lost."""
    model, record = given.model, given.model.record
    if before and TRAINING not in record.figures:
        record = replace(record, notices=tuple(n for n in record.notices if n.kind != "figures"))
    if given.validation and VALIDATION in samples:
        if not given.is_validation(given.validation.rows):
            record = record.outdated("other rows took its place", VALIDATION)
        record = replace(
            record, validation=fingerprint([column.name for column in model.needed], given.validation.rows)
        )
    if any(name in UNSEEN for name in samples):
        fresh = {name: sample for name, sample in samples.items() if name not in (*record.figures, GIVEN)}
        figures = record.figures | {name: figures_of(sample, usual_alerts(model)) for name, sample in fresh.items()}
        errors = record.errors | {n: float(f"{headline_error(s.scored, s.rows):.6g}") for n, s in fresh.items()}
        record = replace(record, figures=figures, errors=errors)
    if before:
        renewed = tuple(f"{name}," for name in before.record.unseen if name in record.figures and name != NEW)
        earlier = {
            key: x for key, x in record.earlier.items() if key in before.record.earlier or not key.startswith(renewed)
        }
        record = replace(record, earlier=earlier)
    if before and (
        lost := [
            name
            for name in before.record.unseen
            if name not in record.figures and (name == VALIDATION or NEW not in samples)
        ]
    ):
        changed = f"the scores have changed, so the {' and '.join(lost)} figures are now those of an earlier version"
        warnings.warn(f"{changed}: {_remedy(before.record, record, lost)}", StrongvarWarning, stacklevel=4)
    return replace(model, record=record)


def _remedy(before: FitRecord, after: FitRecord, lost: Collection[str]) -> str:
    if VALIDATION in lost:
        path = before.spec.validation
        return (
            f"{path} is not beside these rows, so give it as `validation`" if path else "give the validation rows too"
        )
    if before.split is None or len(after.edits) == len(before.edits):
        return "validation rows would measure this one"
    table = "the earlier rows followed by those of the refit" if NEW in lost else "the table of the fit"
    return f"give validation rows, or go back to that version and make this edit on {table}"
