"""A fit: a search of the training rows, and a model that remembers it."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.errors import StrongvarWarning
from strongvar.fitting import pipeline
from strongvar.fitting.features import value_outputs
from strongvar.fitting.link import multiplies
from strongvar.fitting.loading import with_loading
from strongvar.fitting.pipeline import Fitted
from strongvar.fitting.samples import Sample
from strongvar.gam.families import family_for
from strongvar.model import Head, Model, Scale, Variable
from strongvar.model.inference import MARKERS, inference_in
from strongvar.model.reasons_file import read_wording
from strongvar.model.record import FitRecord, FitSpec, Notice
from strongvar.model.wording import can_be_worded
from strongvar.parameters.kinds import built_from
from strongvar.scorecard import fitting as scorecard
from strongvar.scorecard.binning import Limits
from strongvar.search.settings import Settings
from strongvar.search.trace import MET, Progress, Trace
from strongvar.steps.cutting import check_event
from strongvar.steps.dictionary import completed, units_in
from strongvar.steps.lineage import definition_in
from strongvar.steps.options import Options, controlled, specified, texts_of
from strongvar.steps.reading import Reader
from strongvar.steps.tables import Data, Tables, concluded, with_variables
from strongvar.table import Column, Table, Target
from strongvar.table.hints import column_name
from strongvar.table.leaks import find_leaks
from strongvar.table.losses import Loss
from strongvar.table.text import brief
from strongvar.training.fingerprints import fingerprint
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

_FEW_ROWS = 50
_MULTIPLIES = "effects on the target multiply, so with loss='poisson' the variables add up to its logarithm"
_LEAK = "gives the target away, and is a suspected leak: exclude any column of it that is unknown at scoring"


def fit(
    reader: Reader,
    training: Training,
    progress: Progress,
    *,
    options: Options | None = None,
    whole: Rows | None = None,
    validation: Rows | None = None,
) -> tuple[Model, Fitted]:
    """`whole` has the training rows and any that were set aside. `validation` rows tell the search when to stop."""
    options, terms, whole = options or reader.options, training.spec, whole or training.rows
    dictionary = {n: entry for n, entry in completed(options, reader.frame, reader.plain).items() if n not in MARKERS}
    settings = replace(controlled(options, reader.frame, training, whole, reader.logs), units=units_in(dictionary))
    # Settings that apply only once the model is there are tried first on an empty one.
    model = replace(_empty(reader, training, settings), dictionary=dictionary)
    if options.scorecard:
        check_event(model, whole, options.values)
    with Threads(options("n_jobs")) as threads:
        source = training.source or MemorySource(training.rows, threads)
        if (loss := options("loss")) == "auto":
            positive = all(rows.y.min(initial=0) >= 0 for rows in (whole, validation) if rows is not None)
            loss = "poisson" if positive and multiplies(training, source, settings, threads) else "squared"
        if loss and loss != terms.roles.loss.name:
            training = _under(Loss(loss, chosen=True), training)
        if options.scorecard:
            scale = Scale(*(float(options(name)) for name in ("scale_points", "scale_odds", "points_to_double")))
            design = scorecard.Design(built_from(Limits, options.values), scale, whole)
            fitted = scorecard.fit(training, source, settings, design, threads, validation, progress)
        else:
            fitted = pipeline.fit(training, source, settings, threads, validation, progress)
        head, loading = with_loading(fitted.head, source)
    data = Data(fitted.rows, training.source, model.record.spec, options("n_jobs"))
    sampled = tuple(notice for notice in fitted.warnings if notice.kind == "sample")
    own = fitted.warnings if head.variables else (Notice(_why_empty(training, bool(sampled)), "variable"), *sampled)
    own += leaks_among(head.variables, head, fitted.rows, training.schema.leaks)
    own += _unmet(settings, fitted.trace)
    for notice in own:
        warnings.warn(notice.text, StrongvarWarning, stacklevel=4)
    trace, schema = fitted.trace, training.schema
    trace.notices += [*schema.notices, *(notice.text for notice in own)]
    trace.leaks, trace.unused = (
        [*schema.leaks, *(n.subject for n in own if n.kind == "leak")],
        schema.left_out | trace.unused,
    )
    told = {notice.text: notice for notice in (*training.warnings, *own)}
    # A row's label in the user's index may be a person's id.
    notices = tuple(told.get(text) or Notice(re.sub(r" \(index .*?\)", "", text)) for text in trace.notices)
    if terms.roles.time in trace.unused:
        trace.unused[terms.roles.time] = "the row's time"
    trace.notices += filter(None, [loading])
    definition = definition_in(reader.frame, reader.y, reader.plain.places)
    model = replace(model, histories=terms.histories).recording(notices=notices, definition=definition)
    model = concluded(model, Tables(head, fitted.evidence, loading), data)
    model = replace(model, outputs=value_outputs(model.additive)) if options("output") == "value" else model
    return model.configure(wording=model.wording, codes=model.codes), fitted


def _unmet(settings: Settings, trace: Trace) -> tuple[Notice, ...]:
    """A warning, if the search stopped short of the user's requirement."""
    if settings.requirement is None or trace.stopped == MET:
        return ()
    text = f"the search stopped before it met the requirement: {trace.stopped}"
    losses = [step.held_out_loss for step in trace.rounds if step.held_out_loss is not None]
    if not callable(settings.requirement):
        found = f"the lowest was {min(losses):.5g}" if losses else "no rows were held out"
        text += f". It asks for a held-out loss of {settings.requirement:g}, and {found}"
    return (Notice(text, "requirement"),)


