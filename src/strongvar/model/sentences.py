"""One sentence on what a variable measures, and which way it pushes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from strongvar.formula import (
    Bins,
    Boxes,
    Cells,
    Contains,
    CountAbove,
    Cross,
    Curve,
    DatePart,
    Days,
    Formula,
    Linear,
    Lookup,
    Ordinary,
    Source,
    Tiles,
    Words,
    is_product_of_curves,
)
from strongvar.formula.aggregates import UNIT_NAMES, Aggregate, aggregate_named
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
_AGGREGATES = {
    "count": "the number of {events}",
    "share": "the share of {events}",
    "active_days": "the number of days with {events}",
    "sum": "the total {column} of {events}",
    "mean": "the mean {column} of {events}",
    "min": "the smallest {column} of {events}",
    "max": "the largest {column} of {events}",
    "spread": "the spread of {column} in {events}",
    "trend": "the trend of {column} in {events}",
    "last": "the latest {column} of {events}",
    "value": "the {column} in {events}",
    "distinct": "the number of different values of {column} in {events}",
}
# A longer list gives its first two and its last.
_LISTED = 4
# A rise or a fall of less than this share of the table's range is not worth a word.
_SLIGHT = 0.1


def sentence(variable: "Variable") -> str:
    """Of several classes, it speaks of the one that the variable moves most."""
    margin = int((np.abs(variable.values) @ variable.shares).argmax())
    outcome, cells = variable.subject.outcomes[min(margin, len(variable.subject.outcomes) - 1)], variable.cells
    values = variable.values[margin]
    if not isinstance(cells, Bins) or level_groups(cells, variable.subject):
        words = _of_cells(variable, values, outcome)
    elif isinstance(inner := cells.args[0], Words | Contains) or (isinstance(inner, Lookup) and inner.kind == "place"):
        words = f"{outcome} {_of_learned(inner, bool(values[cells.intervals - 1] >= values[0]))}"
    elif is_product_of_curves(cells.args[0]):
        words = _of_product(cells.args[0], variable, bool(values[cells.intervals - 1] >= values[0]), outcome)
    else:
        words = f"{outcome} {_course(variable, cells, values)}{_apart(variable, cells, values)}"
    return f"{words[0].upper()}{words[1:]}."


def measure(formula: Formula) -> str:
    """What a formula measures, as a noun phrase."""
    if isinstance(formula, Source):
        return _of_events(aggregate) if (aggregate := aggregate_named(formula.name)) else formula.name
    if isinstance(formula, Contains):
        return f'whether {measure(formula.args[0])} has "{formula.term}"'
    if isinstance(formula, Tiles):
        return f"({', '.join(map(measure, formula.args))})"
    if isinstance(formula, Ordinary | Cells | Curve):
        return measure(formula.args[0])
    args = [measure(arg) for arg in formula.args]
    if isinstance(formula, Lookup):
        keys = map(measure, formula.cells.args if isinstance(formula.cells, Cross) else formula.args)
        return _STATISTICS.get(formula.kind, "{keys}").format(keys=_listed(list(keys)), of=formula.of)
    if isinstance(formula, CountAbove):
        return f"how many of {_listed(args)} are above {exactly(formula.threshold)}"
    if isinstance(formula, Linear):
        names = [" and ".join(arg.columns) for arg in formula.args]
        up, down = ([n for n, w in zip(names, formula.weights, strict=True) if w * sign > 0] for sign in (1, -1))
        return f"an index of {_listed(up or down)}" + f" against {_listed(down)}" * bool(up and down)
    if isinstance(formula, DatePart):
        return f"the {formula.part} of {args[0]}"
    if isinstance(formula, Days):
        return f"the days from {args[1]} to {args[0]}"
    if formula.op not in _MEASURES:
        return formula.text()
    nested = (f"({x})" if arg.precedence < 3 else x for x, arg in zip(args, formula.args, strict=True))
    return _MEASURES[formula.op].format(*nested, all=_listed(args))


def _of_learned(formula: Words | Contains | Lookup, rising: bool) -> str:
    """Of a text or a map."""
    what, up, down = measure(formula.args[0]), *("higher", "lower")[:: 1 if rising else -1]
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


def _of_events(aggregate: Aggregate) -> str:
    events, window = aggregate.history, aggregate.window
    if aggregate.where:
        events += " where " + " and ".join(map(str, aggregate.where))
    if window:
        unit = f" {UNIT_NAMES[window.unit]}" if window.unit else " unit"
        events += " over the last" + (unit if window.count == 1 else f" {exactly(window.count)}{unit}s")
    if aggregate.clock:
        which = "first" if aggregate.function.endswith("_first") else "latest"
        return f"the {aggregate.clock} since the {which} of {events}"
    return _AGGREGATES[aggregate.function].format(events=events, column=aggregate.column)


def _listed(names: Sequence[str]) -> str:
    if len(names) > _LISTED:
        return f"the {len(names)} columns {names[0]}, {names[1]} … {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _about(numbers: np.ndarray, formula: Formula, variable: "Variable") -> list[str]:
    dated = is_date(formula, variable.subject)
    return number_labels(numbers if dated else np.array([float(f"{x:.4g}") for x in numbers]), dated)


def _course(variable: "Variable", bins: Bins, values: np.ndarray) -> str:
    """How a table runs along its number."""
    heights, what = values[: bins.intervals], measure(bins)
    if not np.ptp(heights):
        return f"is the same for every ordinary value of {what}"
    slack, top, bottom = _SLIGHT * np.ptp(heights), int(heights.argmax()), int(heights.argmin())

    def keeps(part: np.ndarray) -> bool:
        return bool((np.maximum.accumulate(part) - part).max() <= slack)

    if keeps(heights) or keeps(-heights):
        return f"{'rises' if keeps(heights) else 'falls'} with {what}"
    places = np.append(bins.cuts[0] if variable.origin is None else variable.origin, bins.cuts)
    at = _about(places, bins.args[0], variable)
    for sign, turn, first, then in ((1, top, "rises", "falls"), (-1, bottom, "falls", "rises")):
        if keeps(sign * heights[: turn + 1]) and keeps(-sign * heights[turn:]):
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
        return f"beyond what these columns do alone, {outcome} is {way} where {labels[box]}{others}"
    what = _listed([measure(axis) for axis in cells.args])
    if values[top] == values[bottom]:
        return f"{outcome} is the same whatever {what} is"
    return f"{outcome} depends on {what}: it is highest for {labels[top]}, and lowest for {labels[bottom]}"


def _of_product(product: Formula, variable: "Variable", rising: bool, outcome: str) -> str:
    first, second = (_ends(factor, variable) for factor in product.args)
    one, other = map(measure, product.args)
    return (
        f"the effect of {one} scales with {other}: beyond what they do alone, {outcome} is higher where {one} is "
        f"{first[1]} and {other} is {second[rising]}, or {first[0]} and {second[not rising]}"
    )


def _ends(factor: Formula, variable: "Variable") -> list[str]:
    """Where a curve or a table is lowest, and highest."""
    assert isinstance(factor, Curve | Lookup)
    cells = factor.args[-1]
    assert isinstance(cells, Cells)
    labels = [label.removeprefix("= ") for label in cell_labels(cells, variable.subject)]
    if isinstance(cells, Bins):
        labels[0], labels[cells.intervals - 1] = "low", "high"
    if isinstance(factor, Curve):
        knots = _about(factor.knots, factor.args[0], variable)
        labels[1 : len(knots) - 1] = [f"near {knot}" for knot in knots[1:-1]]
    return [labels[factor.values.argmin()], labels[factor.values.argmax()]]
