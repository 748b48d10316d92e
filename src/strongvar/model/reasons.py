"""Reason codes: the inputs that cost a row the most.

An input's shortfall is how far the row's margin would fall, on average, if that input alone took other ordinary values.
So an input is only ever named if some other value of it would improve this very row's score. The one
exception is a declined row that no single change would help: it is told of the variable that costs it most.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from strongvar.formula import Bins, Constant, Curve, Formula, IsMissing, Levels, Rule, Source, SubScore, Summary, walk
from strongvar.formula.lookups import LARGEST
from strongvar.formula.subscores import short_text
from strongvar.model.alternatives import Alternatives, axes_of, is_whole, typical_values
from strongvar.model.derived import Derived, constant, first_equal, total
from strongvar.model.head import Head, Variable
from strongvar.model.labels import code_labels
from strongvar.model.scores import Scores
from strongvar.model.sentences import measure, statement
from strongvar.model.wording import Said, Wording
from strongvar.table import Categories, Column

Reference: TypeAlias = Literal["average", "best"]

REASON_NAMES = ("reason_1", "reason_2", "reason_3", "reason_4")
CODE_NAMES = tuple(name.replace("_", "_code_") for name in REASON_NAMES)

# Shortfalls are ranked in billionths of the margin, so that rounding in a sum neither makes a reason nor breaks a tie.
_STEPS = 1e9
# A formula of several columns is computed once more for each alternative, so its columns get only these quantiles,
# and a category's among so many of its commonest levels.
_QUANTILES, _COMMON_LEVELS = (1 / 6, 1 / 2, 5 / 6), 20
# Of a sub-score's members, so many of the weightiest can be named.
_NAMED_MEMBERS = 30


@dataclass(frozen=True, eq=False)
class _Reason:
    """It reads as the entry of `texts` at the row's `state`, or as the first without one."""

    shortfall: Formula
    texts: tuple[Said, ...]
    state: Formula | None = None


def absent_texts(column: Column) -> tuple[str, ...]:
    """The reasons for each of a column's special codes, and for a missing value."""
    codes = (f"{column.name} has the special code {code}" for code in code_labels(column))
    return (*codes, f"{column.name} is missing")


def reason_texts(scores: Scores, columns: Sequence[Column], described: Mapping[str, str]) -> dict[str, str]:
    """Every reason that the model can give, with its words before any wording. Some columns are `described`."""
    (plain, wholes), by_name = _subjects(scores), {column.name: column for column in columns}
    needed = dict.fromkeys([*plain, *(name for formula in wholes.values() for name in _needed(formula, scores.head))])
    offset = scores.head.offset.columns if scores.head.offset and scores.head.marginal else ()

    def of_column(name: str) -> str:
        """The dictionary calls a history's column `payments.amount`."""
        words = measure(Source((), name), described)
        return name if words == measure(Source((), name), {}) else words

    found = {name: of_column(name) for name in plain}
    for text, formula in wholes.items():
        label, worded = _label(text, plain, wholes), any(of_column(name) != name for name in formula.columns)
        if label in by_name:
            found[label] = of_column(label)
        elif formula.is_condition:
            say = partial(statement, described=described) if worded else short_text
            found |= {label: say(formula), _denied(formula, short_text): _denied(formula, say)}
        else:
            found[label] = measure(formula, described) if worded and label == text else label
        found |= {name: of_column(name) for name in _members(formula, scores.head).values()}
    found |= {name: of_column(name) for name in offset}
    return found | {t: of_column(name) + t.removeprefix(name) for name in needed for t in absent_texts(by_name[name])}


def _label(text: str, plain: Collection[str], wholes: Mapping[str, Formula]) -> str:
    """A formula that is all that the model takes from its one column goes by that column's name.

    A sub-score goes by its size, as not all of its members are at fault.
    """
    name, *more = wholes[text].columns
    shared = more or name in plain or sum(name in formula.columns for formula in wholes.values()) > 1
    if not shared and not isinstance(wholes[text], IsMissing):
        return name
    every = [node for node in walk(wholes.values()) if isinstance(node, SubScore)] if "subscore(" in text else []
    for node in every:
        place = sorted({other.text() for other in every if len(other.args) == len(node.args)}).index(node.text())
        text = text.replace(node.text(), f"sub-score of {len(node.args)} columns" + (f" #{place + 1}" if place else ""))
    return text