def _under(loss: Loss, training: Training) -> Training:
    """Under a loss that the rows chose, in place of the squared error that they were read for."""
    spec, schema = training.spec, training.schema
    notices = (*(text for text in schema.notices if f"loss={loss.name!r}" not in text), _MULTIPLIES)
    spec = replace(spec, roles=replace(spec.roles, loss=loss))
    return replace(training, spec=spec, schema=replace(schema, notices=notices))


def having_seen(model: Model, rows: Rows, source: RowSource | None = None) -> Model:
    """With the fingerprint of a further table that taught it, or chose anything in it."""
    known = fingerprint([column.name for column in model.needed], rows, source)
    live_from = model.record.live_from
    if rows.folds.delay and rows.time is not None:
        live_from = max(float(rows.folds.known(rows.time).max()), live_from or -np.inf)
    return model.recording(seen=(*model.record.seen, known), live_from=live_from)


def leaks_among(variables: Sequence[Variable], head: Head, rows: Rows, known: Collection[str]) -> tuple[Notice, ...]:
    """Warnings of the formulas that give the target away, though none of their columns is `known` to on its own."""
    derived = [v for v in variables if len(v.inputs) > 1 and {v.formula, *v.inputs}.isdisjoint(known)]
    few = Sample(with_variables(head, derived), rows.known(), train=True).few
    values = {f"{v.formula}\0": x[0] for v, x in zip(derived, few.contributions, strict=True)}
    for v in derived:  # Bins may blur what a plain ratio of their two columns tells.
        if [few.rows.table.columns[name].kind for name in v.inputs] == ["number"] * 2:
            with np.errstate(all="ignore"):
                values[f"{v.formula}\0ratio"] = np.divide(*map(few.rows.table.numbers, v.inputs))
    titles = {v.formula: v.title for v in derived}
    table = Table({name: Column(name, "number") for name in values}, values, len(few.rows))
    found = dict.fromkeys(name.rpartition("\0")[0] for name in find_leaks(table, Target(few.rows.y, head.classes)))
    return tuple(Notice(f"{titles[name]} {_LEAK}", "leak", name) for name in found)


def _empty(reader: Reader, training: Training, settings: Settings) -> Model:
    options, frame, terms, roles = reader.options, reader.frame, training.spec, training.spec.roles
    head = Head(family_for(len(terms.classes)).link, np.zeros(1), (), terms.classes, terms.event)
    keys = [column.name for column in terms.repeats.columns if column.name in training.schema.left_out]
    encoding = training.frame.origin.encoding
    spec = replace(
        specified(FitSpec(), options.values, frame, head),
        encoding=None if not encoding or encoding.startswith("utf") else encoding,
        time_column=roles.time,
        label_delay=roles.label_delay,
        weighted=reader.weighted,
        role_columns=tuple(column for column in terms.columns if column.name in (roles.group, roles.time)),
        found_group=keys[0] if keys else None,
        class_weights=reader.class_weights,
        monotone=dict(settings.monotone),
        ban=tuple(settings.ban),
        parameters=texts_of(options.values),
        chosen=options.chosen,
    )
    usable = (*training.rows.table.columns, roles.offset, roles.exposure)
    columns = tuple(column for column in terms.columns if column.name in usable)

    def worded(given: dict[Any, str]) -> dict[str, str]:
        return {
            key
            if isinstance(key, str) and can_be_worded(key, terms.names)
            else column_name(frame, key, "wording"): words
            for key, words in given.items()
        }

    wording, codes = map(worded, read_wording(options("wording")))
    scoring = {"unseen": options("unseen"), "reference": options("reference") or "average"}
    record = FitRecord(spec=spec, inference=inference_in(training.frame))
    names = tuple(name for name in terms.names if name not in MARKERS)
    return Model(names, columns, head, wording=wording, codes=codes, record=record, **scoring)


def _why_empty(training: Training, sampled: bool) -> str:
    rows, classes = training.rows.known(), len(training.target.classes)
    evidence = float(rows.weight.sum())
    rarest = int(np.bincount(rows.y.astype(np.intp)).min()) if classes else len(rows)
    if not rows.table.columns:
        reasons = list(training.schema.left_out.items())
        why = "every column is left out (" + "; ".join(f"{brief(n)}: {reason}" for n, reason in reasons[:3]) + ")"
    elif not classes and rows.y.min() == rows.y.max():
        why = "the target never varies"
    elif sampled:
        why = "no column stands out from chance in the sample that was searched"
    elif not rows.counted and rows.weight.min() < rows.weight.max():
        why = (
            f"as sampling weights, the weights leave the evidence of {evidence:,.0f} rows, and no column stands out in "
            "those. If a weight is the number of rows that its row stands for, set weight_kind to 'count'"
        )
    elif not rows.counted and rarest < _FEW_ROWS:
        of = f", {rarest} of them in the rarest class," if classes else ""
        why = f"{len(rows):,} rows{of} are too few for any column to stand out from chance"
    else:
        why = "no column, ratio or cross predicts the target better than chance"
    return f"the model is empty, and gives every row the same score: {why}"
