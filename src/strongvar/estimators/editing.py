"""A modeller's changes to a fitted model, one at a time, each with its cost on held-out rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError
from strongvar.estimators.labelled import Labelled
from strongvar.estimators.resuming import with_settings
from strongvar.fitting import by_hand as hand
from strongvar.fitting.baseline import at_shares, margins_of, trained_rows, with_baseline
from strongvar.fitting.bins_file import entry_of, read_bins
from strongvar.fitting.controls import check_constraints
from strongvar.fitting.manual_bins import manual_cells
from strongvar.fitting.pipeline import named
from strongvar.fitting.samples import Sample
from strongvar.formula import Bins, Formula, Source
from strongvar.formula.parsing import parse
from strongvar.gam.comparing import headline_error
from strongvar.gam.metrics import Scored, headline_name
from strongvar.model import Head, Model, Variable
from strongvar.model.labels import cell_labels
from strongvar.model.lines import REACH
from strongvar.scorecard.shapes import shape_of
from strongvar.search.bans import among
from strongvar.search.settings import required_ways
from strongvar.table import Schema, Target
from strongvar.table.hints import listed
from strongvar.table.text import brief, nearest
from strongvar.training.passes import MemorySource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.splits import HELD_OUT, OUT_OF_TIME, TRAINING, VALIDATION
from strongvar.training.threads import Threads

# New tables from a smaller share of the training rows would quietly make a worse model.
_LEAST_SHARE = 0.5
_NUMBERED = {1: "up", -1: "down", 0: "either way"}


@dataclass(frozen=True)
class Edits:
    """See `edit`."""

    drop: Sequence[str] | None = None
    add: Sequence[str] | None = None
    bins: Any = None
    monotone: Mapping[str, int] | None = None
    points: Mapping[str, Any] | None = None
    blanks: str | None = None


@dataclass(frozen=True)
class _Step:
    """`change` gives the changed model, and the change in words. It is None where there is nothing to change."""

    failure: str
    change: Callable[[Model], tuple[Model, str] | None]
    refits: bool = True


class Editor:
    """Costs are measured on any `validation` rows, on rows that are not the model's own, or else on a part set
    aside.
    """

    def __init__(self, given: Labelled, validation: Rows | None) -> None:
        self.given, self.validation = given, validation
        self._refits = False
        self._scored: dict[Model, Scored] = {}

    def edited(self, edits: Edits) -> Model:
        given, model = self.given, self.given.model
        steps = list(self._steps(edits))
        self._refits = any(step.refits for step in steps)
        for step in steps:
            try:
                if not (found := step.change(model)):
                    continue
                new = self._refitted(found[0]) if step.refits else self._by_hand(found[0])
            except InputError as error:
                raise InputError(f"cannot {step.failure}: {error}") from None
            flat = ", ".join(sorted(_flat(new) - _flat(model)))
            words = found[1] + f"; {flat} then scores every row alike" * bool(flat)
            model = logged(new, {"edit": words} | self._cost(model, new))
        head = _head(model)
        return model if model is given.model else _with(model, sorted(head.variables, key=lambda v: -v.importance))

    def _steps(self, edits: Edits) -> Iterator[_Step]:
        for name in ("monotone", "points"):
            if not isinstance(getattr(edits, name) or {}, Mapping):
                raise InputError(f"{name} must be a mapping from variables, not {brief(getattr(edits, name))}")
        bins, only = read_bins(edits.bins)
        if only and not bins:
            raise InputError(f"the bins file {edits.bins} has only = true, but lists no variable")
        kept = [variable for key in bins for variable in self._meant(self.given.model, key)]
        unlisted = [v.name for v in self.given.model.variables if only and v not in kept]
        for name in dict.fromkeys([*listed(edits.drop), *unlisted]):
            yield _Step(f"drop {brief(name)}", partial(self._drop, name))
        for text in listed(edits.add):
            yield _Step(f"add {brief(text)}", partial(self._add, text))
        for key in (key for key in bins if key not in listed(edits.drop)):
            yield _Step(f"change the bins of {brief(key)}", partial(self._rebin, key, bins[key]))
        for key, sign in (edits.monotone or {}).items():
            yield _Step(f"constrain {brief(key)}", partial(self._constrain, key, sign))
        if edits.blanks is not None:
            yield _Step("change the blanks", partial(self._blanks, edits.blanks), refits=False)
        for key, points in (edits.points or {}).items():
            yield _Step(f"set the points of {brief(key)}", partial(self._points, key, points), refits=False)

    def _drop(self, key: str, model: Model) -> tuple[Model, str]:
        """A column that has no table of its own takes all the variables that read it with it."""
        gone = self._meant(model, key) or [v for v in model.variables if key in v.columns] or [self._one(model, key)]
        if not (left := [variable for variable in model.variables if variable not in gone]):
            raise InputError("that would leave no variable")
        still = [variable.name for variable in left if key in variable.columns]
        words = f"dropped {', '.join(v.name for v in gone)}" + f" (still read by {', '.join(still)})" * bool(still)
        return _with(model, left), words

    def _add(self, text: str, model: Model) -> tuple[Model, str]:
        if self._meant(model, text):
            raise InputError("the model has it already")
        new, model = self._fitted_alone(self._formula(text), model, model.variables)
        return _with(model, named([*model.variables, new])), f"added {new.formula}"

    def _rebin(self, key: str, given: Any, model: Model) -> tuple[Model, str] | None:
        cells = manual_cells(self._formula(key), given, self.given.rows, self.given.estimator.max_levels)
        old = self._meant(model, key)[:1]
        if old and old[0].origin is None and entry_of(old[0].cells) == entry_of(cells):
            return None
        others = [variable for variable in model.variables if variable not in old]
        new, model = self._fitted_alone(cells, model, others)
        labels, rules = "; ".join(line.label for line in new.lines()), [r for v in old for r in hand.lasting_rules(v)]
        lost = any(len(v.smoothing.get("by_hand", ())) > len(rules) for v in old)
        words = f"{'gave' if old else 'added'} {new.formula} {'' if old else 'with '}the bins {labels}"
        return _with(
            model, named([*others, hand.with_rules(new, rules)])
        ), words + ", without its points set by hand" * lost

    def _constrain(self, key: str, sign: int, model: Model) -> tuple[Model, str]:
        if sign not in (-1, 0, 1) or _head(model).multiclass:
            raise InputError(f"a direction is 1, -1 or 0, for a binary or a numeric target, not {brief(sign)}")
        read = any(key in variable.inputs for variable in model.variables)
        name = key if read else self._one(model, key).formula
        monotone = {n: int(way) for n, way in (hand.constraints_of(model) | {name: sign}).items() if way}
        variables = [_directed(v, monotone) if name in (*v.inputs, v.formula) else v for v in model.variables]
        return with_settings(_with(model, variables), monotone=monotone), f"let {name} run {_NUMBERED[sign]}"

    def _blanks(self, word: str, model: Model) -> tuple[Model, str]:
        if word not in hand.WORDS:
            raise InputError(f"blanks must be one of {', '.join(hand.WORDS)}, not {brief(word)}")
        variables = []
        for variable in model.variables:
            labels = cell_labels(variable.cells, model)
            given = {labels[cell]: word for cell in hand.blank_cells(variable)}
            variables.append(hand.with_rules(variable, self._rules(variable, given, model)))
        return _with(model, variables), f"made missing values and special codes {word}"

    def _points(self, key: str, given: Any, model: Model) -> tuple[Model, str]:
        old = self._one(model, key)
        rules = self._rules(old, given, model)
        changed = _with(model, [hand.with_rules(v, rules) if v is old else v for v in model.variables])
        monotone = hand.constraints_of(model)
        if any(not isinstance(action, list) for _, action in rules):
            try:
                check_constraints(replace(changed, head=hand.by_hand(_head(changed), {})), monotone, ())
            except InputError:
                raise InputError("that would break its monotone constraint") from None
        return changed, f"set {old.name}: {'; '.join(hand.rule_words(old, rule) for rule in rules)}"

    def _rules(self, variable: Variable, given: Any, model: Model) -> list[hand.Rule]:
        if _head(model).multiclass:
            raise InputError("a model of several classes has a table for each, and none can be set by hand")
        return hand.read_rules(variable, given, _head(model))

    def _formula(self, text: Any) -> Formula:
        model, table = self.given.model, self.given.rows.table
        usable = {c.name: c for c in model.columns if c.name in table.columns}
        why = dict.fromkeys((c.name for c in model.columns), "it is not among these rows")
        return parse(
            text, usable, {name: why.get(name, "the fit left it out") for name in model.names if name not in usable}
        )

    def _meant(self, model: Model, key: Any) -> list[Variable]:
        """By name, or by formula however it is spaced."""
        if not isinstance(key, str):
            raise InputError(f"a variable is given by its name or its formula, not by {brief(key)}")
        texts = ["".join(text.split()) for text in (key, Source((), key).text())]
        crossed = key.startswith("cross(")
        return [v for v in model.variables if v.name == key] or [
            v for v in model.variables if "".join(v.formula.split()) in texts or (crossed and among(v.formula, [key]))
        ]

    def _one(self, model: Model, key: Any) -> Variable:
        if not (found := self._meant(model, key)):
            raise InputError(f"it is no variable of the model{nearest(key, [v.name for v in model.variables])}")
        return found[0]

    def _fitted_alone(self, formula: Formula, model: Model, others: Sequence[Variable]) -> tuple[Variable, Model]:
        """A variable from a fit of this one formula on what the others leave, and the model that knows its columns."""
        given, head = self.given, _head(model)
        rows = replace(given.rows, table=given.rows.table.select(formula.columns))
        if not (head.scale or head.multiclass):
            rest = _head(given.unflattered(_with(model, others))) if others else replace(head, variables=())
            rows = replace(rows, offset=margins_of(rest, given.rows, given.rows.evaluator())[0] - rest.intercept[0])
        spec = given.spec
        training = Training(rows, Target(rows.y, spec.classes, spec.event), Schema(rows.table, spec.names), spec, None)  # type: ignore[arg-type]
        estimator = clone(given.estimator)
        own = {"max_rounds": 1, "stages": None, "ban": (), "form": "single", "monotone": hand.constraints_of(model)}
        settings = replace(estimator._settings(), forced=(formula,), max_variables=1, **own)
        with Threads(estimator.n_jobs) as threads:
            alone = _head(estimator._fitted_with(training, MemorySource(rows, threads), settings, threads))
        read = {name for variable in others for name in variable.inputs}
        head = replace(
            head,
            complete=tuple(dict.fromkeys([*head.complete, *(name for name in alone.complete if name not in read)])),
            novelty=alone.novelty | head.novelty,
            absent_codes=alone.absent_codes | head.absent_codes,
        )
        return replace(alone.variables[0], importance=0.0), replace(model, head=head)

    def _refitted(self, model: Model) -> Model:
        given = self.given
        if model.about.get("settings", {}).get("weighted") and not given.weighted:
            raise InputError("the model was fitted with weights, so give these rows theirs")
        new = given.refitted(model)
        if trained_rows(new) < _LEAST_SHARE * trained_rows(given.model):
            raise InputError(
                f"that refits the tables, and these rows are worth {trained_rows(new):,.0f} where the model had "
                f"{trained_rows(given.model):,.0f}: pass its training rows"
            )
        return new

    def _by_hand(self, model: Model) -> Model:
        given = self.given
        new = replace(model, head=hand.by_hand(_head(model), hand.constraints_of(model)))
        baseline = with_baseline(given.unflattered(new), given.rows, given.shares).about["baseline"]
        return replace(new, about=new.about | {"baseline": baseline})

    def _cost(self, old: Model, new: Model) -> dict[str, Any]:
        given, split = self.given, self.validation is None and (self._refits or self.given.taught)
        if split:
            if not (name := next((name for name in (OUT_OF_TIME, HELD_OUT) if name in given.parts), None)):
                return {}
            rows = at_shares(given.parts[name], given.shares)
        else:
            name, rows = (
                VALIDATION if self.validation else given.name,
                at_shares(self.validation or given.judged, given.shares),
            )
        for model in (model for model in (old, new) if model not in self._scored):
            measured = given.refitted(model, given.parts[TRAINING]) if split else model
            self._scored[model] = Sample(_head(measured), rows, train=False).scored
        before, after = self._scored[old], self._scored[new]
        if before.headline is None or after.headline is None:
            return {}
        figures = {
            "before": before.headline,
            "after": after.headline,
            "reach": REACH * headline_error(after, rows, before),
        }
        figures |= {"loss_before": before.loss, "loss_after": after.loss}
        cost = {"sample": name, "rows": len(rows), "metric": headline_name(before.head)}
        return cost | {key: float(f"{x:.6g}") for key, x in figures.items()}


def logged(model: Model, entry: Mapping[str, Any]) -> Model:
    """With one more edit in its log, and without the review of the model that it was."""
    about = {name: fact for name, fact in model.about.items() if name not in ("review", "before_refit")}
    return replace(model, about=about | {"edits": [*model.edits, dict(entry)]})


def _directed(variable: Variable, monotone: Mapping[str, int]) -> Variable:
    """With its bins as they are. A refit then gives neighbours that run the wrong way one value."""
    cells, smoothing = variable.cells, {k: x for k, x in variable.smoothing.items() if k != "direction"}
    if not (ways := required_ways(cells, monotone)):
        return replace(variable, smoothing=smoothing)
    if not isinstance(cells, Bins) or len(ways) > 1 or 0 in ways:
        raise InputError(
            f"no table over {variable.formula} is sure to keep that direction: drop it, or constrain it as a whole"
        )
    way = ways.pop()
    shape = (
        shape_of(cells, way * np.arange(cells.size, dtype=float), way) if "rises" in smoothing else {"direction": way}
    )
    return replace(variable, smoothing=smoothing | shape)


def _flat(model: Model) -> set[str]:
    return {variable.name for variable in model.variables if np.ptp(variable.learned_values) < 1e-9}


def _head(model: Model) -> Head:
    assert model.head is not None
    return model.head


def _with(model: Model, variables: Sequence[Variable]) -> Model:
    return replace(model, head=replace(_head(model), variables=tuple(variables)))