def _denied(condition: Formula, say: Callable[[Formula], str]) -> str:
    """That it does not hold. Only a value's absence has a plain opposite, as a comparison fails on a missing one."""
    if isinstance(condition, IsMissing):
        return say(replace(condition, negated=not condition.negated))
    return f"not ({say(condition)})"


def _members(formula: Formula, head: Head) -> dict[int, str]:
    """Those of a sub-score that can be named, by position. Others may be made up for by a further variable."""
    if not isinstance(formula, SubScore):
        return {}
    text = formula.text()
    elsewhere = {name for variable in head.variables if variable.formula != text for name in variable.inputs}
    names = {at: formula.args[at].columns[0] for at in formula.leaders}
    return dict([(at, name) for at, name in names.items() if name not in elsewhere][:_NAMED_MEMBERS])


def _blamed(alternatives: Alternatives, subscore: SubScore, members: Sequence[int]) -> Formula:
    """The place, from 1, of the member that pushes a row's sub-score furthest from its best value.

    It is 0 unless that member's best value would improve the row's score, with the others as they are.
    """
    (best,) = np.asarray(_best(alternatives).values).tolist()
    side = Derived((subscore,), lambda ops, x: ops.case([(x > best, 1.0)], -1.0))
    parts = [Derived((subscore.args[at],), partial(subscore.part, at)) for at in members]
    pushes = [Derived((part, side), lambda _, x, sign: x * sign) for part in parts]
    top = Derived(tuple(pushes), lambda ops, *values: ops.greatest(*values))
    first = Derived((top, *pushes), lambda ops, x, *values: first_equal(ops, x, values))
    ends = (np.array([subscore.lows, subscore.highs]) - subscore.centres) * subscore.weights
    least, most = np.sort(ends, axis=0)[:, list(members)].tolist()

    def moved(ops: Any, x: Any, sign: Any, push: Any, at: Any) -> Any:
        end = x - push * sign + ops.case([(sign > 0.0, ops.element(at, least))], ops.element(at, most))
        return ops.greatest(end * sign, sign * best) * sign

    scores, other = alternatives.scores, Derived((subscore, side, top, first), moved)
    tables = [scores.guarded(v.tables[0], v, scores.overrides(v)) for v in alternatives.variables]
    gain = total(_less(table, alternatives.instead(table, other)) for table in tables)

    def place(ops: Any, push: Any, gain: Any, at: Any) -> Any:
        helps = ops.case([(gain > 1 / _STEPS, ops.element(at, range(1, len(members) + 1)))], 0)
        return ops.case([(push > 0.0, helps)], 0)

    return Derived((top, gain, first), place)


def _subjects(scores: Scores) -> tuple[list[str], dict[str, Formula]]:
    """The columns that can be named on their own, and the formulas that are named as a whole, by their text."""
    axes = [axis for variable in scores.head.variables for axis in axes_of(variable.cells)]
    wholes = {axis.text(): axis.args[0] for axis in axes if is_whole(axis)}
    return list(dict.fromkeys(name for axis in axes if not is_whole(axis) for name in axis.columns)), wholes


