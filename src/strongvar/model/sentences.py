"""One sentence on what a variable measures, and which way it pushes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from strongvar.formula import (
    Bins,
    Boxes,
    Cells,
    Compare,
    Contains,
    CountAbove,
    Cross,
    Curve,
    DatePart,
    Days,
    Formula,
    IsAmong,
    IsLevel,
    IsMissing,
    Linear,
    Lookup,
    Ordinary,
    Rule,
    Source,
    SubScore,
    Tiles,
    Words,
)
from strongvar.formula.aggregates import UNIT_NAMES, Aggregate, Span, aggregate_named, quoted
from strongvar.formula.cells import exactly
from strongvar.model.labels import cell_labels, is_date, level_groups, number_labels

if TYPE_CHECKING:
    from strongvar.model.head import Variable

# By the operator, with its arguments in words; {all} lists them.
_MEASURES = {
    "add": "{0} plus {1}",
    "subtract": "{0} less {1}",
    "multiply": "{0} times {1}",
    "divide": "the ratio of {0} to {1}",
    "log": "the logarithm of {0}",
    "abs": "the size of {0}",
    "max": "the largest of {all}",
    "min": "the smallest of {all}",
    "mean": "the mean of {all}",
    "spread": "the spread of {all}",
    "trend": "the trend through {all}",
    "coalesce": "the first that is known of {all}",
    "distance": "the kilometres from ({0}, {1}) to ({2}, {3})",
    "words": "the weights of the words in {0}",
    "count_missing": "how many of {all} are missing",
}
# By a lookup's statistic, with its keys.
_STATISTICS = {
    "woe": "how often training rows with the same {keys} had the outcome",
    "effect": "the mean target of training rows with the same {keys}",
    "rate": "the mean target of training rows with the same {keys}",
    "place": "the map's value at {keys}",
    "count": "the number of training rows with the same {keys}",
    "mean": "the mean {of} of training rows with the same {keys}",
}
_RELATIONS = {"<": "below ", "<=": "at most ", ">": "above ", ">=": "at least ", "=": "", "!=": "not "}
# A sub-score's sentence names so many of its members.
_LEADERS = 3
# A longer list gives its first two and its last.
_LISTED = 4
# A rise or a fall of less than this share of the table's range is not worth a word.
_SLIGHT = 0.1
# Where most rows are, one of this share of their mean distance from the mean is, as a thin tail may set the range.
_FELT = 0.5
# Most rows are those between the two tails of this share.
_TAIL = 0.05


def sentence(variable: "Variable") -> str:
    """Of several classes, it speaks of the one that the variable moves most."""
    margin = int((np.abs(variable.values) @ variable.shares).argmax())
    outcome, cells = variable.subject.outcomes[min(margin, len(variable.subject.outcomes) - 1)], variable.cells
    values, inner, described = variable.values[margin], cells.args[0], variable.subject.descriptions
    if not isinstance(cells, Bins) or level_groups(cells, variable.subject):
        words = _of_cells(variable, values, outcome)
    elif isinstance(inner, Words | Contains) or (isinstance(inner, Lookup) and inner.kind == "place"):
        words = f"{outcome} {_of_learned(inner, bool(values[cells.intervals - 1] >= values[0]), described)}"
    elif inner.is_condition:
        no, yes = values[cells.compute(np.array([0.0, 1.0]))]
        way = "the same whether or not" if yes == no else "higher where" if yes > no else "lower where"
        words = f"{outcome} is {way} {statement(inner, described)}{_apart(variable, cells, values)}"
    else:
        words = f"{outcome} {_course(variable, cells, values)}{_apart(variable, cells, values)}"
    return f"{words[0].upper()}{words[1:]}."


def measure(formula: Formula, described: Mapping[str, str]) -> str:
    """What a formula measures, as a noun phrase. Some columns are `described` in words."""
    if isinstance(formula, Source):
        aggregate = aggregate_named(formula.name)
        return described.get(formula.name) or (_of_events(aggregate, described) if aggregate else formula.name)
    if formula.is_condition:
        return f"whether {statement(formula, described)}"
    if isinstance(formula, SubScore):
        leaders = in_series([measure(formula.args[at], described) for at in formula.leaders[:_LEADERS]])
        return f"a sub-score of {len(formula.args):,} columns, led by {leaders}"
    args = [measure(arg, described) for arg in formula.args]
    if isinstance(formula, Contains):
        return f'whether {args[0]} has "{formula.term}"'
    if isinstance(formula, Tiles):
        return f"({', '.join(args)})"
    if isinstance(formula, Ordinary | Cells):
        return args[0]
    if isinstance(formula, Curve):
        return f"a curve of {args[0]}"
    if isinstance(formula, Lookup):
        keys = [measure(axis, described) for axis in formula.cells.args] if isinstance(formula.cells, Cross) else args
        form = _STATISTICS.get(formula.kind, "{keys}" if formula.kind else "a table of {keys}")
        return form.format(keys=in_series(keys), of=described.get(formula.of, formula.of))
    if isinstance(formula, CountAbove):
        return f"how many of {in_series(args)} are above {exactly(formula.threshold)}"
    if isinstance(formula, Linear):
        names = [" and ".join(described.get(name, name) for name in arg.columns) for arg in formula.args]
        up, down = ([n for n, w in zip(names, formula.weights, strict=True) if w * sign > 0] for sign in (1, -1))
        return f"an index of {in_series(up or down)}" + f" against {in_series(down)}" * bool(up and down)
    if isinstance(formula, DatePart):
        return f"the {formula.part} of {args[0]}"
    if isinstance(formula, Days):
        return f"the days from {args[1]} to {args[0]}"
    if formula.op not in _MEASURES:
        return formula.text()
    nested = (f"({x})" if arg.precedence < 3 else x for x, arg in zip(args, formula.args, strict=True))
    return _MEASURES[formula.op].format(*nested, all=in_series(args))


def statement(condition: Formula, described: Mapping[str, str]) -> str:
    """That a condition holds, as a clause."""
    if isinstance(condition, Rule):
        return " and ".join(statement(arg, described) for arg in condition.args)
    what = measure(condition.args[0], described)
    if isinstance(condition, Compare):
        return f"{what} is {_RELATIONS[condition.relation]}{measure(condition.args[1], described)}"
    assert isinstance(condition, IsMissing | IsLevel | IsAmong)
    if isinstance(condition, IsMissing):
        return f"{what} is {'not missing' if condition.negated else 'missing'}"
    levels = condition.args[0].levels[: condition.count if isinstance(condition, IsAmong) else 1]
    ways = ("one of ", "none of ") if levels[1:] else ("", "not ")
    return f"{what} is {ways[condition.negated]}" + ", ".join(f'"{level}"' for level in levels)


def _of_learned(formula: Words | Contains | Lookup, rising: bool, described: Mapping[str, str]) -> str:
    """Of a text or a map."""
    what, up, down = measure(formula.args[0], described), *("higher", "lower")[:: 1 if rising else -1]
    if isinstance(formula, Contains):
        return f'is {up} where {what} has "{formula.term}"'
    if isinstance(formula, Lookup):
        top, bottom = (formula.cells.labels()[find(formula.values)] for find in (np.nanargmax, np.nanargmin))
        return f"depends on the place {what}: it is {up[:-2]}est near {top}, and {down[:-2]}est near {bottom}"
    sides = [[f'"{term}"' for term, _ in telling_terms(formula, sign, 3)] for sign in (1, -1)]
    said = [f"{way} with {', '.join(terms)}" for way, terms in zip((up, down), sides, strict=True) if terms]
    return f"follows the words in {what}: it is {', and '.join(said) or 'the same for all'}"


def telling_terms(words: Words, sign: int, most: int) -> list[tuple[str, float]]:
    """Those with the largest weights of this sign."""
    order = np.argsort(-sign * words.values, kind="stable")[:most].tolist()
    return [(words.terms[at], float(words.values[at])) for at in order if sign * words.values[at] > 0]


def _of_events(aggregate: Aggregate, described: Mapping[str, str]) -> str:
    def named(column: str | None) -> str | None:
        return described.get(f"{aggregate.history}.{column}")

    events, window = aggregate.history, aggregate.window
    tests = [f"{named(c.column) or quoted(c.column)}{str(c).removeprefix(quoted(c.column))}" for c in aggregate.where]
    tests += [f"{named(m.column) or m.column} is this row's {described.get(m.own, m.own)}" for m in aggregate.matches]
    if tests:
        events += " where " + " and ".join(tests)
    if aggregate.last:
        events += " among the last" + (" one" if aggregate.last == 1 else f" {aggregate.last}")
    if window:
        events += f" over the last {length(window).removeprefix('1 ')}"
    return aggregate.reducer.words.format(events=events, column=named(aggregate.column) or aggregate.column)


def length(span: Span) -> str:
    return f"{exactly(span.count)} {UNIT_NAMES.get(span.unit, 'unit')}{'' if span.count == 1 else 's'}"


def in_series(names: Sequence[str]) -> str:
    if len(names) > _LISTED:
        return f"the {len(names)} columns {names[0]}, {names[1]} … {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _about(numbers: np.ndarray, formula: Formula, variable: "Variable") -> list[str]:
    dated = is_date(formula, variable.subject)
    return number_labels(numbers if dated else np.array([float(f"{x:.4g}") for x in numbers]), dated)


def _course(variable: "Variable", bins: Bins, values: np.ndarray) -> str:
    """How a table runs along its number."""
    heights, what = values[: bins.intervals], measure(bins, variable.subject.descriptions)
    if not np.ptp(heights):
        return f"is the same for every ordinary value of {what}"
    slack, top, bottom = _SLIGHT * np.ptp(heights), int(heights.argmax()), int(heights.argmin())
    shares = variable.shares[: bins.intervals] / (variable.shares[: bins.intervals].sum() or 1)
    felt = _FELT * (shares @ np.abs(heights - shares @ heights))
    most = (shares.cumsum() > _TAIL) & (shares.cumsum() - shares < 1 - _TAIL)
    if variable.origin is not None:  # A curve's stretch ends at the next knot.
        most[1:] |= most[:-1].copy()

    def keeps(sign: int, part: slice = slice(None)) -> bool:
        runs = ((sign * heights[part], slack), (sign * heights[part][most[part]], felt))
        return all((np.maximum.accumulate(run) - run).max(initial=0) <= allowed for run, allowed in runs)

    if keeps(1) or keeps(-1):
        return f"{'rises' if keeps(1) else 'falls'} with {what}"
    places = np.append(bins.cuts[0] if variable.origin is None else variable.origin, bins.cuts)
    if variable.origin is None and (bins.cuts % 1 == 0.5).all():  # Whole numbers never lie on their cuts.
        places = np.append(places[0] - 0.5, places[1:] + 0.5)
    at = _about(places, bins.args[0], variable)
    for sign, turn, first, then in ((1, top, "rises", "falls"), (-1, bottom, "falls", "rises")):
        if keeps(sign, slice(turn + 1)) and keeps(-sign, slice(turn, None)):
            return f"{first} with {what} until that is about {at[turn]}, and then {then}"
    return f"goes up and down with {what}, from its lowest near {at[bottom]} to its highest near {at[top]}"


def _apart(variable: "Variable", bins: Bins, values: np.ndarray) -> str:
    """Any missing value or special code that lies beyond all ordinary ones."""
    labels, heights = cell_labels(bins, variable.subject), values[: bins.intervals]
    said = []
    for sign, word in ((1, "higher"), (-1, "lower")):
        beyond = (variable.shares > 0) & (sign * values > (sign * heights).max() + _SLIGHT * np.ptp(heights))
        if names := [labels[cell].removeprefix("= ").replace("new level", "new") for cell in np.flatnonzero(beyond)]:
            said.append(f"{word} still where that is {' or '.join(names)}")
    return f", and is {' and '.join(said)}" if said else ""


def _of_cells(variable: "Variable", values: np.ndarray, outcome: str) -> str:
    cells, labels = variable.cells, cell_labels(variable.cells, variable.subject)
    filled = np.flatnonzero(variable.shares) if variable.shares.any() else np.arange(cells.size)
    top, bottom = filled[values[filled].argmax()], filled[values[filled].argmin()]
    if isinstance(cells, Boxes):
        box = int((values**2 * variable.shares)[:-1].argmax())
        way = "higher" if values[box] > values[-1] else "lower"
        others = {2: "", 3: ", and differs in one more box"}.get(
            cells.size, f", and differs in {cells.size - 2} more boxes"
        )
        return f"{outcome} is {way} where {labels[box]}{others}"
    what = in_series([measure(axis, variable.subject.descriptions) for axis in cells.args])
    if values[top] == values[bottom]:
        return f"{outcome} is the same whatever {what} is"
    return f"{outcome} depends on {what}: it is highest for {labels[top]}, and lowest for {labels[bottom]}"
