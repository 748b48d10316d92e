"""A program as one query. Each WITH step computes the values whose arguments the step before it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from strongvar.errors import InputError
from strongvar.export.branches import with_branches
from strongvar.export.dialects import DIALECTS, Dialect
from strongvar.export.events import read_by
from strongvar.export.program import Program
from strongvar.export.spelling import spelled
from strongvar.export.sql_expansion import held_steps
from strongvar.export.sql_histories import JOINED, POSITION, joining_steps
from strongvar.export.sql_indexes import Index
from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table.hints import listed
from strongvar.table.text import brief

# SQLite's limits are 64 tables in a join and 127 arguments in a call.
_MOST_JOINS = 60
_MOST_ARGUMENTS = 100
_WIDTH = 110
_SOURCES = ("column", "written", "key_cell", "computed", "typed_date", "typed_number")
_OTHER_NAMES = {"postgres": "postgresql", "mariadb": "mysql"}
_EMPTY_NAME = "SQL cannot name a table or column whose name is empty"


Name = str | Sequence[str]


def to_sql(
    program: Program,
    table: Name,
    dialect: str,
    keep: Sequence[str],
    histories: Sequence[Relationship] = (),
    tables: Mapping[str, Name] | None = None,
    few_rows: bool = False,
) -> str:
    """`tables` has those of the histories that are not called as their history is."""
    engine, histories = dialect_of(dialect), read_by(program, histories)
    keep = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    header, sources = program.header(engine.declared, histories), {}
    for known in histories:
        parts = _parts((tables or {}).get(known.name, [known.name]))
        header += Index(known, engine, few_rows).header(parts)
        sources[known.name] = engine.qualified(parts)
    *steps, last = scoring(engine, program, engine.qualified(_parts(table)), keep, histories, sources, few_rows)
    return statement(engine, header, steps, last)


def scoring(
    dialect: Dialect,
    program: Program,
    table: str,
    keep: Sequence[str],
    histories: Sequence[Relationship],
    tables: Mapping[str, str],
    few_rows: bool,
    in_order: bool = True,
) -> list[str]:
    """As `select`, after steps that join the histories. The tables' names are quoted already."""
    made = {text for known in histories for text in known.formulas}
    read = list(dict.fromkeys([*(name for name in program.inputs if name not in made), *keep]))
    _check_names(dialect, [*read, *(name for known in histories for name in known.row_columns)])
    if not histories:
        return select(dialect, program, table, keep, "strongvar")
    for known in histories:
        _check_names(dialect, known.event_columns)
    reading = partial(select, dialect, depth=dialect.reading_depth)
    steps, results = joining_steps(table, read, tables, histories, dialect, reading, few_rows)
    # Any but a lateral join reorders the rows, and an engine that can number them puts them back.
    ordered = in_order and dialect.templates["position"] != "0" and not (few_rows and dialect.lateral)
    return steps + select(dialect, program.rewritten(partial(_tallied, results)), JOINED, keep, "strongvar", ordered)


def dialect_of(name: str) -> Dialect:
    if (known := _OTHER_NAMES.get(name, name)) not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}, not {brief(name)}")
    return DIALECTS[known]


def statement(dialect: Dialect, header: Sequence[str], steps: Sequence[str], last: str) -> str:
    text = "".join(f"-- {line}\n" for line in header) + "WITH " + ",\n".join(steps) + f"\n{last}\n"
    if "\0" in text:
        raise InputError("SQL cannot hold the NUL character that is in one of this model's names or levels")
    _check_size(dialect, len(steps), dialect.most_steps, "WITH steps")
    _check_size(dialect, len(text.encode()), dialect.most_characters, "bytes")
    return text


def select(
    dialect: Dialect,
    program: Program,
    table: str,
    keep: Sequence[str],
    prefix: str,
    ordered: bool = False,
    depth: int | None = None,
) -> list[str]:
    """WITH steps whose names start with the prefix, and then the SELECT that they lead to.

    A step holds so many SELECTs, one inside the other, as `depth` or the dialect says.
    """
    program = program.rewritten(spelled).rewritten(_unambiguous)
    query = _Query(with_branches(dialect.lowered(program), dialect), dialect, prefix)
    return query.parts(table, keep, ordered, depth or dialect.depth)


def _check_size(dialect: Dialect, size: int, most: float, what: str) -> None:
    if size > most:
        raise InputError(
            f"this query needs {size:,} {what}, and {dialect.name} allows {most:,}: "
            "ask for fewer outputs with include, or fit with a lower max_variables or max_levels"
        )


def _unambiguous(step: Term) -> Term:
    """Where the decimal mark is a comma, the text 1.234 is not what an engine takes it for."""
    if step.op != "column" or step.data.decimal != ",":
        return step
    grouped = scalar.call("like", Term("written", data=step.data), data="%_.___")
    return scalar.require(grouped, step, f"{step.data.name!r} holds text with a thousands separator: convert it first")


def _parts(name: Name) -> Sequence[str]:
    parts = name.split(".") if isinstance(name, str) else name
    if not isinstance(parts, Sequence) or not all(isinstance(part, str) for part in parts):
        raise InputError(f"a query takes the name of a table, not {brief(name)}")
    if not parts or not all(parts):
        raise InputError(_EMPTY_NAME)
    return parts