def reasons(
    scores: Scores, columns: Sequence[Column], wording: Wording, described: Mapping[str, str], reference: Reference
) -> list[Formula]:
    """The first to the last reason, or nothing where no further input falls short. Then their codes, if any."""
    wording = replace(wording, usual=reason_texts(scores, columns, described))
    head, worded = scores.head, partial(_worded, scores, columns, wording)
    found, spares = worded(partial(_shortfall, reference=reference)), []
    if head.cutoff is not None and head.marginal:
        furthest = _furthest(scores, head.cutoff)
        spares = worded(partial(_last_resort, furthest))
        if head.offset:
            blamed = _when(furthest, len(head.variables), constant(1 / _STEPS))
            spares.append(_Reason(blamed, (wording.say(head.offset.columns[0]),)))
    texts = ((None, None), *dict.fromkeys(text for reason in (*found, *spares) for text in reason.texts))
    picks = _ranked(found, texts)
    if spares:
        picks[0] = Derived((picks[0], scores.margins[0], _ranked(spares, texts)[0]), partial(_or_spare, head.cutoff))
    # A last entry that nothing picks tells every engine that these are texts.
    sides = list(zip(*texts, strict=True))[: 2 if wording.codes else 1]
    tables = [(*side, "") if side[-1] is None else side for side in sides]
    return [Derived((pick,), partial(_entry, table)) for table in tables for pick in picks]


def _furthest(scores: Scores, cutoff: float) -> Formula:
    """The place of the variable that falls furthest below the marginal applicants'. An offset comes after the last."""
    marginal = scores.head.marginal
    gaps = [_less(table, constant(marginal.get(v.name, 0.0))) for v, (table,) in scores.contributions.items()]
    if scores.head.offset:
        gaps.append(_less(scores.margins[0], total([constant(cutoff), *gaps])))
    return Derived((constant(-LARGEST), *gaps), lambda ops, *x: first_equal(ops, ops.greatest(*x), x[1:]))


def _last_resort(furthest: Formula, alternatives: Alternatives) -> Formula:
    """The shortfall from the best value, and at least one step for an input of the `furthest` variable."""
    steps = [*(alternatives.reads(v.cells) / _STEPS for v in alternatives.scores.head.variables), 0.0]
    return Derived(
        (_shortfall(alternatives, "best"), furthest), lambda ops, x, at: ops.greatest(x, ops.element(at, steps))
    )


def _or_spare(cutoff: float | None, ops: Any, pick: Any, margin: Any, spare: Any) -> Any:
    return ops.case([(pick > 0, pick), (margin > cutoff, spare)], 0)


def _worded(
    scores: Scores, columns: Sequence[Column], wording: Wording, shortfall_of: Callable[[Alternatives], Formula]
) -> list[_Reason]:
    """The inputs' shortfalls, by what is said of them.

    A missing value or special code has a reason of its own, which also takes the shortfall of a formula that it leaves
    without a value. Inputs with the same wording count as one. Ties go to the input that the model reads first.
    """
    by_name, (plain, wholes) = {column.name: column for column in columns}, _subjects(scores)
    states = {name: _state(column) for name, column in by_name.items()}
    own = {name: shortfall_of(Alternatives.of(scores, name)) for name in plain}
    worded: dict[Said, list[Formula]] = defaultdict(list)
    absent: dict[str, list[Formula]] = defaultdict(list)
    by_value = []
    for text, formula in wholes.items():
        shortfall = shortfall_of(alternatives := Alternatives.of(scores, text, formula))
        needed = _needed(formula, scores.head)
        first = Derived(tuple(states[name] for name in needed), _first_absent)
        said = wording.say(label := _label(text, plain, wholes))
        # Columns that were given one wording were given it for their ratio too.
        common, *others = {wording.say(name) if name in wording.texts else said for name in formula.columns}
        said = said if others or label in wording.texts else (common[0], said[1] or common[1])
        cost, members = _when(first, 0, shortfall), _members(formula, scores.head)
        if values := wording.of_values(label, formula, None, said):
            by_value.append(_Reason(cost, tuple(values[1]), values[0]))
        elif formula.is_condition and label not in by_name:
            key = _denied(formula, short_text)
            denied = wording.say(key, said[1]) if key in wording.texts or said == wording.say(label) else said
            by_value.append(_Reason(cost, (denied, said, said), Bins((formula,), np.array([0.5]))))
        elif members:
            assert isinstance(formula, SubScore)
            named = (wording.say(name, said[1]) for name in members.values())
            by_value.append(_Reason(cost, (said, *named), _blamed(alternatives, formula, list(members))))
        else:
            worded[said].append(cost)
        for place, name in enumerate(needed, 1):
            absent[name].append(_when(first, place, shortfall))
    shared = Counter([*worded, *map(wording.say, plain)])
    found = []
    for name in dict.fromkeys([*plain, *absent]):
        said, state, parts = wording.say(name), states[name], absent.get(name, [])
        texts = (said, *(wording.say(text, said[1]) for text in absent_texts(by_name[name])))
        if name in own and (values := wording.of_values(name, Source((), name), by_name[name], said)):
            state = Derived((state, values[0]), partial(_or_cell, range(len(texts), len(texts) + values[0].size)))
            texts, parts = (*texts, *values[1]), [own[name], *parts]
        elif name in own and shared[said] > 1:
            worded[said].append(ordinary := _when(state, 0, own[name]))
            parts = [_less(own[name], ordinary), *parts]
        elif name in own:
            parts = [own[name], *parts]
        found.append(_Reason(total(parts), texts, state))
    return [*found, *by_value, *(_Reason(total(parts), (said,)) for said, parts in worded.items())]


