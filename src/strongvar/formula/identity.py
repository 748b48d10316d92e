"""Telling when two formulas are one, written in another order."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields

from strongvar.errors import InputError
from strongvar.formula.arithmetic import Add, Divide, Multiply, Subtract
from strongvar.formula.comparisons import Compare, LevelTest
from strongvar.formula.node import Formula
from strongvar.formula.parsing import MIRRORED, Unlearned, parse
from strongvar.formula.rules import Rule
from strongvar.formula.source import Ordinary
from strongvar.formula.summaries import CountAbove, CountMissing, Max, Mean, Min, Spread
from strongvar.table import Column

# The learned functions whose arguments may come in any order.
_UNORDERED = ("cross", "woe", "effect", "count", "subscore")


def identity_of(text: str, columns: Mapping[str, Column]) -> Hashable:
    """Equal for texts of one formula. Text that is no formula of these columns stands for itself, however spaced."""
    with suppress(InputError):
        return _identity(parse(text, columns, {}))
    return "".join(text.split())


def _identity(node: Formula) -> Hashable:
    if isinstance(node, Ordinary):
        return _identity(node.args[0])
    if isinstance(node, LevelTest):
        return "among", node.columns, node.negated, frozenset(node.args[0].levels[: node.named])
    for chain in ((Add, Subtract), (Multiply, Divide)):
        if isinstance(node, chain):
            return chain[0].op, _in_any_order(list(_terms(node, *chain)))
    args = [_identity(arg) for arg in node.args]
    if isinstance(node, Compare):
        sides = (node.relation, *args), (MIRRORED.get(node.relation, node.relation), *args[::-1])
        return frozenset(sides)
    if isinstance(node, Rule):
        return args[0] if len({*args}) == 1 else (node.op, frozenset(args))
    if isinstance(node, Unlearned):
        return node.function, "learned", _in_any_order(args) if node.function in _UNORDERED else tuple(args)
    if isinstance(node, Min | Max | Mean | Spread | CountMissing | CountAbove):
        return node.op, getattr(node, "threshold", None), _in_any_order(args)
    return node.op, *(getattr(node, field.name) for field in fields(node) if field.name != "args"), *args


def _terms(node: Formula, joins: type[Formula], inverts: type[Formula], sign: int = 1) -> Iterator[Hashable]:
    """The terms of a sum or the factors of a product, each with its sign."""
    if isinstance(node, joins | inverts):
        yield from _terms(node.args[0], joins, inverts, sign)
        yield from _terms(node.args[1], joins, inverts, -sign if isinstance(node, inverts) else sign)
    else:
        yield sign, _identity(node)


def _in_any_order(parts: list[Hashable]) -> Hashable:
    return frozenset(Counter(parts).items())
