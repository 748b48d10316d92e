"""Formulas from text, in the syntax that they print in. The text is never executed."""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

from strongvar.errors import InputError
from strongvar.formula.aggregates import calls_in
from strongvar.formula.arithmetic import Abs, Add, Binary, Constant, Divide, Log, Multiply, Subtract
from strongvar.formula.cells import Levels
from strongvar.formula.comparisons import Compare, IsLevel, Relation
from strongvar.formula.dates import DatePart, Days
from strongvar.formula.node import Formula
from strongvar.formula.places import Distance
from strongvar.formula.rules import IsAmong, IsMissing, Rule
from strongvar.formula.source import Ordinary, Source
from strongvar.formula.summaries import Coalesce, CountAbove, CountMissing, Max, Mean, Min, Spread, Trend
from strongvar.formula.words import Contains
from strongvar.table import Column
from strongvar.table.prose import term_of
from strongvar.table.text import brief, nearest

_IN_NAME = r'[^\s+\-*/(),"]'
_TOKEN = re.compile(
    rf'(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!{_IN_NAME}))|(?P<quoted>"(?:[^"\\]|\\.)*")'
    rf"|(?P<name>{_IN_NAME}+)|(?P<sign>\S)"
)
_OPERATORS: dict[str, type[Binary]] = {kind.symbol: kind for kind in (Add, Subtract, Multiply, Divide)}
_DATE_PARTS = ("month", "day", "weekday", "hour")
_OF_SEVERAL = {kind.op: kind for kind in (Min, Max, Mean, Spread, Trend, Coalesce, CountMissing)}
_OF_ONE = {"signed_log": Log, "abs": Abs}
_LEARNED = ("cross", "order", "woe", "effect", "count", "words", "place", "subscore")
_FUNCTIONS = (*_OF_ONE, *_OF_SEVERAL, "count_above", "contains", "distance", "days", *_DATE_PARTS, *_LEARNED)
# The words of the syntax. `class` is only printed, as in `words(class 1 by title)`.
_KEYWORDS = ("and", "is", "not", "missing", "in", "by", "class")
_RELATION = re.compile(r"(<=|>=|==|!=|<>|[<>=])")
_RELATIONS: dict[str, Relation] = {sign: sign for sign in get_args(Relation)} | {"==": "=", "<>": "!="}
MIRRORED: dict[Relation, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_IS_MISSING = re.compile(r"\sis\s+(not\s+)?missing\b")
# These keep a formula well inside the depth that a model file allows.
_MOST_TOKENS = 100
_MOST_AXES = 4
# The further entries of lists, such as a sub-score's members, add no depth, and are counted apart.
_MOST_LISTED = 2000
# A sum of fewer columns is better written out.
_LEAST_MEMBERS = 3


@dataclass(frozen=True, eq=False)
class Unlearned(Formula):
    """A cross, encoding, count, group mean or sub-score that rows have yet to teach. No model holds one."""

    function: str

    def text(self) -> str:
        return f"{self.function}({(' by ' if self.function == 'mean' else ', ').join(a.text() for a in self.args)})"


def parse(text: str, columns: Mapping[str, Column], left_out: Mapping[str, str]) -> Formula:
    """Text that is exactly a column's name means that column. `left_out` says why other columns cannot be read."""
    if not isinstance(text, str):
        raise InputError(f"a formula must be text, such as 'debt / income', not {brief(text)}")
    return _Parser(text, columns, left_out).whole()


def check_names(text: str, names: Collection[str]) -> None:
    """For a formula as it prints, which need not be one that can be written: it reads only these columns."""
    parser = _Parser(text, {}, dict.fromkeys(names, ""))
    parser.check_histories()
    parser.check_names()


class _Parser:
    def __init__(self, text: str, columns: Mapping[str, Column], left_out: Mapping[str, str]) -> None:
        self.text, self.columns, self.left_out = text, columns, left_out
        self.tokens = list(self.read(self.with_aggregates(text)))

    def with_aggregates(self, text: str) -> str:
        """Each aggregate that is among the columns, as that column's quoted name."""
        for call in reversed(list(calls_in(text))):
            with suppress(InputError):  # It may be a function of columns, and else is refused as one.
                if (name := str(call.read())) in self.columns or name in self.left_out:
                    text = text[: call.match.start()] + json.dumps(name) + text[call.match.end() :]
        return text

    def read(self, text: str) -> Iterator[tuple[str | None, str]]:
        """A word with a sign of comparison in it is a name only if a column has it."""
        for match in _TOKEN.finditer(text):
            word = match.group()
            if word in _RELATIONS:
                yield "sign", word
            elif match.lastgroup == "name" and _RELATION.search(word) and word not in {*self.columns, *self.left_out}:
                yield from self.read(_RELATION.sub(r" \1 ", word))
            else:
                yield match.lastgroup, word

    def fault(self, problem: str) -> InputError:
        return InputError(f"cannot use {brief(self.text)}: {problem}")

    def check_histories(self) -> None:
        for call in calls_in(self.with_aggregates(self.text)):
            if call.match["where"] or re.search("^last|[A-Za-z]$", (call.match["window"] or "").strip()):
                raise self.fault(f"no history {brief(call.history)} was given, or the model does not read it")

    def whole(self) -> Formula:
        if self.text in self.columns or self.text in self.left_out:
            return self.column(self.text)
        self.check_histories()
        listed = self.tokens.count(("sign", ","))
        if len(self.tokens) - 2 * listed > _MOST_TOKENS or listed > _MOST_LISTED:
            raise self.fault(
                f"a formula has at most {_MOST_TOKENS} names, numbers and signs, and {_MOST_LISTED:,} more in lists"
            )
        formula = self.expression()
        if self.tokens:
            raise self.fault(f"an operator is missing before {brief(self.tokens[0][1])}")
        if not formula.columns:
            raise self.fault("it reads no column")
        return formula

    def check_names(self) -> None:
        words, listing = ["", "", *(word for _, word in self.tokens), ""], False
        for at, (kind, word) in enumerate(self.tokens, 2):
            listing = word == "in" or (word == "," and words[at - 3] == "contains") or (listing and word != ")")
            is_level = listing or _RELATIONS.get(words[at - 1]) in ("=", "!=")
            if kind == "name" and word not in _KEYWORDS and words[at + 1] == "(":
                if word not in (*_FUNCTIONS, "curve"):
                    raise self.function_fault(word)
            elif kind == "name" and word not in (*_KEYWORDS, *self.left_out):
                raise self.column_fault(word, self.left_out)
            elif kind == "quoted" and not is_level and self.unquoted(word) not in self.left_out:
                raise self.column_fault(self.unquoted(word), self.left_out)

    def accept(self, *wanted: str) -> str | None:
        return self.tokens.pop(0)[1] if self.tokens and self.tokens[0][1] in wanted else None

    def expect(self, wanted: str) -> None:
        if not self.accept(wanted):
            place = f"before {brief(self.tokens[0][1])}" if self.tokens else "at its end"
            raise self.fault(f"{wanted!r} is missing {place}")

    def expression(self) -> Formula:
        parts = [self.condition()]
        while self.accept("and"):
            parts.append(self.condition())
        if len(parts) == 1:
            return parts[0]
        for part in (part for part in parts if not part.is_condition):
            raise self.fault(f"'and' joins conditions, such as age < 35, and {part.text()} is none")
        return Rule(tuple(arg for part in parts for arg in (part.args if isinstance(part, Rule) else [part])))

    def condition(self) -> Formula:
        """Or a sum, if nothing is asked of that."""
        left = self.sum()
        if self.accept("is"):
            negated = bool(self.accept("not"))
            self.expect("missing")
            asked = Levels((left,), ()) if self.kind(left) == "category" else self.number(left)
            return self.folded(IsMissing((asked,), negated))
        if word := self.accept("in", "not"):
            return self.among(left, negated=word == "not")
        if not (sign := self.accept(*_RELATIONS)):
            return left
        relation = _RELATIONS[sign]
        if self.kind(left) == "category":
            if relation not in ("=", "!="):
                raise self.level_fault(left)
            formula: Formula = IsLevel((Levels((left,), (self.level(left),)),), relation == "!=")
        else:
            formula = self.compared(left, middle := self.sum(), relation)
            if isinstance(left, Constant) and relation in MIRRORED and (sign := self.accept(*MIRRORED)):
                lower = self.compared(middle, left, MIRRORED[relation])
                formula = self.folded(Rule((lower, self.compared(middle, self.sum(), _RELATIONS[sign]))))
        if self.accept(*_RELATIONS):
            raise self.fault("comparisons cannot be chained, but for a range such as 18 <= age < 25; use 'and'")
        return formula

    def compared(self, left: Formula, right: Formula, relation: Relation) -> Formula:
        formula = self.folded(Compare((self.number(left), self.number(right)), relation))
        if len({self.kind(side) == "date" for side in formula.args}) > 1:
            raise self.fault("a date can only be compared with another date")
        return formula

    def among(self, category: Formula, negated: bool) -> Formula:
        if self.kind(category) != "category":
            raise self.fault(
                f"'in' lists the levels of a category, and {category.text()} is none: declare it `categorical`"
            )
        for word in ("in", "(") if negated else ("(",):
            self.expect(word)
        levels = {self.level(category): None}
        while self.accept(","):
            levels[self.level(category)] = None
        self.expect(")")
        return IsAmong((Levels((category,), tuple(levels)),), len(levels), negated)

    def level(self, category: Formula) -> str:
        """One that is all digits needs no quotes."""
        kind, word = self.tokens.pop(0)[:2] if self.tokens else ("", "")
        if kind != "quoted" and not (kind == "number" and word.isdecimal()):
            raise self.level_fault(category)
        return self.unquoted(word) if kind == "quoted" else word

    def level_fault(self, category: Formula) -> InputError:
        name = category.text()
        return self.fault(f'a category is compared as in {name} = "a level", or with !=, or as in {name} in ("a", "b")')

    def unquoted(self, word: str) -> str:
        try:
            return str(json.loads(word, strict=False))
        except ValueError:
            raise self.fault(f"a backslash in {brief(word)} must be doubled") from None

    def sum(self) -> Formula:
        formula = self.product()
        while symbol := self.accept("+", "-"):
            formula = self.binary(symbol, formula, self.product())
        return formula

    def product(self) -> Formula:
        formula = self.operand()
        while symbol := self.accept("*", "/"):
            formula = self.binary(symbol, formula, self.operand())
        return formula

    def binary(self, symbol: str, left: Formula, right: Formula) -> Formula:
        if symbol == "/" and isinstance(right, Constant) and not right.value:
            raise self.fault("it divides by zero")
        return self.folded(_OPERATORS[symbol]((self.number(left), self.number(right))))

    def folded(self, formula: Formula) -> Formula:
        """A formula that reads no column, as one constant."""
        if formula.columns:
            return formula
        (value,) = formula.compute(*(arg.compute() for arg in formula.args)).tolist()
        if not math.isfinite(value):
            raise self.fault("a number in it is too large")
        return Constant((), value)

    def operand(self) -> Formula:
        if not self.tokens:
            raise self.fault("a column or a number is missing at its end")
        kind, word = self.tokens.pop(0)
        if kind == "number":
            return self.folded(Constant((), float(word)))
        if kind == "quoted":
            return self.column(self.unquoted(word))
        if kind == "name":
            return self.call(word) if self.accept("(") else self.column(word)
        if word == "-":
            return self.binary("*", Constant((), -1.0), self.operand())
        if word != "(":
            raise self.fault("a quote is not closed" if word == '"' else f"a column is missing before {word!r}")
        inner = self.expression()
        self.expect(")")
        return inner

    def column(self, name: str) -> Formula:
        if name in self.left_out:
            raise self.fault(f"column {brief(name)} is left out ({self.left_out[name]})")
        if name not in self.columns:
            raise self.column_fault(name, self.columns)
        return Source((), name)

    def column_fault(self, name: str, known: Collection[str]) -> InputError:
        spelled = [c for c in known if not c.isidentifier() and name in c and c in self.text]
        hint = f"; write {Source((), spelled[0]).text()} with its quotes" if spelled else ""
        return self.fault(f"{brief(name)} is no column{hint or nearest(name, known)}")

    def function_fault(self, name: str) -> InputError:
        return self.fault(f"{brief(name)} is no function; there are {', '.join(_FUNCTIONS)}")

    def kind(self, formula: Formula) -> str:
        inner = formula.args[0] if isinstance(formula, Ordinary) else formula
        if isinstance(inner, Source):
            return self.columns[inner.name].kind
        return "cross" if isinstance(inner, Unlearned) and inner.function == "cross" else "number"

    def number(self, formula: Formula) -> Formula:
        if (kind := self.kind(formula)) not in ("number", "date"):
            raise self.fault(f"{formula.text()} is a {kind}, where a number is needed")
        return Ordinary((formula,), self.columns[formula.name].special) if isinstance(formula, Source) else formula

    def contains(self, text: Formula) -> Formula:
        quoted = self.accept(",") and self.tokens and self.tokens[0][0] == "quoted"
        if self.kind(text) != "category" or not quoted or not (term := term_of(self.unquoted(self.tokens.pop(0)[1]))):
            raise self.fault('the form is contains(text, "a word or a phrase")')
        self.expect(")")
        return Contains((text,), term)

    def call(self, function: Any) -> Formula:
        if function not in _FUNCTIONS:
            raise self.function_fault(function)
        args = [self.expression()]
        if function == "contains":
            return self.contains(args[0])
        grouped = function == "mean" and self.accept("by")
        if grouped:
            args.append(self.expression())
        while self.accept(","):
            args.append(self.expression())
        self.expect(")")
        kinds = [self.kind(arg) for arg in args]
        if function in _OF_ONE and len(args) == 1:
            return self.folded(_OF_ONE[function]((self.number(args[0]),)))
        if function in _OF_SEVERAL and not grouped and (len(args) > 1 or function == "count_missing"):
            return self.folded(_OF_SEVERAL[function](tuple(map(self.number, args))))
        if function == "count_above" and isinstance(args[0], Constant) and len(args) > 1:
            return self.folded(CountAbove(tuple(map(self.number, args[1:])), args[0].value))
        if function == "distance" and kinds == ["number"] * 4:
            return self.folded(Distance(tuple(map(self.number, args))))
        if (function, kinds) in (("words", ["category"]), ("place", ["number"] * 2)) and all(
            isinstance(a, Source) for a in args
        ):
            return Unlearned(tuple(args), function)
        if function == "subscore" and {*kinds} == {"number"} and all(isinstance(a, Source) for a in args):
            members = Unlearned(tuple(args), function)
            if _LEAST_MEMBERS <= len(members.columns) == len(args):
                return members
        if function in _DATE_PARTS and kinds == ["date"]:
            return DatePart((self.number(args[0]),), function)
        if function == "days" and isinstance(args[0], Subtract) and {*map(self.kind, args[0].args)} == {"date"}:
            return Days(args[0].args)
        if function == "order" and kinds == ["category"]:
            return args[0]  # A cross puts a category's levels in order by itself.
        if grouped and kinds[1:] == ["category"] and isinstance(args[0], Source):
            return Unlearned((self.number(args[0]), args[1]), function)
        keys = "cross" not in kinds and all(arg.columns for arg in args) and len(args) <= _MOST_AXES
        if keys and (function in ("woe", "effect", "count") or (function == "cross" and len(args) > 1)):
            return Unlearned(tuple(args), function)
        usage = dict.fromkeys(_OF_ONE, "number") | dict.fromkeys(_OF_SEVERAL, "number, number, ...")
        usage |= {"days": "date - date", "order": "category", "count_above": "threshold, number, ..."}
        usage |= {
            "words": "text",
            "subscore": f"{_LEAST_MEMBERS} or more different number columns",
            "place": "latitude, longitude",
            "distance": "latitude, longitude, latitude, longitude",
        }
        usage["mean"] = "column by category) or mean(number, number, ..."
        usage |= dict.fromkeys(_DATE_PARTS, "date") | {"cross": f"2 to {_MOST_AXES} columns or numbers"}
        raise self.fault(f"the form is {function}({usage.get(function, f'1 to {_MOST_AXES} columns or numbers')})")


def as_printed(text: str, columns: Mapping[str, Column]) -> str:
    """A condition as it prints, where `18 <= age < 25` is two. Any other text stays as it is."""
    with suppress(InputError):
        if (formula := parse(text, columns, {})).is_condition:
            return formula.text()
    return text


def looks_like_formula(text: Any, names: Collection[str]) -> bool:
    """Whether it is no column's name, but has one among some operators."""
    if not isinstance(text, str) or text in names:
        return False
    return (any(sign in text for sign in "+-*/(<>=") or bool(_IS_MISSING.search(text))) and any(
        re.search(rf"(?<!\w){re.escape(Source((), name).text())}(?!\w)", text)
        for name in names
        if name in text or '"' in text
    )