def _or_cell(places: Sequence[int], ops: Any, state: Any, cell: Any) -> Any:
    return ops.case([(state > 0, state)], ops.element(cell, places))


def _shortfall(alternatives: Alternatives, reference: Reference) -> Formula:
    """What an input costs inside other formulas that are named as a whole is theirs. What it gains there counts."""
    scores = alternatives.scores
    joint = {variable: axes for variable in scores.head.variables if (axes := alternatives.joint_axes(variable.cells))}
    if not len(alternatives.values):
        return constant(0.0)
    alternatives = alternatives if reference == "best" else alternatives.at_cutoff()
    if not joint:
        return _on_own_axes(alternatives, reference)
    few = _best(alternatives) if reference == "best" else _typical(alternatives)

    def changed(formula: Formula) -> Formula:
        return Derived(tuple(few.substituted(formula)), partial(_mean, few.weights.tolist()))

    direct, through = [], []
    for variable in dict.fromkeys([*few.variables, *joint]):
        (contribution,) = scores.contributions[variable]
        held = _baseline(few, variable, reference) if variable in few.variables else contribution
        if variable in joint:
            overrides = few.overrides(variable) if few.whole else scores.overrides(variable)
            moved = changed(scores.guarded(variable.tables[0], variable, overrides))
            if any(map(is_whole, joint[variable])):
                through.append(_less(held, moved))
            else:
                held = moved
        direct += [] if held is contribution else [_less(contribution, held)]
    gained = [Derived((total(through),), lambda ops, x: ops.greatest(x * -1.0, 0.0) * -1.0)] if through else []
    return total([*direct, *gained] or [constant(0.0)])


def _on_own_axes(alternatives: Alternatives, reference: Reference) -> Formula:
    variables, contributions = alternatives.variables, alternatives.scores.contributions
    if reference == "best" and len(variables) == 1:
        return _less(contributions[variables[0]][0], alternatives.expected(variables[0], least=True))
    alternatives = _best(alternatives) if reference == "best" else alternatives
    return total(_less(contributions[v][0], _baseline(alternatives, v, reference)) for v in variables)


def _baseline(alternatives: Alternatives, variable: Variable, reference: Reference) -> Formula:
    """A table of one axis is measured from no less than the average or marginal row, which may have had no value."""
    expected = alternatives.expected(variable)
    if reference == "best" or not isinstance(expected, Constant):
        return expected
    # Points that were set by hand leave a table no longer centred.
    average = float(np.average(typical_values(variable), weights=variable.shares)) if variable.overrides else 0.0
    return Constant((), max(expected.value, alternatives.scores.head.marginal.get(variable.name, average)))


def _best(alternatives: Alternatives) -> Alternatives:
    """The value that is best on the whole; of equals, the commonest."""
    return alternatives.only(np.lexsort((-alternatives.weights, alternatives.effects().round(12)))[:1])


