"""All that a report says, as plain data. No model is fitted here, and the trace is copied as it is."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from strongvar.errors import spelled
from strongvar.fitting.baseline import unweighted
from strongvar.fitting.samples import Sample
from strongvar.formula.aggregates import Span, aggregate_named
from strongvar.gam.comparing import headline_error
from strongvar.gam.metrics import headline_name
from strongvar.history.relationship import Relationship
from strongvar.model import Model
from strongvar.model.reasons_file import reason_rows
from strongvar.model.record import GIVEN, OUT_OF_TIME, TRAINING, UNSEEN, VALIDATION
from strongvar.report.alerts import alert_summary
from strongvar.report.bin_tables import variable_summaries
from strongvar.report.by_sample import by_sample
from strongvar.report.calibration import calibration
from strongvar.report.dependence import correlations, significance
from strongvar.report.flags import red_flags
from strongvar.report.grades import grades_section
from strongvar.report.performance import performance, shown_classes
from strongvar.report.provenance import hash_of, versions
from strongvar.report.quality import column_quality, sample_facts
from strongvar.report.rejects import rejects_section
from strongvar.report.review import Review, seen_words
from strongvar.report.slices import by_segment, default_segments, stability
from strongvar.report.tables import review_tables
from strongvar.report.target import target_section
from strongvar.search.trace import Trace
from strongvar.steps.alerting import alerts_for
from strongvar.steps.measuring import figures_of, judged_name
from strongvar.steps.rows import Given


def summarise(
    given: Given,
    samples: Mapping[str, Sample],
    whole: Sample,
    measuring: Model | None,
    alike: bool,
    review: Review,
    target: str,
    trace: Trace | None,
) -> dict[str, Any]:
    """The figures are those that the model keeps, and those of any further `samples`. All else is of the samples.

    The bin tables are of the saved model, on the `whole` of the rows. Where another model is `measuring` some samples,
    only one that is `alike` has the same formulas and bins.
    """
    model, head, record, spec = given.model, given.model.additive, given.model.record, given.spec
    name, first = judged_name(samples), next(iter(samples.values()))
    judged, fitted = samples[name], replace(whole, rows=unweighted(given.rows if whole.train else given.judged, spec))
    unseen = judged if name in UNSEEN and (alike or judged.head is whole.head) else None
    variables = variable_summaries(model, fitted, whole, unseen)
    further = {name: sample for name, sample in samples.items() if name not in record.figures}
    review = replace(review, alerts=alerts_for(model, review.alerts, whole))
    metrics = record.figures | {n: figures_of(s, review.alerts, record.figures.get(n)) for n, s in samples.items()}
    metrics = dict(sorted(metrics.items(), key=lambda item: item[0] != TRAINING))
    notices = model.notices
    effects = {name: s.rows.design_effect(s.scored.observed - s.scored.expected) for name, s in samples.items()}
    found = {
        "target": target,
        "version": record.version,
        "parent": record.parent,
        "link": head.link,
        "target_type": head.target_type,
        "classes": [str(label) for label in head.classes],
        "shown_classes": shown_classes(fitted.scored),
        "event": str(head.classes[head.event]) if head.binary else None,
        "mean": fitted.scored.mean(fitted.rows.y),
        "rows": round(fitted.scored.counts.sum()),
        "sampled": given.rows.fraction < 1,
        "weighted": bool(np.ptp(fitted.rows.weight) > 1e-6 * fitted.rows.weight.max()) and not fitted.rows.counted,
        "base_rate": bool(spec.class_shares),
        "columns": {"all": _own(model.names), "read": _own(column.name for column in model.needed)},
        "dictionary": _dictionary(model),
        "samples": {name: sample_facts(sample, _time_column(given)[1]) for name, sample in samples.items()},
        "quality": column_quality(model, fitted.few.rows),
        "histories": list(map(_history, model.histories)),
        "intercept": head.intercept.tolist(),
        "loss": f"tweedie (power {head.loss.power:g})" if head.loss.name == "tweedie" else head.loss.name,
        "exposure": head.exposure.text() if head.exposure else None,
        "base": float(head.expected(head.intercept[:, None])[0, 0]),
        "offset": head.offset.text() if head.offset else None,
        "scale": head.scale and asdict(head.scale) | {"base": head.scale.base_points(head.intercept[0])},
        "unseen_policy": model.unseen,
        "reasons": _reasons(model),
        "monitored": record.baseline is not None,
        "graded": head.grades is not None,
        "long_run_rate": head.calibration and head.calibration.rate,
        "inferred": record.inference is not None,
        "refits": record.refits,
        "label_delay": record.spec.label_delay,
        "headline": headline_name(head),
        "unseen": next((name for name in UNSEEN if name in metrics), None),
        "judged": name,
        "first": next(iter(samples)),
        "refitted": measuring is not None and judged.head is not whole.head,
        "alike": alike,
        "lifts": unseen is not None,
        "leaks": [notice.subject for notice in notices if notice.kind == "leak"],
        "warnings": [spelled(notice.text) for notice in notices if notice.warns],
        "note": _note(given, list(metrics)),
        "notices": list(dict.fromkeys(map(spelled, [*(notice.text for notice in notices), *given.notices]))),
        "metrics": metrics,
        "alerts": review.alerts and alert_summary(review.alerts, samples, metrics),
        "earlier": record.earlier,
        "errors": record.errors | {name: headline_error(s.scored, s.rows) for name, s in further.items()},
        "performance": {name: performance(sample.scored, effects[name]) for name, sample in samples.items()},
        "calibration": {
            name: calibration(sample.scored, record.rows, effects[name])
            for name, sample in samples.items()
            if not sample.train
        },
        "edits": model.edits,
        "sections": {
            "target": target_section(model),
            "rejects": rejects_section(given, samples),
            "grades": grades_section(given, samples),
        },
        "before_refit": record.before_refit,
        "variables": variables,
        "column_importances": model.column_importances,
        "dependence": _dependence(
            [v["name"] for v in variables], (first if alike else whole).few, unseen and unseen.few
        ),
        "stability": stability(measuring or replace(model, head=whole.head), samples, *_time_column(given)),
        "segments": [
            by_segment(judged, n) for n in review.within(judged).segments or default_segments(model, judged.rows.table)
        ],
        "trace": trace and asdict(trace),
        "data_hash": hash_of(given.rows),
        "settings": record.spec.parameters,
        "chosen_settings": {name: text for name, text in record.spec.parameters.items() if name in record.spec.chosen},
        "versions": versions(),
    } | review.within(judged).summary(judged, first if unseen else None)
    found["by_sample"] = by_sample(found, model, samples, whole)
    found["flags"] = red_flags(found, model)
    return found | {"tables": review_tables(found)}


def _dictionary(model: Model) -> list[dict[str, Any]]:
    """Those that the model reads come first."""
    read, ways = {name for variable in model.variables for name in variable.columns}, model.record.spec.monotone
    rows = [
        asdict(entry) | {"column": name, "read": name in read, "direction": ways.get(name, entry.direction)}
        for name, entry in model.dictionary.items()
    ]
    return sorted(rows, key=lambda row: not row["read"])


def _reasons(model: Model) -> dict[str, Any] | None:
    """Without the bins that have no words of their own."""
    if "reasons" not in model.includes:
        return None
    rows = [row | {"worded": row["input"] in model.wording} for row in reason_rows(model)]
    reference = "marginal" if model.additive.marginal and model.reference == "average" else model.reference
    return {"reference": reference, "rows": [row for row in rows if row["reason"] or row["code"]]}


def _own(names: Iterable[str]) -> int:
    return sum(not aggregate_named(name) for name in names)


def _history(known: Relationship) -> dict[str, Any]:
    times = {"time": known.time and known.time.name, "event_time": known.event_time and known.event_time.name}
    delay = known.delay if Span.read(known.delay).ticks else None
    read = {"timing": known.timing, "columns": {column.name: column.kind for column in known.columns}}
    terms = {"keys": dict(known.keys), **times, "delay": delay, **read}
    return {"name": known.name, **terms, "aggregates": list(known.formulas)}


def _note(given: Given, names: list[str]) -> str:
    record, unseen = given.model.record, [name for name in names if name in UNSEEN]
    notes = [record.note] if unseen and record.note else []
    if own := " and ".join(
        name for name in unseen if not record.note or name == VALIDATION or name not in record.figures
    ):
        notes.append(f"The {own} figures are of the model as saved. Its fit did not see those rows.")
    if OUT_OF_TIME in names:
        notes.append("Expect the out-of-time figures of later rows.")
    if GIVEN in names:
        notes.append(
            seen_words(
                given if given.validation is None or not given.taught else replace(given.validation, model=given.model)
            )
        )
    elif not unseen:
        notes.append("No rows were held out: the model has seen all of these training rows, so the figures flatter it.")
    if given.inference:
        notes.append("The figures are of accepted applicants alone, whose outcomes are known.")
    return " ".join(notes)


def _dependence(names: list[str], fitted: Sample, unseen: Sample | None) -> dict[str, Any] | None:
    if not names:
        return None
    order = [[variable.name for variable in fitted.head.variables].index(name) for name in names]
    matrix, inflation = correlations(fitted)
    tests = [significance(sample) if sample else [None] * len(names) for sample in (fitted, unseen)]
    rows = [{"vif": inflation[at], "fitted": tests[0][at], "unseen": tests[1][at]} for at in order]
    return {"correlations": matrix[np.ix_(order, order)].tolist(), "rows": rows}


def _time_column(given: Given) -> tuple[str | None, bool]:
    """The column that tells the periods, and whether it holds dates. Without a time column, any date will do."""
    if (name := given.terms.roles.time) is None:
        return next((name for name, column in given.rows.table.columns.items() if column.kind == "date"), None), True
    return name, any(column.name == name and column.kind == "date" for column in given.terms.columns)
