"""A program as one C99 file: a struct of inputs, a struct of outputs, and a function from the one to the other."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from strongvar.errors import InputError
from strongvar.export.program import Program, shown
from strongvar.export.spelling import spelled, stored
from strongvar.formula.scalar import Term

_DECLARED = {"number": "double", "category": "UTF-8 text", "date": "double (seconds since 1970-01-01 00:00 UTC)"}
_TYPES = {"number": "double ", "whole": "long long ", "flag": "int ", "text": "const char *"}
_TEMPLATES = {
    **{op: f"({{0}} {op} {{1}})" for op in "-*/<"},
    "=": "({0} == {1})",
    **{op: op + "({0})" for op in ("floor", "exp", "sin", "cos", "asin", "sqrt")},
    "abs": "fabs({0})",
    "ln": "log({0})",
    "finite": "sv_finite({0})",
    **{op: f"sv_finite({{0}} {sign} {{1}})" for op, sign in (("add", "+"), ("subtract", "-"), ("multiply", "*"))},
    "divide": "sv_divide({0}, {1})",
    "fill": "sv_fill({0}, {1})",
    "whole": "(long long)({0})",
    "missing": "(isnan({0}) != 0)",
    "empty": "({0}[0] == 0)",
    **{op: f"sv_{op}({{0}}, {{room}})" for op in ("trim", "lower", "bare")},
}
# Up to so many cuts are counted without a branch, and any more are searched.
_FEW_CUTS = 12
_RESERVED = """alignas alignof and asm auto bool break case catch char class compl const constexpr continue default
delete do double else enum errno explicit export extern false float for friend goto i386 if inline int linux long
math_errhandling mutable namespace new not nullptr operator or private protected public register restrict return short
signed sizeof static struct switch template this throw true try typedef typename typeof union unix unsigned using
virtual void volatile while xor"""
_USAGE = """
A missing number is NAN, and a missing text NULL. strongvar_score returns NULL, or else why it refuses the record.
It allocates nothing and keeps no state, so threads may share it. The texts that it gives are constants.
Compile with -std=c99 and link with -lm. -ffast-math would break missing values.
With STRONGVAR_DECLARATIONS defined, this file is its own header."""


def to_c(program: Program) -> str:
    header = [f"// {line}".rstrip() for line in (*program.header(_DECLARED), *_USAGE.split("\n"))]
    inputs = {column.name: "text" if stored(column).kind == "category" else "number" for column in program.columns}
    outputs = {name: program.types[step] for name, step in program.outputs.items()}
    function = _Function(program.rewritten(spelled), field_names(inputs))
    results = [
        f"    out->{field} = {function.written[step]};"
        for field, step in zip(field_names(outputs).values(), function.program.outputs.values(), strict=True)
    ]
    signature = "const char *strongvar_score(const strongvar_input *in, strongvar_output *out)"
    body = "\n".join([*function.lines, *results])
    return "\n\n".join(
        [
            "\n".join(header),
            _struct("strongvar_input", inputs),
            _struct("strongvar_output", outputs),
            f'#ifdef __cplusplus\nextern "C"\n#endif\n{signature};',
            "#ifndef STRONGVAR_DECLARATIONS",
            *_helpers(body),
            *filter(None, ["\n".join(function.tables.values())]),
            f"{signature} {{\n    const char *fault = NULL;\n    (void)in;\n{body}\n    return fault;\n}}",
            "#endif\n",
        ]
    )


def field_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct C name for each, in small letters, since names in capitals may be macros."""
    fields: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        field = re.sub("[^a-z0-9]+", "_", plain).strip("_")[:48]
        field = stem = field if field[:1].isalpha() else f"x_{field}".rstrip("_")
        count = 1
        while field in fields.values() or field in _RESERVED.split():
            field = f"{stem}_{(count := count + 1)}"
        fields[name] = field
    return fields


def _struct(name: str, kinds: dict[str, str]) -> str:
    lines = [f"    {_TYPES[kinds[own]]}{field}; // {shown(own)}" for own, field in field_names(kinds).items()]
    return "\n".join(["typedef struct {", *(lines or ["    int unused;"]), f"}} {name};"])


def _helpers(body: str) -> list[str]:
    """The runtime's opening, and those of its functions that are called: an unused one would be a warning."""
    opening, *functions = files(__package__).joinpath("runtime.c").read_text("utf-8").strip().split("\n\n")
    used: list[str] = []
    for function in reversed(functions):
        if any(re.findall(r"sv_\w+\(", function)[0] in text for text in (body, *used)):
            used.insert(0, function)
    return [opening, *used]


def literal(value: Any) -> str:
    if isinstance(value, str):
        if "\0" in value:
            raise InputError("C cannot hold the NUL character that is in one of this model's levels or reasons")
        # Two question marks could start a trigraph.
        return (
            '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in value.encode()) + '"'
        )
    if isinstance(value, float):
        return repr(value).replace("nan", "(double)NAN").replace("inf", "HUGE_VAL")
    return "NULL" if value is None else str(int(value))


