"""An edit: a modeller's changes, one at a time, each with its cost on rows that it did not learn from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.errors import InputError, prefixed
from strongvar.fitting.baseline import few_of, population
from strongvar.fitting.by_hand import as_fitted, by_hand, with_tables
from strongvar.fitting.long_run import uncalibrated
from strongvar.fitting.samples import Sample
from strongvar.gam.comparing import headline_error
from strongvar.gam.metrics import headline_name
from strongvar.model import Head, Model, Variable
from strongvar.model.lines import REACH
from strongvar.model.reasons_file import read_wording
from strongvar.model.record import GIVEN, TRAINING, UNSEEN, Change, Cost, Figures, Split
from strongvar.model.storage import next_version
from strongvar.steps.changes import Changes, Edits, Step
from strongvar.steps.cutting import decisions, with_cutoff
from strongvar.steps.developing import NO_SAMPLE, RECUT_BINS
from strongvar.steps.fit import having_seen, leaks_among
from strongvar.steps.grading import recalibrated, with_grades
from strongvar.steps.measuring import (
    judged_name,
    sample_rows,
    samples_of,
    validation_sample,
    whole_sample,
    with_figures,
)
from strongvar.steps.refit import learned_from
from strongvar.steps.rows import Given, Labelled, read_rows
from strongvar.steps.tables import (
    Data,
    Tables,
    by_importance,
    concluded,
    fit_tables,
    leveled,
    unflattered,
    with_variables,
)
from strongvar.training.fingerprints import packed_parts
from strongvar.training.passes import Unsharded
from strongvar.training.splits import Order, set_aside

# New tables from a smaller share of the training rows would quietly make a worse model.
_LEAST_SHARE = 0.5
# A model that only measures one edit takes no more rows than this, so that the edit is quicker than a fit.
_MOST_MEASURED = 120_000
# The figures that a recalibration changes.
_OF_LEVEL = ("log loss", "Brier")


def edit(model: Model, edits: Edits, labelled: Labelled | None) -> Model:
    """The next version, or the model itself if nothing changes. Only a wording needs no rows."""
    new, given = next_version(model), None
    if labelled:
        stakes = [x for name, x in (edits.cutoff or {}).items() if name in ("gain", "loss") and isinstance(x, str)]
        given = read_rows(new, labelled, stakes, wide=bool(edits.add or edits.bins))
        # Rows that were appended to its table are for a refit to learn from.
        own = given
        if given.parts and not given.recorded.all():
            own = replace(given, rows=given.rows.take(np.flatnonzero(given.recorded)))
        steps = list(Changes(own).steps(edits))
        if steps and given.inference not in (None, new.record.inference):
            raise InputError(
                "the model did not learn from these inferred outcomes: edit it on its own rows, or fit anew on these"
            )
        if given.unweighed and (given.taught or any(step.refits for step in steps)):
            raise InputError("the model was fitted with weights, so give these rows theirs")
        new = _Editor(own, steps).edited() if steps else new
        if edits.long_run_rate is not None:
            new = _recalibrated(replace(given, model=new), edits.long_run_rate, labelled.settings)
        if edits.grades is not None:
            new = _logged(*with_grades(replace(given, model=new), edits.grades, labelled.settings))
    if edits.wording is not None:
        texts, codes = read_wording(edits.wording)
        new.named_outputs("reasons")  # Refuses a model that has none.
        new = _logged(
            new.configure(wording=texts, codes=codes),
            f"gave reasons their words ({len(texts)}) and codes ({len(codes)})",
        )
    if labelled and given and edits.cutoff is not None:
        new = _logged(*with_cutoff(replace(given, model=new), edits.cutoff, labelled.settings))
    if len(new.record.edits) == len(model.record.edits):
        return model
    new = _signed(new, len(model.record.edits), edits)
    if given and replace(edits, wording=None, author=None, reason=None) != Edits():
        given = replace(given, model=new)
        measurable = given.parts or given.validation or new.record.validation
        new = with_figures(
            given, samples_of(given, whole_sample(given)) | validation_sample(given) if measurable else {}, model
        )
    return new


def _recalibrated(given: Given, rate: float, settings: Mapping[str, Any]) -> Model:
    """The order stays, and so do the figures of ranks. The others are to be measured again, or else are unknown."""
    model, words = recalibrated(given, rate, settings)
    sides = (given, replace(given, model=model))
    before, after = (samples_of(side, whole_sample(side)) | validation_sample(side) for side in sides)
    name, record = judged_name(after), model.record
    renewed = after if name in UNSEEN and (given.parts or given.validation or record.validation) else {}
    figures = {n: found | dict.fromkeys(_OF_LEVEL) for n, found in record.figures.items() if n not in renewed}
    errors = {n: error for n, error in record.errors.items() if n in figures}
    cost = _cost((name, before[name]), (name, after[name]), rates=False)
    return _logged(model.recording(figures=figures, errors=errors, before_refit=None), words, cost)


def _signed(model: Model, first: int, edits: Edits) -> Model:
    """With their author and reason on the logged changes from the `first` on."""
    given = {"author": edits.author or "", "reason": edits.reason or ""}
    if wrong := [name for name, text in given.items() if not isinstance(text, str)]:
        raise InputError(f"`{wrong[0]}` must be text")
    log = model.record.edits
    signed = (replace(change, author=given["author"], reason=given["reason"]) for change in log[first:])
    return model.recording(edits=(*log[:first], *signed))


def _logged(model: Model, words: str, cost: Cost | None = None) -> Model:
    return model.recording(edits=(*model.record.edits, Change(words, cost)))


@dataclass(frozen=True, eq=False)
class _Track:
    """A model that takes the changes, with the rows that it may learn from. `fitted` is its head before the last ones.

    The rows may have `taught` it, and its tables may rest on them `alone`.
    """

    model: Model
    data: Data
    taught: bool
    alone: bool
    fitted: Head
    evidence: float = 0.0
    loading: str | None = None

    def honest(self, head: Head) -> Head:
        return unflattered(head, self.data) if self.taught else head

    def settled(self, refit: bool) -> "_Track":
        """With tables for its present variables, under their rules."""
        head, evidence, loading = self.model.additive, self.evidence, self.loading
        if refit:
            # The weights of a sub-score are learned again, under the constraints as the changes have left them.
            spec = replace(self.data.spec, monotone=self.model.record.spec.monotone)
            head, evidence, loading, _ = fit_tables(
                uncalibrated(head), Data(self.data.rows, self.data.source, spec, self.data.n_jobs)
            )
            if not self.alone:
                head = _carried(self, head)
        head = by_hand(head, self.model.record.spec.monotone)
        if refit and self.fitted.calibration:
            head = leveled(self.honest(self.fitted), head, self.data)
        return replace(self, model=replace(self.model, head=head), fitted=head, evidence=evidence, loading=loading)

    def concluded(self, start: Model) -> Model:
        evidence = self.evidence and (self.evidence if self.alone else start.record.rows)
        tables = Tables(by_importance(self.honest(self.model.additive)), evidence, self.loading)
        return concluded(self.model, tables, self.data, None if self.alone else self.honest(start.additive))


class _Editor:
    """The saved model takes each change on all rows, and a measuring model takes it on their training part.

    That is the model's own, or else one for this edit alone, whose figures are of rows that chose the variables.
    """

    def __init__(self, given: Given, steps: list[Step]) -> None:
        self.given, self.steps, self.refits = given, steps, any(step.refits for step in steps)
        model, self.parts = given.model.recording(spec=given.spec) if self.refits else given.model, given.parts
        self.alike = bool(model.record.split and model.record.split.alike)
        head = whole_sample(given).head if model.additive.cutoff is not None or not self.refits else model.additive
        self.saved = _Track(replace(model, head=head), given, given.taught, given.alone, head)
        self.measuring: _Track | None = None
        self.lasting = given.measuring is not None and (TRAINING in self.parts or not self.refits)
        if given.measuring and self.lasting:
            part = (
                given.part(self.parts[TRAINING])
                if TRAINING in self.parts
                else Data(given.rows, None, given.spec, given.n_jobs)
            )
            alone = TRAINING in self.parts and not model.record.refits
            self.measuring = _Track(
                given.measuring.recording(spec=model.record.spec),
                part,
                TRAINING in self.parts,
                alone,
                given.measuring.additive,
            )
            if self.refits and not part.rows.observed.all():  # Inferred anew, they must be the same on both sides.
                self.measuring = self.measuring.settled(True)
        elif self.refits and given.validation is None:
            order = Order.of(given.rows.table) if given.rows.time is None else None
            self.parts = set_aside(given.rows, bool(given.terms.classes), given.spec.random_state, order)
            if len(given.rows) > _MOST_MEASURED:
                few = given.rows.draw <= np.partition(given.rows.draw, _MOST_MEASURED)[_MOST_MEASURED]
                self.parts = {name: marks & few for name, marks in self.parts.items() if (marks & few).any()}
            if len(self.parts) > 1 and TRAINING in self.parts:
                self.measuring = _Track(model, given.part(self.parts[TRAINING]), True, True, model.additive).settled(
                    True
                )

    def edited(self) -> Model:
        start, before = self.given.model, self._view()
        # The saved model's tables are fitted once, at the end, unless each change's cost needs them.
        eager = self.given.validation is not None or start.additive.cutoff is not None or not self.measuring
        pending, log = False, []
        for step in self.steps:
            with prefixed(f"cannot {step.failure}:"):
                if pending and not step.refits:
                    self.saved, pending = self.saved.settled(refit=True), False
                flat = self._flat()
                if not (words := self._take(step)):
                    continue
                pending = step.refits and not eager
                self.saved = self.saved if pending else self.saved.settled(step.refits)
            if flattened := ", ".join(sorted(self._flat() - flat)):
                words += f"; {flattened} then scores every row alike"
            log.append(Change(words, _cost(before, after := self._view())))
            before = after
        self.saved = self.saved.settled(refit=True) if pending else self.saved
        if 0 < self.saved.evidence < _LEAST_SHARE * start.record.rows and not (
            start.record.refits and self.given.taught
        ):
            raise InputError(
                f"cannot {self.steps[0].failure}: that refits the tables, and these rows are worth "
                f"{self.saved.evidence:,.0f} where the model had {start.record.rows:,.0f}: pass its training rows"
            )
        return self._recorded(log) if log else start

    def _take(self, step: Step) -> str | None:
        """The change in words, if there is one. A measuring model that cannot follow is given up."""
        measuring, changed = self.measuring, None
        if measuring:
            with suppress(InputError):
                changed = self._measured(measuring, step)
        if not (found := step.change(self.saved.model, self.given)):
            return None
        self.saved, self.measuring = replace(self.saved, model=found[0]), changed
        return found[1]

    def _measured(self, track: _Track, step: Step) -> _Track:
        """Given bins may owe something to the measuring rows, so they count only if recut ones do no worse."""
        changes = [change(track.model, track.data) for change in filter(None, (step.change, step.recut))]
        tracks = [replace(track, model=found[0]).settled(step.refits) for found in changes if found]
        if len(tracks) < 2:
            return tracks[0] if tracks else track
        lower = min(tracks, key=lambda each: self._aside(each).scored.headline or 0)
        self.alike &= lower is tracks[0]
        return lower

    def _aside(self, track: _Track) -> Sample:
        rows = sample_rows(self.given, name := judged_name(self.parts), self.parts[name])
        return Sample(track.model.additive, rows, False, self.saved.model.additive)

    def _view(self) -> tuple[str, Sample] | None:
        """The rows that tell a change's cost, as the model stands."""
        given = replace(self.given, model=replace(self.given.model, head=self.saved.model.additive))
        if given.validation:
            return next(iter(validation_sample(given).items()))
        seen = TRAINING if self.given.taught else GIVEN
        if self.measuring and self.parts:
            return judged_name(self.parts) if self.lasting else seen, self._aside(self.measuring)
        if self.refits:
            return None
        return seen, Sample(self.saved.model.additive, population(self.given.rows, self.given.spec), self.given.taught)

    def _flat(self) -> set[str]:
        model = (self.measuring if self.refits and self.measuring else self.saved).model
        return {variable.name for variable in model.variables if np.ptp(variable.learned_values) < 1e-9}

    def _recorded(self, log: list[Change]) -> Model:
        given, start = self.given, self.given.model
        model, split, note = self.saved.concluded(start), start.record.split, start.record.note
        record = replace(
            model.record.outdated(f"edit {len(start.record.edits) + 1}"),
            edits=(*start.record.edits, *log),
            before_refit=None,
            split=None,
            note="",
        )
        added = [v for v in model.variables if v.formula not in {old.formula for old in start.variables}]
        leaks = leaks_among(added, model.additive, given.rows, [notice.subject for notice in record.notices])
        model = replace(model, record=replace(record, notices=(*record.notices, *leaks)))
        if self.refits and not given.taught:
            return learned_from(model.recording(refits=record.refits + 1), given)
        if given.own and (start.needed != model.needed or not record.seen[-1].rows):
            # From now on, its rows need only the columns that it still reads.
            model = having_seen(model.recording(seen=record.seen[:-1]), given.rows.take(given.own, lazily=True))
        if not (split and self.lasting and self.measuring and given.measuring):
            return model
        parts, measuring = split.parts, self.measuring.concluded(given.measuring)
        if given.own:
            marks = {name: found[given.own] for name, found in self.parts.items()}
            parts = packed_parts(
                model.record.seen[-1], Unsharded(given.rows.take(given.own, lazily=True)), lambda rows: marks
            )
        if split.alike and not self.alike:
            aside = " and ".join(name for name in self.parts if name != TRAINING)
            note = RECUT_BINS.format(aside=aside) + "".join(note.partition(NO_SAMPLE)[1:])
        return model.recording(split=Split(parts, measuring.additive, measuring.record.baseline, self.alike), note=note)


