"""The formulas that a modeller keeps out of a search."""

import re
from collections.abc import Iterable, Sequence

from strongvar.formula import Cells, DatePart, Days, Formula, Lookup, Source, walk
from strongvar.formula.aggregates import aggregate_named

_TOKENS = re.compile(r'"(?:[^"\\]|\\.)*"|\w[\w.]*|[^\s(),]')


def is_banned(formula: Formula, bans: Sequence[str]) -> bool:
    """A banned formula is barred inside others too. A column is only barred from a table of its own."""
    texts = [formula.text(), *(node.text() for node in walk([formula]) if not _is_column(node))] if bans else []
    rules = [{*_parts(ban)} for ban in bans if _is_rule(ban)]
    return any(among(text, bans) or (_is_rule(text) and any(map({*_parts(text)}.issuperset, rules))) for text in texts)


def reads_dates(formula: Formula, dates: Sequence[str]) -> bool:
    """Whether it reads any of them as it is, and not by a part or by the days to another."""
    if isinstance(formula, DatePart | Days) or {*dates}.isdisjoint(formula.columns):
        return False
    return isinstance(formula, Source) or any(reads_dates(arg, dates) for arg in formula.args)


def spells_out(formula: Formula, dates: Sequence[str]) -> bool:
    """Whether it joins parts of one of them that can tell single days apart, as a day and a month do."""
    if {*dates}.isdisjoint(formula.columns):
        return False
    parts = {(node.columns[0], node.part) for node in walk([formula]) if isinstance(node, DatePart)}
    read = [date for date, part in parts if date in dates and part != "hour"]
    return len({*read}) < len(read)


def among(text: str, bans: Iterable[str]) -> bool:
    """Whatever the order of the operands, since `income / debt` says what `debt / income` does."""
    return _parts(text) in map(_parts, bans)


def turn_between(text: str, other: str) -> int:
    """For two formulas of the same parts: 1 if they rise together, -1 if they are opposite, or else 0."""
    if any(sorted(text.split(sign)) == sorted(other.split(sign)) for sign in (" and ", " + ", " * ")):
        signs = {*_TOKENS.findall(text)} & {*"+-*/"}
        return int(text == other or len(signs) < 2)
    return -any(len(pair := text.split(sign)) == 2 and pair[::-1] == other.split(sign) for sign in (" - ", " / "))


def is_plain(formula: Formula) -> bool:
    """Whether it is one column as it is or, for a category of many levels, encoded."""
    encoded = isinstance(formula, Lookup) and formula.kind in ("woe", "effect", "order")
    return len(formula.columns) == 1 and all(
        isinstance(n, Source | Cells) for n in walk(formula.args if encoded else [formula])
    )


def _is_column(node: Formula) -> bool:
    return (
        len(node.columns) == 1
        and node.text() == Source((), node.columns[0]).text()
        and not aggregate_named(node.text())
    )


def _is_rule(text: str) -> bool:
    return "and" in _TOKENS.findall(text)


def _parts(text: str) -> list[str]:
    """Without learned weights, which differ from fit to fit. A rule gives its conditions, without their cuts."""
    if _is_rule(text):
        return sorted(re.sub(r"([<>])=? \S+$", r"\1", condition) for condition in text.split(" and "))
    return sorted(token.strip('"') for token in _TOKENS.findall(text) if not re.fullmatch(r"\d*\.\d+", token))