def renamed(names: Mapping[str, str], step: Term) -> Term:
    """An aggregate's text may be longer than a column's name can be."""
    if step.op == "column" and step.data.name in names:
        return replace(step, data=replace(step.data, name=names[step.data.name]))
    return step


def _tallied(results: Mapping[str, Term], step: Term) -> Term:
    """An aggregate from its tallies. A category keeps its spelling."""
    if step.op != "column" or step.data.name not in results:
        return step
    result = results[step.data.name]
    return renamed({step.data.name: result.data.name}, step) if result.op == "column" else result


def _check_names(dialect: Dialect, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name:
            raise InputError(_EMPTY_NAME)
        if dialect.allowed(name) != name:
            raise InputError(f"{dialect.name} cannot have a column called {brief(name)}: rename it, and fit again")
        if (other := seen.setdefault(dialect.folded(name), name)) != name:
            raise InputError(f"{dialect.name} cannot tell the columns {brief(other)} and {brief(name)} apart")


class _Query:
    def __init__(self, program: Program, dialect: Dialect, prefix: str) -> None:
        self.program, self.dialect, self.prefix = program, dialect, prefix
        tables = (step for step in program.steps if step.op in ("find", "element"))
        self.joined = {step for step in tables if len(step.data) > dialect.most_unjoined}
        repeated = [arg for step in program.steps for arg in self._repeated(step) if arg.op != "constant"]
        self.names = program.named([*self.joined, *repeated])
        self.held = held_steps(program, dialect, self.names, self.joined) if dialect.pastes else set()
        self.expressions: dict[Term, str] = {}
        # The named steps that each step's expression refers to, and the WITH step that computes each named one.
        self.reads: dict[Term, set[Term]] = {}
        self.layer: dict[Term, int] = {}
        joins: Counter[int] = Counter()
        for step in program.steps:
            self.expressions[step] = self._expression(step, [self._use(arg) for arg in step.args])
            self.reads[step] = set().union(*map(self._referred, step.args))
            if step in self.names:
                layer = max((self.layer[read] + 1 for read in self.reads[step]), default=int(step.op not in _SOURCES))
                while step in self.joined and joins[layer] >= _MOST_JOINS:
                    layer += 1
                joins[layer] += step in self.joined
                self.layer[step] = layer

    def _repeated(self, step: Term) -> list[Term]:
        if step.op in ("find", *_SOURCES) or (step.op in ("element", "among") and self.dialect.pastes):
            return list(step.args[:1]) or [step]
        if step.op == "greatest" and not self.dialect.greatest:
            return list(step.args)
        template = self.dialect.templates.get(step.op, "")
        return [arg for at, arg in enumerate(step.args) if template.count(f"{{{at}}}") > 1]

    def _use(self, step: Term) -> str:
        return self.names.get(step) or self.expressions[step]

    def _referred(self, step: Term) -> set[Term]:
        return {step} if step in self.names else self.reads[step]

    def _expression(self, step: Term, args: list[str]) -> str:
        op, data, dialect = step.op, step.data, self.dialect
        number = self.program.types[step] == "number"
        if op == "constant":
            return dialect.literal(data)
        if op in _SOURCES:
            way = op if op != "column" else "local" if data.local and "local" in dialect.templates else data.kind
            way = "category" if way == "key_cell" and way not in dialect.templates else way
            return dialect.templates[way].format(f"source.{dialect.identifier(data.name)}")
        if op == "greatest" and not dialect.greatest:
            firsts = [(" AND ".join(f"{x} >= {y}" for y in args[at + 1 :]), x) for at, x in enumerate(args[:-1])]
            return _case(firsts, args[-1])
        if op == "case":
            literal = number and all(x.op in ("constant", "case") for x in step.args[1::2])
            otherwise = dialect.floating(args[-1]) if literal and step.args[-1].op == "constant" else args[-1]
            return _case(zip(args[:-1:2], args[1::2], strict=True), otherwise)
        if op == "+":
            return _wrapped("(", [args[0], *(f"+ {arg}" for arg in args[1:])], " ", ")")
        if op == "greatest":
            while len(args) > 1:
                args = [*args[_MOST_ARGUMENTS:], _wrapped(f"{dialect.greatest}(", args[:_MOST_ARGUMENTS], ", ", ")")]
            return args[0]
        if op == "pair":
            return f"({dialect.templates['wide'].format(args[0])} * {data} + {args[1]})"
        if op == "among":
            return dialect.templates[op].format(args[0], ", ".join(map(dialect.text, data)))
        if op == "interval":
            return dialect.interval(args[0], data)
        if op in ("find", "element"):
            if step in self.joined:
                found = f"{self.prefix}_{self.names[step]}.found"
            else:
                kind = self.program.types[step]
                found = dialect.find(args[0], data) if op == "find" else dialect.element(args[0], data, kind)
            return f"COALESCE({found}, {args[1]})" if op == "find" else dialect.floating(found) if number else found
        if op not in dialect.templates:
            raise InputError(f"{dialect.name} cannot express the operator {op!r}")
        return dialect.templates[op].format(*args, *map(dialect.literal, listed(data)))

    def parts(self, table: str, keep: Sequence[str], ordered: bool, depth: int) -> list[str]:
        """If `ordered`, the rows are sorted by the table's `POSITION`."""
        keep = [*keep, *[POSITION] * ordered]
        dialect, prefix, last = self.dialect, self.prefix, max(self.layer.values(), default=0)
        computed = defaultdict(list)
        for step, layer in self.layer.items():
            computed[layer].append(step)
        needed = {read: last + 1 for step in self.program.outputs.values() for read in self._referred(step)}
        for step, layer in self.layer.items():
            needed |= {read: layer for read in self.reads[step] if layer > needed.get(read, 0)}
        kept = [f"k{number}" for number in range(1, len(keep) + 1)]
        blocks = [self._values(step) for step in self.layer if step in self.joined]
        inner = ""
        for layer in range(last + 1):
            values, holder = self._holding(computed[layer])
            items = [f"{value} AS {name}" for name, value in values.items()]
            if layer:
                carried = kept + [self.names[step] for step, at in self.layer.items() if at < layer < needed[step]]
                joins = "".join(self._join(step) for step in computed[layer] if step in self.joined)
                source = f"{inner}{prefix}_{layer - 1}{joins}"
            else:
                items += [f"source.{dialect.identifier(name)} AS {k}" for name, k in zip(keep, kept, strict=True)]
                carried, source = [], f"{table} source"
            items += filter(None, [dialect.fence_column])
            query = f"(\n{self._select(carried, items, source + holder)}{dialect.fence}\n)"
            inner = f"{query} " if (layer + 1) % depth and layer < last else ""
            if not inner:
                blocks.append(f"{prefix}_{layer} AS {query}")
        taken: set[str] = set()
        items = [f"{self._use(step)} AS {self._alias(name, '_', taken)}" for name, step in self.program.outputs.items()]
        items[:0] = [f"{k} AS {self._alias(name, '_input', taken)}" for name, k in zip(keep, kept, strict=True)]
        source = f"{prefix}_{last}"
        if ordered:
            del items[len(keep) - 1]
            source += f"\nORDER BY {prefix}_{last}.{kept[-1]}"
        return [*blocks, self._select([], items, source)]

    def _holding(self, steps: Sequence[Term]) -> tuple[dict[str, str], str]:
        """The steps' values by their names, and what to add to the FROM clause for those that are held."""
        values = {self.names[step]: self.expressions[step] for step in steps}
        held = {self.names[step]: self.program.types[step] for step in steps if step in self.held}
        if not held:
            return values, ""
        holder = self.dialect.holder({name: values[name] for name in held})
        return values | {name: self.dialect.held(name, kind) for name, kind in held.items()}, f"\n{holder}"

    def _alias(self, name: str, mark: str, taken: set[str]) -> str:
        """The name with the mark after it if it is taken; shortened where the engine would cut the mark off."""
        stem, marks = self.dialect.allowed(name), ""
        while not stem + marks or self.dialect.folded(stem + marks) in taken:
            marks += mark
            while self.dialect.folded(stem + marks) == self.dialect.folded(stem + marks[:-1]):
                stem = stem[:-1]
        taken.add(self.dialect.folded(stem + marks))
        return self.dialect.identifier(self.dialect.allowed(stem + marks))

    def _select(self, carried: list[str], items: list[str], source: str) -> str:
        _check_size(self.dialect, len(carried) + len(items), self.dialect.most_columns, "columns at once")
        lines = [", ".join(carried), *items] if carried else items or ["1 AS unused"]
        return "SELECT\n" + ",\n".join(f"  {line}" for line in lines) + f"\nFROM {source}"

    def _values(self, step: Term) -> str:
        entries = step.data if step.op == "find" else enumerate(step.data)
        rows = [[*map(self.dialect.literal, entry)] for entry in entries]
        return self.dialect.table(f"{self.prefix}_{self.names[step]}", ["entry", "found"], rows)

    def _join(self, step: Term) -> str:
        table = f"{self.prefix}_{self.names[step]}"
        key = self._use(step.args[0])
        # SQL Server compares two columns of text only if they have one collation.
        key = self.dialect.templates["ordered"].format(key) if self.program.types[step.args[0]] == "text" else key
        return f"\nLEFT JOIN {table} ON {table}.entry = {key}"


def _case(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    return _wrapped(
        "CASE ", [*(f"WHEN {when} THEN {then}" for when, then in branches), f"ELSE {otherwise}"], " ", " END"
    )


def _wrapped(opening: str, parts: list[str], between: str, closing: str) -> str:
    """On one line if that is short, else with a line per part. Lines are not indented further by nesting, since a
    part's own line breaks may lie inside a quoted name.
    """
    line = opening + between.join(parts) + closing
    if len(line) <= _WIDTH or all(len(part) < 12 for part in parts):
        return line
    return f"{opening.rstrip()}\n    " + f"{between.rstrip()}\n    ".join(parts) + f"\n  {closing.lstrip()}"
