"""The operators in a variable's formula, in a validator's words."""

from strongvar.formula import Cells, Divide, Formula, Lookup, Max, Mean, Min, Source, Statistic, walk
from strongvar.formula.aggregates import aggregate_named
from strongvar.model import Model
from strongvar.model.sentences import measure

_SKIPS = "Missing values and special codes are passed over."
# By a lookup's statistic, or else by the operator.
_MEANINGS = {
    "woe": "woe(…) is the smoothed WOE of the row's level, or combination of levels, in the training rows.",
    "effect": "effect(…) is how far the target's smoothed mean in the row's level, or combination of levels, lies "
    "above its overall mean.",
    "count": "count(…) is the number of training rows that have the row's level, or combination of levels.",
    "rate": "mean(…) is the target's smoothed mean in the row's level, or combination of levels.",
    "mean": "mean(x by g) is the mean of x over the training rows in the row's level of g.",
    "order": "order(…) sorts a category's levels by their effect on the target, so that like levels share a group.",
    "words": "words(…) adds up a learned weight for each of up to 500 words and short phrases that the text has.",
    "subscore": "subscore(…) adds up each member's weight times its distance from its centre. A member is held between "
    "its low and its high, and adds 0 where it is missing or a special code.",
    "rule": "A rule holds if all of its conditions do. A comparison with a missing value or a special code does not.",
    "is_missing": "A special code counts as missing.",
    "contains": "contains(…) is 1 where the text has that word or phrase, in any letter case, and else 0.",
    "place": "place(…) is the value of the row's tile in a map, which is smoothed over neighbouring tiles. Where rows "
    "are few, tiles are large.",
    "distance": "distance(…) is in kilometres along the globe.",
    "curve": "A curve in a formula is fixed, runs straight between its knots, and is flat beyond them.",
    "spread": f"spread(…) is the largest less the smallest. {_SKIPS}",
    "count_above": f"count_above(t, …) is how many are greater than t. {_SKIPS}",
    "count_missing": "count_missing(…) counts special codes too.",
    "trend": "trend(…) is the least-squares slope from each column to the next, and is missing if one of them is.",
    "coalesce": "coalesce(x, c) is x, or c where x is missing or a special code.",
    "summary": _SKIPS,
    "log": "signed_log(x) is sign(x) · ln(1 + |x|).",
    "days": "days(a - b) is the number of days from b to a.",
    "divide": "A division by zero is missing.",
    "limit": "An amount over zero counts as the largest ratio in training, or the smallest if it is negative.",
}


def glossary(cells: Cells, model: Model) -> list[str]:
    """A sentence for each operator in the formula that does not speak for itself."""
    nodes = walk([cells])
    lookups = [node for node in nodes if isinstance(node, Lookup)]
    named = dict.fromkeys(map(_operator, nodes))
    sentences = [_MEANINGS[name] for name in named if name in _MEANINGS]
    for ratio in (node for node in nodes if isinstance(node, Divide) and node.sign):
        sign = "negative" if ratio.sign > 0 else "positive"
        sentences.append(f"Training had no {sign} {ratio.args[1].text()}, so that is an unseen value.")
    for aggregate in filter(None, map(aggregate_named, cells.columns)):
        empty = f"Without such events it is {'0' if aggregate.cumulative else 'missing'}."
        meaning = aggregate.reducer.meaning
        sentences.append(f"{aggregate} is {measure(Source((), str(aggregate)), model.phrases)}{meaning}. {empty}")
    classes = model.head.classes if model.head else ()
    for at, label in enumerate(classes):
        if any(lookup.statistic == Statistic("woe", at) for lookup in lookups):
            sentences.append(f"Here, class {at} is {label!r}, against all others.")
    if any(lookup.kind in ("woe", "effect", "count", "mean") for lookup in lookups):
        sentences.append("A level that is new to the model has no such number, and falls in the last bin.")
    return sentences


def _operator(node: Formula) -> str:
    if isinstance(node, Divide) and node.over_zero:
        return "limit"
    if isinstance(node, Max | Min | Mean):
        return "summary"
    return node.kind if isinstance(node, Lookup) else node.op