def _typical(alternatives: Alternatives) -> Alternatives:
    order = np.arange(len(alternatives.values))
    if isinstance(alternatives.values, Categories):
        common = np.argsort(-alternatives.weights, kind="stable")[:_COMMON_LEVELS]
        order = common[np.argsort(alternatives.effects()[common], kind="stable")]
    below = alternatives.weights[order].cumsum()
    return alternatives.only(order[below.searchsorted(np.multiply(_QUANTILES, below[-1]))])


def _state(column: Column) -> Formula:
    """0 for an ordinary value, else the place of its text among the `absent_texts`, from 1."""
    if column.kind == "category":
        return Derived((Levels((Source((), column.name),), ()),), lambda ops, cell: ops.element(cell, (1, 0)))
    return Bins((Source((), column.name),), np.empty(0), column.special)


def _needed(formula: Formula, head: Head) -> list[str]:
    """The columns whose absence is the formula's story. A curve, as in a principal component, fills in for one. So does
    a sub-score, and so do a summary and a rule, unless training never lacked that column.
    """
    if isinstance(formula, Source):
        return [formula.name]
    below = () if isinstance(formula, Curve | SubScore) else formula.args
    names = dict.fromkeys(name for arg in below for name in _needed(arg, head))
    return [n for n in names if not isinstance(formula, Summary | Rule) or n in head.complete or n in head.absent_codes]


def _first_absent(ops: Any, *states: Any) -> Any:
    return ops.case([(state > 0, place) for place, state in enumerate(states, 1)], 0)


def _when(state: Formula, wanted: int, value: Formula) -> Formula:
    return Derived((state, value), lambda ops, found, x: ops.case([(ops.equal(found, wanted), x)], 0.0))


def _less(left: Formula, right: Formula) -> Formula:
    return left if isinstance(right, Constant) and not right.value else Derived((left, right), lambda _, a, b: a - b)


def _mean(weights: Sequence[float], _: Any, *values: Any) -> Any:
    return sum((x * weight for x, weight in zip(values[1:], weights[1:], strict=True)), values[0] * weights[0])


def _ranked(found: Sequence[_Reason], texts: Sequence[tuple[str | None, str | None]]) -> list[Formula]:
    """For each rank, the place among the `texts` of what is said."""
    numbers = {text: number for number, text in enumerate(texts)}
    said = [_number_of(reason, [numbers[text] for text in reason.texts]) for reason in found]
    shortfalls: list[Formula] = [Derived((r.shortfall,), lambda ops, x: ops.floor(x * _STEPS + 0.5)) for r in found]
    picks: list[Formula] = []
    for _ in REASON_NAMES:
        top = Derived((constant(0.0), *shortfalls), lambda ops, *values: ops.greatest(*values))
        pick = Derived((top, *shortfalls, *said), _pick)
        picks.append(pick)
        shortfalls = [Derived((x, number, pick), _unless_said) for x, number in zip(shortfalls, said, strict=True)]
    return picks


def _entry(table: Sequence[str | None], ops: Any, number: Any) -> Any:
    return ops.element(number, table)


def _number_of(reason: _Reason, numbers: list[int]) -> Formula:
    if reason.state is None:
        return Derived((), lambda ops: ops.term(numbers[0]))
    return Derived((reason.state,), lambda ops, state: ops.element(state, numbers))


def _pick(ops: Any, top: Any, *both: Any) -> Any:
    """The number of the text whose shortfall is the top one, or 0 unless that is above 0."""
    shortfalls, numbers = both[: len(both) // 2], both[len(both) // 2 :]
    branches = [(ops.equal(shortfall, top), number) for shortfall, number in zip(shortfalls, numbers, strict=True)]
    return ops.case([(ops.equal(top, 0.0), 0), *branches], 0)


def _unless_said(ops: Any, shortfall: Any, number: Any, picked: Any) -> Any:
    return ops.case([(ops.equal(picked, number), 0.0)], shortfall)
