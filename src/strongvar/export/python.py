"""A program as one Python file that imports only the standard library."""

import inspect
from types import ModuleType

from strongvar.errors import InputError
from strongvar.export import runtime
from strongvar.export.program import Program
from strongvar.formula.scalar import Term
from strongvar.table import Column, scalars

_DECLARED = {"number": "float", "category": "str", "date": "date or datetime"}
_TEMPLATES = {
    **{op: f"({{0}} {op} {{1}})" for op in "-*/<"},
    "=": "({0} == {1})",
    "abs": "abs({0})",
    "ln": "log({0})",
    "exp": "exp({0})",
    "whole": "int({0})",
    "interval": "bisect_right({table}, {0})",
    "element": "{table}[{0}]",
    "find": "{table}.get({0}, {1})",
}
_OPENING = '''
from bisect import bisect_right
from math import exp, inf, log, nan


def read(record, name, reader, *settings, missing=()):
    try:
        value = record[name]
        return reader(None if isinstance(value, str) and value.strip(BLANKS) in missing else value, *settings)
    except KeyError:
        raise ValueError(f"column {name!r} is missing") from None
    except BadCell as fault:
        raise ValueError(f"column {name!r}: {record[name]!r} {fault.problem}") from None


def predict_record(record):
    """The outputs for a mapping from column names to values. None is missing, both in and out."""'''


def to_python(program: Program) -> str:
    names, written = program.named([]), dict[Term, str]()
    tables: list[str] = []
    lines = [*(f"# {line}" for line in program.header(_DECLARED)), _OPENING]
    for step in program.steps:
        table = f"TABLE_{len(tables) + 1}"
        if content := _table(step):
            tables.append(f"{table} = {content}")
        written[step] = _expression(step, [written[arg] for arg in step.args], table)
        if step in names:
            lines.append(f"    {names[step]} = {written[step]}")
            written[step] = names[step]
    results = [f"        {name!r}: result({written[step]})," for name, step in program.outputs.items()]
    function = "\n".join([*lines, "    return {", *results, "    }"])
    return "\n\n\n".join([function, _code(runtime), _code(scalars), "\n".join(tables)]).rstrip() + "\n"


def _code(module: ModuleType) -> str:
    """Its source after the docstring."""
    return inspect.getsource(module).split('"""', 2)[2].strip()


def _table(step: Term) -> str | None:
    """What the step needs to have made once, when the file is imported."""
    if step.op == "column" and step.data.kind == "category":
        spelling = step.data.spelling
        return f"level_reader({spelling.width}, {spelling.kept!r}, {spelling.coded})"
    if step.op == "find":
        return repr(dict(step.data))
    return repr(list(step.data)) if step.op in ("interval", "element") else None


def _reader(column: Column, table: str) -> str:
    readers = {
        "number": f"read_number, {column.decimal!r}",
        "date": f"read_date, {column.date_order!r}, {column.first_year}",
    }
    return readers.get(column.kind, table) + f", missing={column.missing!r}" * bool(column.missing)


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
    if op == "pair":
        return f"({args[0]} * {data} + {args[1]})"
    if op in _TEMPLATES:
        return _TEMPLATES[op].format(*args, table=table)
    if op != "greatest" and not hasattr(runtime, op):
        raise InputError(f"the Python export cannot express the operator {op!r}")
    return f"{'max' if op == 'greatest' else op}({', '.join([*args, repr(data)] if op == 'require' else args)})"
