"""The portable primitives as PMML expressions."""

import math
import sys
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from strongvar.errors import InputError
from strongvar.export.calendar import seconds
from strongvar.export.spelling import NUMERAL
from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.table.scalars import BLANKS

DATA_TYPES = {"number": "double", "whole": "integer", "text": "string", "flag": "boolean"}

_FUNCTIONS = {"missing": "isMissing", "greatest": "max", "whole": "round"}
_STRICT = ("abs", "rint", "ln", "exp", "sin", "cos", "asin", "sqrt")
_FUNCTIONS |= {op: op for op in ("-", "*", "/", *_STRICT)}
_RAW = {"add": "+", "subtract": "-", "multiply": "*"}
_BLANK = "[" + "".join(f"\\x{{{ord(blank):x}}}" for blank in BLANKS) + "]*"
_ISO_DATE = r"^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?)?(?:Z|([-+])(\d\d):?(\d\d)?)?$"


def lowered(step: Term) -> Term:
    """A rewriting rule: checked arithmetic and dates in terms of what PMML has."""
    if step.op in _RAW:
        return scalar.finite(Term(_RAW[step.op], step.args))
    if step.op == "find":
        found = Term("find", step.args[:1], step.data)
        return scalar.case([(scalar.missing(found), step.args[1])], found)
    if step.op == "divide":
        top, bottom = step.args
        return scalar.finite(top / scalar.case([(scalar.equal(bottom, 0.0), math.nan)], bottom))
    return _seconds(step) if step.op == "column" and step.data.kind == "date" else step


def guarded(step: Term) -> Term:
    """A rewriting rule: a missing number goes round the functions that cannot take one."""
    if step.op == "floor":  # JPMML's own gives an integer of 32 bits.
        nearest = guarded(scalar.call("rint", *step.args))
        return scalar.case([(nearest > step.args[0], nearest - 1.0)], nearest)
    return scalar.case([(scalar.missing(step.args[0]), math.nan)], step) if step.op in _STRICT else step


def _seconds(text: Term) -> Term:
    """From ISO 8601 text, since scoring engines disagree about PMML's own date functions."""
    text = scalar.call("trim", text)
    known = scalar.case([(scalar.call("empty", text), Term("constant", data="1970-01-01"))], text)
    parts = ("$1", "$2", "$3", "0$4", "0$5", "0$6", "$70$8", "$70$9")
    year, month, day, hour, minute, second, zone_hours, zone_minutes = (Term("digits", (known,), p) for p in parts)
    time = seconds(year, month, day) + (hour - zone_hours) * 3600.0 + (minute - zone_minutes) * 60.0 + second
    return scalar.case([(scalar.call("empty", text), math.nan)], time)


def needing_fields(step: Term) -> tuple[Term, ...]:
    """What must be a field of its own: to be read by name, to be read twice, or to be converted to its type."""
    if step.op in ("find", "element", "interval", "finite", "fill", "empty"):
        return step.args[:1]
    return (step,) if step.op == "digits" else ()


def spell(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).replace("inf", "1e999")
    return str(value).lower() if isinstance(value, bool) else str(value)


def constant(value: Any) -> Element:
    if value is None or value != value:
        return Element("Constant", missing="true")
    kind = {bool: "boolean", int: "integer", float: "double", str: "string"}[type(value)]
    element = Element("Constant", dataType=kind)
    element.text = spell(value)
    return element


def apply(function: str, *args: Element, **attributes: str) -> Element:
    element = Element("Apply", {"function": function, **attributes})
    element.extend(args)
    return element


def _test(function: str, *args: Element) -> Element:
    """False where an argument is missing. JPMML wants to hear that before the call, and pypmml after it."""
    return apply(function, *args, mapMissingTo="false", defaultValue="false")


def _on_text(function: str, *args: Element) -> Element:
    """JPMML stops on a missing text, unless it is told what that gives."""
    return apply(function, *args, mapMissingTo="")


def expression(step: Term, args: list[Element], types: Mapping[Term, str]) -> Element:
    op, data = step.op, step.data
    if op == "constant":
        return constant(data)
    if op in _FUNCTIONS:
        return apply(_FUNCTIONS[op], *args, invalidValueTreatment="asMissing")
    if op in ("<", "="):
        return _test("lessThan" if op == "<" else "equal", *args)
    if op == "among":
        return _test("isIn", args[0], *map(constant, data))
    if op == "lower":
        return _on_text("lowercase", *args)
    if op == "+":
        # PMML's sum would skip a missing number.
        return reduce(lambda left, right: apply("+", left, right, invalidValueTreatment="asMissing"), args)
    if op == "pair":
        return apply("+", apply("*", args[0], constant(float(data))), args[1])
    if op == "case":
        branches = reversed(list(zip(args[:-1:2], args[1::2], strict=True)))
        return reduce(lambda otherwise, branch: apply("if", *branch, otherwise), branches, args[-1])
    if op == "finite":
        ends = (("lessOrEqual", sys.float_info.max), ("greaterOrEqual", -sys.float_info.max))
        return apply("if", apply("and", *(_test(side, args[0], constant(end)) for side, end in ends)), args[0])
    if op == "fill":
        return apply("if", apply("isMissing", args[0]), args[1], args[0])
    if op == "empty":
        return apply("if", apply("isMissing", args[0]), constant(True), apply("matches", args[0], constant("^$")))
    if op in ("trim", "bare", "digits"):
        patterns = {
            "trim": (f"(?s)^{_BLANK}(.*?){_BLANK}\\z", "$1"),
            "bare": (NUMERAL, "$1$2$3"),
            "digits": (_ISO_DATE, data),
        }
        return _on_text("replace", args[0], *map(constant, patterns[op]))
    if op == "replace":
        return _on_text("replace", args[0], constant(_literally(data[0])), constant(data[1]))
    if op == "padded":
        return _on_text("concat", constant("_"), args[0], constant("_"))
    if op == "contains":
        return _test("matches", args[0], constant(f"(?s)^.*{_literally(data)}.*$"))
    if op == "interval":
        return _discretize(args[0].attrib["field"], data)
    if op == "element":
        return _map(args[0].attrib["field"], enumerate(data), types[step])
    if op == "find":
        return _map(args[0].attrib["field"], data, "whole")
    raise InputError(f"PMML cannot express the operator {op!r}")


def _literally(text: str) -> str:
    """The pattern for just this text."""
    return "".join(sign if sign.isascii() and sign.isalnum() else f"\\x{{{ord(sign):x}}}" for sign in text)


def _discretize(field: str, cuts: tuple[float, ...]) -> Element:
    element = Element("Discretize", field=field, dataType="integer")
    for cell, (left, right) in enumerate(zip([None, *cuts], [*cuts, None], strict=True)):
        margins = {name: spell(cut) for name, cut in (("leftMargin", left), ("rightMargin", right)) if cut is not None}
        SubElement(SubElement(element, "DiscretizeBin", binValue=str(cell)), "Interval", margins, closure="closedOpen")
    return element


def _map(field: str, entries: Iterable[tuple[Any, Any]], kind: str) -> Element:
    """Missing for a key that is not listed."""
    element = Element("MapValues", outputColumn="value", dataType=DATA_TYPES[kind])
    SubElement(element, "FieldColumnPair", field=field, column="key")
    table = SubElement(element, "InlineTable")
    for key, value in entries:
        if value is not None and value == value:
            row = SubElement(table, "row")
            SubElement(row, "key").text, SubElement(row, "value").text = spell(key), spell(value)
    return element if len(table) else constant(None)