def _cost(before: tuple[str, Sample] | None, after: tuple[str, Sample] | None, rates: bool = True) -> Cost | None:
    if not before or not after or before[1].scored.headline is None or after[1].scored.headline is None:
        return None
    (name, old), (_, new) = before, after
    further: Figures = {"loss_before": old.scored.loss, "loss_after": new.scored.loss}
    if rates and (cutoff := old.head.cutoff) is not None:
        for when, found in (("before", decisions(old, None, None)), ("after", decisions(new, None, None))):
            row = found.row(found.position(cutoff))
            further |= {f"{rate}_{when}": row[rate] for rate in ("approval_rate", "bad_rate")}
    reach = REACH * headline_error(new.scored, new.rows, old.scored)
    first, second, reach = map(_rounded, (old.scored.headline, new.scored.headline, reach))
    rows = round(new.scored.counts.sum())
    return Cost(
        name, rows, headline_name(old.head), first, second, reach, {key: _rounded(x) for key, x in further.items()}
    )


def _rounded(x: Any) -> Any:
    return x and float(f"{x:.6g}")


def _carried(track: _Track, after: Head) -> Head:
    """The current tables, moved as the change moves those of these rows alone. So what other rows taught stays.

    A variable that was left alone keeps its shape, and one that was given other bins keeps its strength.
    """
    current, changed = uncalibrated(track.fitted), track.model.additive
    before, rows = fit_tables(current, track.data).head, few_of(track.data.rows)
    same = {
        v.name
        for v in current.variables
        for w in changed.variables
        if w.cells is v.cells and (w.card, w.direction) == (v.card, v.direction)
    }
    current = track.honest(with_variables(current, [as_fitted(v) for v in current.variables]))
    now, then, later = (
        dict(zip((v.name for v in head.variables), Sample(head, rows, True).contributions, strict=True))
        for head in (current, before, after)
    )

    def scaled(variable: Variable, towards: np.ndarray) -> Variable:
        x, y = (z - np.average(z, -1, rows.weight, keepdims=True) for z in (then[variable.name], towards))
        spread = float((x * x * rows.weight).sum())
        factor = max(float((x * y * rows.weight).sum()) / spread, 0.0) if spread > 1e-12 else 1.0
        card = variable.card and replace(variable.card, coefficient=round(variable.card.coefficient * factor, 9))
        return replace(variable, values=variable.values * factor, card=card)

    kept = {variable.name: variable for variable in current.variables}
    variables = [
        scaled(kept[v.name], later[v.name]) if v.name in same else scaled(v, now[v.name]) if v.name in now else v
        for v in after.variables
    ]
    head = replace(with_tables(after, variables), novelty=after.novelty | current.novelty)
    means = [
        np.average(Sample(each, rows, True).scored.margins, -1, rows.weight) for each in (current, after, before, head)
    ]
    head = replace(head, intercept=head.intercept + means[0] + means[1] - means[2] - means[3])
    return head.in_points(head.scale) if head.scale else head
