"""A program as one Python file that imports only the standard library."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import astuple
from types import ModuleType

from strongvar.errors import InputError
from strongvar.export import aggregating, runtime
from strongvar.export.events import read_by, record_terms
from strongvar.export.program import Program
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table import Column, scalars

_DECLARED = {"number": "float", "category": "str", "date": "date or datetime"}
_TEMPLATES = {
    **{op: f"({{0}} {op} {{1}})" for op in "-*/<"},
    "=": "({0} == {1})",
    "abs": "abs({0})",
    "ln": "log({0})",
    "exp": "exp({0})",
    **{op: op + "({0})" for op in ("sin", "cos", "asin", "sqrt")},
    "translate": "({0} or '').translate({table})",
    "padded": "('_' + {0} + '_')",
    "folded": "folded({0})",
    "whole": "int({0})",
    "level": "({0} and bare({0}))",
    "small": "loosely({0}, {{}})",
    "interval": "bisect_right({table}, {0})",
    "element": "{table}[{0}]",
    "find": "{table}.get({0}, {1})",
}
_OPENING = """
from bisect import bisect_right
from math import asin, cos, exp, inf, log, nan, sin, sqrt


def read(record, name, reader, *settings, missing=(), blanks=()):
    try:
        value = record[name]
        found = reader(None if isinstance(value, str) and value.strip(BLANKS) in missing else value, *settings)
        return None if found in blanks else found
    except KeyError:
        raise ValueError(f"column {name!r} is missing") from None
    except BadCell as fault:
        raise ValueError(f"column {name!r}: {record[name]!r} {fault.problem}") from None"""
_PLAIN = '''def predict_record(record):
    """The outputs for a mapping from column names to values. None is missing, both in and out."""'''
_WITH_EVENTS = '''def predict_record(record, history=None):
    """The outputs for a mapping from column names to values. None is missing, both in and out.

    A history is a list of such mappings under its name, in `history` or in the record. Or give each aggregate's value.
    """
    record = with_aggregates(record, history, HISTORIES)'''


class _Name(str):
    """A function of the file, among the literals that are written into it."""

    def __repr__(self) -> str:
        return str(self)


def to_python(program: Program, histories: Sequence[Relationship] = ()) -> str:
    histories, tables, readers = read_by(program, histories), list[str](), list[str]()

    def reader(part: Program) -> _Name:
        readers.append(_function(f"def read_{len(readers) + 1}(record):", part, tables))
        return _Name(f"read_{len(readers)}")

    opening = "\n".join([*(f"# {line}" for line in program.header(_DECLARED, histories)), _OPENING])
    function = _function(_WITH_EVENTS if histories else _PLAIN, program, tables)
    terms = [f"    {record_terms(known, reader)!r}," for known in histories]
    joining = [*readers, _code(aggregating), "\n".join(["HISTORIES = [", *terms, "]"])] if histories else []
    return (
        "\n\n\n".join([opening, function, *joining, _code(runtime), _code(scalars), "\n".join(tables)]).rstrip() + "\n"
    )


def _function(signature: str, program: Program, tables: list[str]) -> str:
    """What it needs made once is added to the tables."""
    names, written, lines = program.named([]), dict[Term, str](), [signature]
    for step in program.steps:
        table = f"TABLE_{len(tables) + 1}"
        if content := _table(step):
            tables.append(f"{table} = {content}")
        written[step] = _expression(step, [written[arg] for arg in step.args], table)
        if step in names:
            lines.append(f"    {names[step]} = {written[step]}")
            written[step] = names[step]
    results = [f"        {name!r}: result({written[step]})," for name, step in program.outputs.items()]
    return "\n".join([*lines, "    return {", *results, "    }"])


def _code(module: ModuleType) -> str:
    """Its source after the docstring. What it imports from this package is in the file too."""
    source = inspect.getsource(module).split('"""', 2)[2]
    return re.sub(r"\nfrom strongvar.*\n", "", source).strip()


def _table(step: Term) -> str | None:
    """What the step needs to have made once, when the file is imported."""
    if step.op == "column" and step.data.kind == "category":
        return f"level_reader{astuple(step.data.spelling)!r}"
    if step.op == "translate":
        return f"str.maketrans{step.data!r}"
    if step.op == "find":
        return repr(dict(step.data))
    return repr(list(step.data)) if step.op in ("interval", "element") else None


def _reader(column: Column, table: str) -> str:
    readers = {
        "number": f"read_number, {column.decimal!r}, {column.unit!r}, {column.percent}, {column.span}",
        "date": f"read_date, {column.date_order!r}, {column.first_year}",
    }
    reader = readers.get(column.kind, table)
    if not column.missing:
        return reader
    # The program itself turns such numbers and dates into missing ones.
    blanks = f", blanks={column.blanks!r}" if column.kind == "category" else ""
    return f"{reader}, missing={column.missing!r}{blanks}"


def _expression(step: Term, args: list[str], table: str) -> str:
    op, data = step.op, step.data
    if op == "constant":
        return repr(data)
    if op == "column":
        return f"read(record, {data.name!r}, {_reader(data, table)})"
    if op == "case":
        branches = "".join(f"{then} if {when} else " for when, then in zip(args[:-1:2], args[1::2], strict=True))
        return f"({branches}{args[-1]})"
    if op == "+":
        return f"({' + '.join(args)})"
    if op == "contains":
        return f"({data!r} in {args[0]})"
    if op == "pair":
        return f"({args[0]} * {data} + {args[1]})"
    if op in _TEMPLATES:
        return _TEMPLATES[op].format(*args, table=table)
    if op != "greatest" and not hasattr(runtime, op):
        raise InputError(f"the Python export cannot express the operator {op!r}")
    return f"{'max' if op == 'greatest' else op}({', '.join([*args, repr(data)] if op == 'require' else args)})"
