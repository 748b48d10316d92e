"""A program as one query. Each WITH step computes the values whose arguments the step before it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from strongvar.errors import InputError
from strongvar.export.branches import with_branches
from strongvar.export.dialects import DIALECTS, Dialect
from strongvar.export.events import read_by
from strongvar.export.program import Program
from strongvar.export.spelling import spelled, untranslated
from strongvar.export.sql_histories import JOINED, POSITION, joining_steps
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table.hints import listed
from strongvar.table.text import brief

# SQLite's limits are 64 tables in a join and 127 arguments in a call.
_MOST_JOINS = 60
_MOST_ARGUMENTS = 100
_WIDTH = 110
_EMPTY_NAME = "SQL cannot name a table or column whose name is empty"


Name = str | Sequence[str]


def to_sql(
    program: Program,
    table: Name,
    dialect: str,
    keep: Sequence[str],
    histories: Sequence[Relationship] = (),
    tables: Mapping[str, Name] | None = None,
) -> str:
    """`tables` has those of the histories that are not called as their history is."""
    name = "postgresql" if dialect == "postgres" else dialect
    if name not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}, not {brief(dialect)}")
    engine, histories = DIALECTS[name], read_by(program, histories)
    keep = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    made = {text for known in histories for text in known.formulas}
    read = list(dict.fromkeys([*(name for name in program.inputs if name not in made), *keep]))
    _check_names(engine, [*read, *(name for known in histories for name in known.row_columns)])
    if histories:
        sources = {known.name: _table((tables or {}).get(known.name, [known.name]), engine) for known in histories}
        for known in histories:
            _check_names(engine, known.event_columns)
        steps, names = joining_steps(_table(table, engine), read, sources, histories, engine, partial(_select, engine))
        text = _select(engine, program.rewritten(partial(_renamed, names)), JOINED, keep, steps)
    else:
        text = _select(engine, program, _table(table, engine), keep)
    if "\0" in text:
        raise InputError("SQL cannot hold the NUL character that is in one of this model's names or levels")
    return "".join(f"-- {line}\n" for line in program.header(engine.declared, histories)) + text


def _select(dialect: Dialect, program: Program, table: str, keep: Sequence[str], joining: Sequence[str] = ()) -> str:
    program = program.rewritten(spelled)
    program = program.rewritten(untranslated) if "replace" in dialect.templates else program
    return _Query(with_branches(program, dialect), dialect).text(table, keep, joining)


def _table(name: Name, dialect: Dialect) -> str:
    parts = name.split(".") if isinstance(name, str) else name
    if not isinstance(parts, Sequence) or not all(isinstance(part, str) for part in parts):
        raise InputError(f"a query takes the name of a table, not {brief(name)}")
    if not parts or not all(parts):
        raise InputError(_EMPTY_NAME)
    return ".".join(map(dialect.identifier, parts))


def _renamed(names: Mapping[str, str], step: Term) -> Term:
    """An aggregate's text may be longer than a column's name can be."""
    if step.op == "column" and step.data.name in names:
        return replace(step, data=replace(step.data, name=names[step.data.name]))
    return step


def _check_names(dialect: Dialect, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name:
            raise InputError(_EMPTY_NAME)
        if (other := seen.setdefault(dialect.folded(name), name)) != name:
            raise InputError(f"{dialect.name} cannot tell the columns {brief(other)} and {brief(name)} apart")


class _Query:
    def __init__(self, program: Program, dialect: Dialect) -> None:
        self.program, self.dialect = program, dialect
        self.joined = {step for step in program.steps if dialect.joins and step.op in ("find", "element")}
        repeated = [arg for step in program.steps for arg in self._repeated(step) if arg.op != "constant"]
        self.names = program.named([*self.joined, *repeated])
        self.expressions: dict[Term, str] = {}
        # The named steps that each step's expression refers to, and the WITH step that computes each named one.
        self.reads: dict[Term, set[Term]] = {}
        self.layer: dict[Term, int] = {}
        joins: Counter[int] = Counter()
        for step in program.steps:
            self.expressions[step] = self._expression(step, [self._use(arg) for arg in step.args])
            self.reads[step] = set().union(*map(self._referred, step.args))
            if step in self.names:
                layer = max((self.layer[read] + 1 for read in self.reads[step]), default=int(step.op != "column"))
                while step in self.joined and joins[layer] >= _MOST_JOINS:
                    layer += 1
                joins[layer] += step in self.joined
                self.layer[step] = layer

    def _repeated(self, step: Term) -> list[Term]:
        if step.op == "find":
            return [step.args[0]]
        template = self.dialect.templates.get(step.op, "")
        return [arg for at, arg in enumerate(step.args) if template.count(f"{{{at}}}") > 1]

    def _use(self, step: Term) -> str:
        return self.names.get(step) or self.expressions[step]

    def _referred(self, step: Term) -> set[Term]:
        return {step} if step in self.names else self.reads[step]

    def _literal(self, value: Any) -> str:
        if isinstance(value, float):
            return self.dialect.number(value)
        if isinstance(value, str):
            return self.dialect.text(value)
        return self.dialect.templates["category"].format("NULL") if value is None else str(value).upper()

    def _expression(self, step: Term, args: list[str]) -> str:
        op, data, dialect = step.op, step.data, self.dialect
        if op == "constant":
            return self._literal(data)
        if op == "column":
            return dialect.templates[data.kind].format(f"source.{dialect.identifier(data.name)}")
        if op == "case":
            branches = [f"WHEN {when} THEN {then}" for when, then in zip(args[:-1:2], args[1::2], strict=True)]
            return _wrapped("CASE ", [*branches, f"ELSE {args[-1]}"], " ", " END")
        if op == "+":
            return _wrapped("(", [args[0], *(f"+ {arg}" for arg in args[1:])], " ", ")")
        if op == "greatest":
            while len(args) > 1:
                args = [*args[_MOST_ARGUMENTS:], _wrapped(f"{dialect.greatest}(", args[:_MOST_ARGUMENTS], ", ", ")")]
            return args[0]
        if op == "pair":
            return f"(CAST({args[0]} AS BIGINT) * {data} + {args[1]})"
        if op == "interval":
            return dialect.interval(args[0], data)
        if op in ("find", "element"):
            if step in self.joined:
                found = f"strongvar_{self.names[step]}.value"
            else:
                kind = self.program.types[step]
                found = dialect.find(args[0], data) if op == "find" else dialect.element(args[0], data, kind)
            return f"COALESCE({found}, {args[1]})" if op == "find" else found
        if op not in dialect.templates:
            raise InputError(f"{dialect.name} cannot express the operator {op!r}")
        return dialect.templates[op].format(*args, *map(dialect.text, listed(data)))

    def text(self, table: str, keep: Sequence[str], joining: Sequence[str]) -> str:
        """After any `joining` steps, which reorder the rows, it puts them back in the order of their position."""
        keep = [*keep, *[POSITION] * bool(joining)]
        dialect, last = self.dialect, max(self.layer.values(), default=0)
        computed = defaultdict(list)
        for step, layer in self.layer.items():
            computed[layer].append(step)
        needed = {read: last + 1 for step in self.program.outputs.values() for read in self._referred(step)}
        for step, layer in self.layer.items():
            needed |= {read: layer for read in self.reads[step] if layer > needed.get(read, 0)}

        kept = [f"k{number}" for number in range(1, len(keep) + 1)]
        blocks = [*joining, *(self._values(step) for step in self.layer if step in self.joined)]
        for layer in range(last + 1):
            items = [f"{self.expressions[step]} AS {self.names[step]}" for step in computed[layer]]
            if layer:
                carried = kept + [self.names[step] for step, at in self.layer.items() if at < layer < needed[step]]
                source = f"strongvar_{layer - 1}" + "".join(self._join(s) for s in computed[layer] if s in self.joined)
            else:
                items += [f"source.{dialect.identifier(name)} AS {k}" for name, k in zip(keep, kept, strict=True)]
                carried, source = [], f"{table} AS source"
            blocks.append(f"strongvar_{layer} AS (\n{self._select(carried, items, source)}{dialect.fence}\n)")

        taken: set[str] = set()
        items = [f"{self._use(step)} AS {self._alias(name, '_', taken)}" for name, step in self.program.outputs.items()]
        items[:0] = [f"{k} AS {self._alias(name, '_input', taken)}" for name, k in zip(keep, kept, strict=True)]
        source = f"strongvar_{last}"
        if joining:
            del items[len(keep) - 1]
            source += f"\nORDER BY strongvar_{last}.{kept[-1]}"
        return "WITH " + ",\n".join(blocks) + "\n" + self._select([], items, source) + "\n"

    def _alias(self, name: str, mark: str, taken: set[str]) -> str:
        """The name with the mark after it if it is taken; shortened where the engine would cut the mark off."""
        stem, marks = name, ""
        while not stem + marks or self.dialect.folded(stem + marks) in taken:
            marks += mark
            while self.dialect.folded(stem + marks) == self.dialect.folded(stem + marks[:-1]):
                stem = stem[:-1]
        taken.add(self.dialect.folded(stem + marks))
        return self.dialect.identifier(stem + marks)

    def _select(self, carried: list[str], items: list[str], source: str) -> str:
        if (width := len(carried) + len(items)) > self.dialect.most_columns:
            raise InputError(
                f"this query needs {width:,} columns at once, and {self.dialect.name} allows "
                f"{self.dialect.most_columns:,}: ask for fewer outputs with include"
            )
        lines = [", ".join(carried), *items] if carried else items or ["1 AS unused"]
        return "SELECT\n" + ",\n".join(f"  {line}" for line in lines) + f"\nFROM {source}"

    def _values(self, step: Term) -> str:
        entries = step.data if step.op == "find" else enumerate(step.data)
        rows = ", ".join(f"({self._literal(key)}, {self._literal(value)})" for key, value in entries)
        return f"strongvar_{self.names[step]}(entry, value) AS (VALUES {rows})"

    def _join(self, step: Term) -> str:
        table = f"strongvar_{self.names[step]}"
        return f"\nLEFT JOIN {table} ON {table}.entry = {self._use(step.args[0])}"


def _wrapped(opening: str, parts: list[str], between: str, closing: str) -> str:
    """On one line if that is short, else with a line per part. Lines are not indented further by nesting, since a
    part's own line breaks may lie inside a quoted name.
    """
    line = opening + between.join(parts) + closing
    if len(line) <= _WIDTH or all(len(part) < 12 for part in parts):
        return line
    return f"{opening.rstrip()}\n    " + f"{between.rstrip()}\n    ".join(parts) + f"\n  {closing.lstrip()}"