class _Function:
    """A text is cleaned in a buffer on the stack, with room for the longest level and some needless zeros."""

    def __init__(self, program: Program, fields: dict[str, str]) -> None:
        self.program, self.fields = program, fields
        self.lines: list[str] = []
        self.tables: dict[tuple[str, str], str] = {}
        self.written: dict[Term, str] = {}
        levels = (key for step in program.steps if step.op == "find" for key, _ in step.data if isinstance(key, str))
        self.room = max((len(level.encode()) for level in levels), default=0) + 64
        self.needles: dict[Term, list[str]] = defaultdict(list)
        for step in program.steps:
            if step.op == "contains":
                self.needles[step.args[0]].append(step.data)
        names = program.named([])
        for step in program.steps:
            self.written[step] = self._expression(step, [self.written[arg] for arg in step.args])
            if step in names and step.op != "translate":
                kind = "const unsigned char *" if step.op == "padded" else _TYPES[program.types[step]]
                self.lines.append(f"    {kind}{names[step]} = {self.written[step]};")
                self.written[step] = names[step]

    def _table(self, kind: str, values: Iterable[Any]) -> str:
        entries = ", ".join(map(literal, values))
        declared = "const char *const " if kind == "text" else f"const {_TYPES[kind]}"
        line = f"static {declared}table_{len(self.tables) + 1}[] = {{{entries}}};"
        return re.findall(r"table_\d+", self.tables.setdefault((kind, entries), line))[0]

    def _buffer(self, size: int, kind: str = "char") -> str:
        name = f"buffer_{len(self.lines) + 1}"
        self.lines.append(f"    {kind} {name}[{size}];")
        return f"{name}, {size}"

    def _expression(self, step: Term, args: list[str]) -> str:
        op, data, types = step.op, step.data, self.program.types
        if op == "constant":
            return literal(data)
        if op == "column":
            return f"in->{self.fields[data.name]}"
        if op == "case":
            branches = "".join(f"{when} ? {then} : " for when, then in zip(args[:-1:2], args[1::2], strict=True))
            return f"({branches}{args[-1]})"
        if op == "+":
            return f"({' + '.join(args)})"
        if op == "greatest":
            while len(args) > 1:
                args = [*args[2:], f"sv_larger({args[0]}, {args[1]})"]
            return args[0]
        if op == "pair":
            return f"((long long){args[0]} * {data} + {args[1]})"
        if op == "require":
            return f"sv_require({args[0]}, {args[1]}, {literal(data)}, &fault)"
        if op == "element":
            return f"{self._table(types[step], data)}[{args[0]}]"
        if op == "interval":
            way = "count" if len(data) <= _FEW_CUTS else "interval"
            return f"sv_{way}({args[0]}, {self._table('number', data)}, {len(data)})"
        if op in ("find", "among"):
            return self._lookup(step, args)
        if op in ("translate", "padded", "contains", "replace"):
            return self._words(step, args)
        if op not in _TEMPLATES:
            raise InputError(f"the C export cannot express the operator {op!r}")
        return _TEMPLATES[op].format(*args, room=self._buffer(self.room) if "{room}" in _TEMPLATES[op] else "")

    def _lookup(self, step: Term, args: list[str]) -> str:
        entries = dict.fromkeys(step.data, 1) if step.op == "among" else dict(step.data)
        kind = self.program.types[step.args[0]]
        keys = sorted(entries, key=str.encode if kind == "text" else None)
        tables = f"{self._table(kind, keys)}, {self._table('whole', map(entries.get, keys))}, {len(keys)}"
        return f"sv_find_{kind}({args[0]}, {tables}, {args[1] if step.op == 'find' else 0})"

    def _words(self, step: Term, args: list[str]) -> str:
        """Free text has no longest value, so it is read once where it lies, for all of its terms."""
        if step.op == "replace":
            return f"sv_spaced({args[0]}, {self._buffer(self.room)})"
        if step.op == "contains":
            return f"{args[0]}[{self.needles[step.args[0]].index(step.data)}]"
        if step.op == "translate":
            return args[0]
        source, needles = step, self.needles[step]
        while source.op != "column":
            source = source.args[-1]
        changes = dict(sorted(zip(*step.args[0].data, strict=True), key=lambda pair: pair[0].encode()))
        signs = f"{self._table('text', changes)}, {self._table('text', changes.values())}, {len(changes)}"
        window = self._buffer(max(len(needle.encode()) for needle in needles))
        terms = f"{self._table('text', needles)}, {self._buffer(len(needles), 'unsigned char')}"
        text, (read,) = self.written[source], step.args[0].args
        if read.op == "bare":  # It gives its own argument back, unless that is a numeral.
            text = f"({args[0]} == {self.written[read.args[0]]} ? {text} : {args[0]})"
        return f'sv_scan({args[0]}[0] ? {text} : "", {signs}, {terms}, {window})'
