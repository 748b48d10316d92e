"""What each of a modeller's changes does to a model's variables, before any table is fitted again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting import by_hand as hand
from strongvar.fitting import pipeline
from strongvar.fitting.baseline import margins_of
from strongvar.fitting.bins_file import entry_of, read_bins
from strongvar.fitting.controls import check_constraints, with_known_levels, with_members_held
from strongvar.fitting.coverage import covered
from strongvar.fitting.manual_bins import manual_cells
from strongvar.fitting.new_levels import Room
from strongvar.formula import Bins, Formula, Groups, Levels, walk
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.identity import identity_of
from strongvar.formula.parsing import parse
from strongvar.gam.families import family_of
from strongvar.model import Head, Model, Variable
from strongvar.model.labels import cell_labels
from strongvar.parameters.kinds import built_from
from strongvar.scorecard import fitting as scorecard
from strongvar.scorecard.binning import Limits
from strongvar.scorecard.shapes import shape_of
from strongvar.search.bans import is_banned
from strongvar.search.settings import Settings, required_ways
from strongvar.steps.rows import Given
from strongvar.steps.tables import Data, named, unflattered, with_variables
from strongvar.table.hints import listed
from strongvar.table.text import brief, nearest
from strongvar.training.threads import Threads

_NUMBERED = {1: "up", -1: "down", 0: "either way"}
# A grouping of more levels than this has room to remember the outcomes that it was chosen on.
_MANY_LEVELS = 10

Change = Callable[[Model, Data], tuple[Model, str] | None]


@dataclass(frozen=True)
class Edits:
    """The keywords of `edit`, the `wording` of `reword`, and as `cutoff` the keywords of `choose_cutoff`.

    `grades` is their number, their names, or the mapping of a scale. `long_run_rate` is the rate of `recalibrate`.
    """

    drop: Sequence[str] | None = None
    add: Sequence[str] | None = None
    bins: Any = None
    monotone: Mapping[str, int] | None = None
    points: Mapping[str, Any] | None = None
    blanks: str | None = None
    wording: Any = None
    cutoff: Mapping[str, Any] | None = None
    grades: Any = None
    long_run_rate: float | None = None
    author: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Step:
    """`change` gives the changed model and the change in words, or None where there is nothing to change.

    `recut` is the same change with the bins left to the rows, where the given ones could flatter the model.
    """

    failure: str
    change: Change
    refits: bool = True
    recut: Change | None = None


class Changes:
    """An added variable is binned once, by the first model that gets it. So the one that measures comes first."""

    def __init__(self, given: Given) -> None:
        self.given = given
        self._added: dict[str, Head] = {}

    def steps(self, edits: Edits) -> Iterator[Step]:
        for name in ("monotone", "points"):
            if not isinstance(getattr(edits, name) or {}, Mapping):
                raise InputError(f"{name} must be a mapping from variables, not {brief(getattr(edits, name))}")
        bins, only = read_bins(edits.bins)
        kept = [variable for key in bins for variable in _meant(self.given.model, key)]
        unlisted = [v.name for v in self.given.model.variables if only and v not in kept]
        for name in dict.fromkeys([*listed(edits.drop), *unlisted]):
            yield Step(f"drop {brief(name)}", partial(_drop, name))
        for text in listed(edits.add):
            yield Step(f"add {brief(text)}", partial(self._add, text))
        for key in (key for key in bins if key not in listed(edits.drop)):
            rebin = partial(self._rebin, key, bins[key])
            yield Step(f"change the bins of {brief(key)}", rebin, recut=partial(rebin, recut=True))
        for key, sign in (edits.monotone or {}).items():
            yield Step(f"constrain {brief(key)}", partial(_constrain, key, sign))
        if edits.blanks is not None:
            yield Step("change the blanks", partial(_blanks, edits.blanks), refits=False)
        for key, points in (edits.points or {}).items():
            yield Step(f"set the points of {brief(key)}", partial(_points, key, points), refits=False)

    def _add(self, text: str, model: Model, data: Data) -> tuple[Model, str]:
        if same := _meant(model, text):
            spelling = "" if text in (same[0].name, same[0].formula) else f", as {same[0].name}"
            raise InputError(f"the model has it already{spelling}")
        if text not in self._added:
            self._added[text] = _binned(self._formula(text), model, model.variables, data)
        return _with_new(model, model.variables, self._added[text]), f"added {self._added[text].variables[0].title}"

    def _rebin(self, key: str, given: Any, model: Model, data: Data, recut: bool = False) -> tuple[Model, str] | None:
        old = _meant(model, key)[:1]
        formula = self._formula(old[0].formula if old and old[0].name == key else key)
        cells = manual_cells(formula, given, self.given.rows, self.given.source, data.spec.max_levels)
        if old and old[0].origin is None and entry_of(old[0].cells) == entry_of(cells):
            return None
        levels = sum(len(node.levels) for node in walk([cells]) if isinstance(node, Levels))
        if recut and not (isinstance(cells, Groups) and levels > _MANY_LEVELS):
            return None
        others, spec = [variable for variable in model.variables if variable not in old], model.record.spec
        # A part of the rows may run against a constraint by chance, so only all of them can refuse the bins.
        free = model if isinstance(data, Given) else model.recording(spec=replace(spec, monotone={}))
        alone = _binned(formula if recut else cells, free, others, data)
        new = alone.variables[0] if isinstance(data, Given) else _directed(alone.variables[0], spec.monotone)
        rules = [rule for variable in old for rule in hand.lasting_rules(variable, new.cells)]
        labels = "; ".join(label for at, label in enumerate(cell_labels(new.cells, model)) if new.shares[at])
        words = f"gave {new.formula} the bins {labels}" if old else f"added {new.formula} with the bins {labels}"
        if old and len(old[0].overrides) > len(rules):
            words += ", without the points set by hand for bins that are gone"
        notices = tuple(n for n in model.record.notices if (n.kind, n.subject) != ("variable", new.formula))
        return _with_new(model.recording(notices=notices), others, with_variables(alone, [new]), rules), words

    def _formula(self, text: Any) -> Formula:
        model, table = self.given.model, self.given.rows.table
        usable = {c.name: c for c in model.columns if c.name in table.columns}
        anew = "the model no longer computes it: name it in `formulas`, and fit anew"
        why = dict.fromkeys(model.names, "the fit left it out") | {
            c.name: anew if aggregate_named(c.name) else "it is not among these rows" for c in model.columns
        }
        formula = parse(text, usable, {name: reason for name, reason in why.items() if name not in usable})
        if is_banned(formula, model.record.spec.ban):
            raise InputError("the fit banned it")
        return with_known_levels(formula, table, self.given.source)


def _drop(key: str, model: Model, data: Data) -> tuple[Model, str]:
    """A column that has no table of its own takes all the variables that read it with it."""
    gone = _meant(model, key) or [v for v in model.variables if key in v.columns] or [_one(model, key)]
    if not (left := [variable for variable in model.variables if variable not in gone]):
        raise InputError("that would leave no variable")
    still = ", ".join(variable.name for variable in left if key in variable.columns)
    words = f"dropped {', '.join(variable.name for variable in gone)}"
    return _with(model, left), f"{words} (still read by {still})" if still else words


def _constrain(key: str, sign: int, model: Model, data: Data) -> tuple[Model, str]:
    if sign not in (-1, 0, 1) or model.additive.multiclass:
        raise InputError(f"a direction is 1, -1 or 0, for a binary or a numeric target, not {brief(sign)}")
    name, spec = key if any(key in v.inputs for v in model.variables) else _one(model, key).formula, model.record.spec
    monotone = {n: int(way) for n, way in (spec.monotone | {name: sign}).items() if way}
    variables = [_directed(v, monotone) if name in (*v.inputs, v.formula) else v for v in model.variables]
    words = f"let {next((v.title for v in variables if v.formula == name), name)} run {_NUMBERED[sign]}"
    for old, new in zip(model.variables, variables, strict=True):
        if new.cells is not old.cells and name in old.inputs:
            words += f", against its weight in {old.name}, whose other members stay"
    return _with(model, variables).recording(spec=replace(spec, monotone=monotone)), words


def _blanks(word: Any, model: Model, data: Data) -> tuple[Model, str]:
    if word not in hand.WORDS:
        raise InputError(f"blanks must be one of {', '.join(hand.WORDS)}, not {brief(word)}")
    model = _with(model, [hand.with_rules(v, hand.blank_rules(v, word)) for v in model.variables])
    return model.recording(
        spec=replace(model.record.spec, blanks=word)
    ), f"made missing values and special codes {word}"


def _points(key: str, given: Any, model: Model, data: Data) -> tuple[Model, str]:
    old = _one(model, key)
    rules = hand.read_rules(old, given, model.additive)
    changed = _with(model, [hand.with_rules(v, rules) if v is old else v for v in model.variables])
    ruled = hand.by_hand(changed.additive, {})
    if any(rule.action != "merged" for rule in rules):
        try:
            check_constraints(ruled, model.record.spec.monotone if isinstance(data, Given) else {}, ())
        except InputError:
            raise InputError("that would break its monotone constraint") from None
    return changed, f"set {old.name}: {'; '.join(hand.rule_words(old, rule) for rule in rules)}"


def _meant(model: Model, key: Any) -> list[Variable]:
    """By name, or by formula however it is spaced and ordered."""
    if not isinstance(key, str):
        raise InputError(f"a variable is given by its name or its formula, not by {brief(key)}")
    if by_name := [variable for variable in model.variables if variable.name == key]:
        return by_name
    columns = {column.name: column for column in model.columns}
    wanted = identity_of(key, columns)
    return [variable for variable in model.variables if identity_of(variable.formula, columns) == wanted]


def _one(model: Model, key: Any) -> Variable:
    if not (found := _meant(model, key)):
        raise InputError(f"it is no variable of the model{nearest(key, [v.name for v in model.variables])}")
    return found[0]


def _binned(formula: Formula, model: Model, others: Sequence[Variable], data: Data) -> Head:
    """A head of this one formula, binned on what the others leave, which knows what its columns held."""
    head, spec = model.additive, model.record.spec
    rows = replace(data.rows, table=data.rows.table.select(formula.columns))
    settings = Settings(
        detail=spec.detail, max_levels=spec.max_levels, search_rows=spec.search_rows, monotone=spec.monotone
    )
    with data.passes() as source, Threads(data.n_jobs) as threads:
        if head.scale:
            variable = scorecard.bin_formula(formula, rows, built_from(Limits, vars(data.spec)), settings)
        else:
            if not head.multiclass:
                rest = unflattered(with_variables(head, others), data)
                rows = replace(rows, offset=margins_of(rest, data.rows, data.rows.evaluator())[0] - rest.intercept[0])
            variable = pipeline.bin_formula(formula, rows, family_of(head), settings, threads)
        alone = covered(
            with_variables(head, [variable]),
            rows,
            source,
            Room(spec.max_levels, bins=0) if head.scale else Room(spec.max_levels),
        )
    (variable,) = alone.variables
    shares = np.bincount(rows.evaluator()(variable.cells), rows.weight, variable.cells.size) / rows.weight.sum()
    return with_variables(alone, [replace(variable, shares=shares)])


def _with_new(model: Model, others: Sequence[Variable], alone: Head, rules: Sequence[Any] = ()) -> Model:
    head, (new,), read = model.additive, alone.variables, {name for variable in others for name in variable.inputs}
    head = replace(
        head,
        variables=(*others, hand.with_rules(new, [*hand.blank_rules(new, model.record.spec.blanks), *rules])),
        complete=tuple(dict.fromkeys([*head.complete, *(name for name in alone.complete if name not in read)])),
        ages=tuple(dict.fromkeys([*head.ages, *alone.ages])),
        novelty=alone.novelty | head.novelty,
        absent_codes=alone.absent_codes | head.absent_codes,
    )
    return replace(model, head=named(head))


def _directed(variable: Variable, monotone: Mapping[str, int]) -> Variable:
    """With its bins as they are. A refit then gives neighbours that run the wrong way one value."""
    cells = variable.cells
    if isinstance(cells, Bins):
        inner = with_members_held(cells.args[0], monotone, variable.direction or _slope(variable, cells))
        if inner is not cells.args[0]:
            variable = replace(variable, cells=(cells := replace(cells, args=(inner,))))
    if not (ways := required_ways(cells, monotone)):
        return replace(variable, direction=0)
    if not isinstance(cells, Bins) or len(ways) > 1 or 0 in ways:
        raise InputError(
            f"no table over {variable.formula} is sure to keep that direction: drop it, or constrain it as a whole"
        )
    way = ways.pop()
    if variable.card:
        return replace(variable, card=shape_of(cells, way * np.arange(cells.size, dtype=float), way))
    return replace(variable, direction=way)


def _slope(variable: Variable, bins: Bins) -> int:
    """-1 if its table falls on the whole, and else 1."""
    shares, places = variable.shares[: bins.intervals], np.arange(bins.intervals)
    centred = places * shares.sum() - shares @ places
    return -1 if (shares * centred) @ variable.values[0, : bins.intervals] < 0 else 1


def _with(model: Model, variables: Sequence[Variable]) -> Model:
    return replace(model, head=with_variables(model.additive, variables))
