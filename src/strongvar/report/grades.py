"""A report's section on the master scale and the long-run rate."""

from collections.abc import Mapping
from dataclasses import replace

from strongvar.fitting.samples import Sample
from strongvar.model import Model
from strongvar.model.record import TRAINING
from strongvar.model.storage import as_saved
from strongvar.report.grade_tests import JEFFREYS_NOTE, GradeTally, concentration, rate_text, tests_grid
from strongvar.report.sections import Form, Grid, Section
from strongvar.steps.measuring import samples_of, validation_sample, whole_sample
from strongvar.steps.rows import Given, Labelled, read_rows

_ORIGINS = {
    "given": "The scale was given.",
    "scores": "The grades were found from the scores alone, and no outcome chose them.",
    "training": "The grades were found from the scores, such that the training rows' event rate rises over them. "
    "So those rows are no test of them. No other row's outcome chose a bound.",
}
_DEALT = (
    "The rows set aside are ranked by the model as fitted without them. The grades are then filled in that order, with "
    "as many rows as the saved model gives each. So no row's grade owes anything to its own outcome."
)
_INFERRED = (
    "The scale and its shares at development are of all applicants, with the inferred outcomes. The tests are of the "
    "accepted applicants alone."
)
_FOUND = " A grade's probability is the mean of the model's over its rows, as they were then."


def grades_on(model: Model, labelled: Labelled) -> Section | None:
    """The section alone, on these rows."""
    given = read_rows(as_saved(model), labelled)
    return grades_section(given, samples_of(given, whole_sample(given)) | validation_sample(given))


def grades_section(given: Given, samples: Mapping[str, Sample]) -> Section | None:
    model, head = given.model, given.model.additive
    notes, grids = _long_run_notes(model, samples), []
    if grades := head.grades:
        index = concentration(grades.shares, grades.shares)["herfindahl"]
        notes.append(_ORIGINS[grades.origin] + ("" if grades.origin == "given" else _FOUND))
        notes.append(f"The Herfindahl index is {index:z.3f}, where 0 is equal grades and 1 is all rows in one.")
        grids.append(_scale_grid(model))
        for name, sample in samples.items():
            # The grades are of the saved tables, though other tables measure the rows set aside.
            scored = (replace(sample, head=whole_sample(given).head) if name == TRAINING else sample).decided
            tally = GradeTally(grades, scored.counted).add(scored.margins[0], scored.y, scored.weight)
            found = tally.result(model.record.rows, sample.rows.design_effect(scored.y - scored.expected[0]))
            grids.append(tests_grid(f"The {name} rows by grade", found))
        if any(sample.saved for sample in samples.values()):
            notes.append(_DEALT)
        if any(sample.rows.everyone is not None for sample in samples.values()):
            notes.append(_INFERRED)
        notes.append(JEFFREYS_NOTE)
    parts = [word for word, part in (("grades", grades), ("calibration", head.calibration)) if part]
    return {"title": " and ".join(parts).capitalize(), "notes": notes, "grids": grids} if parts else None


def _long_run_notes(model: Model, samples: Mapping[str, Sample]) -> list[str]:
    head = model.additive
    if (found := head.calibration) is None:
        return []
    moved = f"{round(-found.shift * head.scale.factor):+d} points" if head.scale else f"{found.shift:+.3f} in log-odds"
    means = "; ".join(
        f"{rate_text(s.scored.mean(s.scored.expected[0]))} against {rate_text(s.scored.mean(s.scored.y))} "
        f"on the {name} rows"
        for name, s in samples.items()
    )
    return [
        f"The model is calibrated to a long-run rate of {100 * found.rate:g}%, which moves every score by {moved}. "
        "The order of the rows owes nothing to that. A gap between predicted and actual rates, here and elsewhere in "
        f"this report, includes it. The mean probability and the actual rate are {means}."
    ]


def _scale_grid(model: Model) -> Grid:
    ends: dict[str, Form] = {"Probability from": "percent", "Below": "percent"}
    if model.additive.scale:
        ends = {"Fewest points": "count", "Most points": "count"}
    rows: list[list[str | float | None]] = []
    for name, *bounds, probability, share in (row.values() for row in model.master_scale):
        shown = bounds if model.additive.scale else [f"{100 * bound:.4g}%" for bound in bounds]
        rows.append([name, *shown, rate_text(probability), share])
    columns: dict[str, Form] = {"Grade": "text", **ends, "Probability": "percent", "Share": "percent"}
    return {"title": "The master scale", "columns": columns, "rows": rows}
