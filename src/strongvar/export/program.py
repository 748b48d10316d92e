"""A model's outputs as one list of steps in the portable form, which every back end starts from."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from strongvar.errors import InputError
from strongvar.export.spelling import stored
from strongvar.formula import Contains, Formula, Levels, Source, Words, scalar, walk
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table import Column

if TYPE_CHECKING:
    from strongvar.model import Output

_TYPES = {bool: "flag", int: "whole", float: "number"}
_CONDITIONS = ("<", "=", "missing", "contains", "empty", "among", "like")
_ON_KEYS = "key_cell key key_form whole_text"
_ON_TEXT = f"{_ON_KEYS} trim lower folded bare tailless unpadded level small translate replace padded written"
_RESULTS = {
    **dict.fromkeys(_CONDITIONS, "flag"),
    **dict.fromkeys(("interval", "find", "pair", "whole"), "whole"),
    **dict.fromkeys(_ON_TEXT.split(), "text"),
}
# Parsers bound how deep an expression may nest; some count a long sum or case as nesting.
_DEEPEST = 8
_ARGUMENTS_PER_LEVEL = 32


def _over(term: Term, successors: Mapping[Term, Term]) -> Term:
    """The term over its arguments' successors."""
    args = tuple(map(successors.__getitem__, term.args))
    return term if args == term.args else Term(term.op, args, term.data)


class Program:
    """`steps` lists each distinct term once, after its arguments. `types` are "number", "whole", "text" or "flag"."""

    def __init__(self, columns: Sequence[Column], outputs: Mapping[str, Term], title: str = "") -> None:
        self.title = title
        self.types: dict[Term, str] = {}
        shared: dict[Any, Term] = {}
        same: dict[Term, Term] = {}
        for term in walk(outputs.values()):
            step = _over(term, same)
            kind = self._type(step)
            same[term] = shared.setdefault((step.op, step.args, step.data, kind), step)
            self.types[same[term]] = kind
        self.steps = list(self.types)
        self.outputs = {name: same[term] for name, term in outputs.items()}
        self.uses = Counter([*(arg for step in self.steps for arg in step.args), *self.outputs.values()])
        self.inputs = {step.data.name: step for step in self.steps if step.op == "column"}
        self.columns = [column for column in columns if column.name in self.inputs]

    @classmethod
    def of(cls, columns: Sequence[Column], outputs: Sequence["Output"], title: str = "") -> "Program":
        terms = terms_of(columns, [output.formula for output in outputs])
        return cls(columns, {output.name: terms[output.formula] for output in outputs}, title)

    def rewritten(self, rule: Callable[[Term], Term]) -> "Program":
        """Each step replaced by what the rule makes of it, after its arguments were."""
        new: dict[Term, Term] = {}
        for step in self.steps:
            new[step] = rule(_over(step, new))
        return Program(self.columns, {name: new[step] for name, step in self.outputs.items()})

    def named(self, required: Iterable[Term]) -> dict[Term, str]:
        """Names for the steps that are not written where they are used: inputs, shared and deeply nested steps,
        the parts of a long sum, and those that the back end requires a name for.
        """
        chosen = {step for step in self.steps if step.op == "column"}

        def choose(*steps: Term) -> None:
            for step in steps:
                # A condition reads better where it is used, and some engines cannot hold one in a column.
                chosen.update(x for x in (step.args if step.op in _CONDITIONS else [step]) if x.op != "constant")

        choose(*(step for step in self.steps if self.uses[step] > 1))
        choose(*(part for step in self.steps if step.op == "+" and len(step.args) > 3 for part in step.args))
        for step in required:
            choose(step) if step.op in _CONDITIONS else chosen.add(step)
        depth: dict[Term, int] = {}
        for step in self.steps:
            inner = max((depth[arg] for arg in step.args if arg not in chosen), default=0)
            depth[step] = inner + 1 + len(step.args) // _ARGUMENTS_PER_LEVEL
            if depth[step] >= _DEEPEST:
                choose(step)
                depth[step] = 1
        ordered = (step for step in self.steps if step in chosen)
        return {step: f"v{number}" for number, step in enumerate(ordered, 1)}

    def header(
        self,
        declared: Mapping[str, str],
        histories: Sequence[Relationship] = (),
        results: Mapping[str, str] | None = None,
    ) -> list[str]:
        """Lines that list the inputs with their declared types, and the outputs with any types of `results`. Names are
        JSON strings, so that none can end a comment.
        """

        def typed(columns: Iterable[Column | None], indent: str) -> list[str]:
            return [f"{indent}{shown(column.name)} {declared[stored(column).kind]}" for column in columns if column]

        made, events = {text for known in histories for text in known.formulas}, []
        for known in histories:
            events += [f"History {shown(known.name)}, where {shown(known.timing)[1:-1]}:"]
            events += [f"  key {shown(theirs)}, for the input {shown(own)}" for own, theirs in known.keys]
            events += [*typed([known.event_time], "  time "), *typed([known.known_at], "  known at ")]
            events += typed(known.columns, "  ")
            events += [f"  gives {shown(text)}" for text in known.formulas]
        inputs = dict.fromkeys([*(c for c in self.columns if c.name not in made), *(known.time for known in histories)])
        compared = {m.own: known.column(m.column).kind for known in histories for m in known.matches}
        listed = {column.name for column in inputs if column}
        inputs |= dict.fromkeys(Column(name, kind) for name, kind in compared.items() if name not in listed)
        return [
            f"A strongvar model: {shown(self.title)}" if self.title else "A strongvar model.",
            "Inputs:",
            *typed(inputs, "  "),
            *events,
            "Outputs:",
            *(
                f"  {shown(name)}" + (f" {results[self.types[step]]}" if results else "")
                for name, step in self.outputs.items()
            ),
        ]

    def _type(self, step: Term) -> str:
        if step.op == "column":
            return "text" if step.data.kind == "category" else "number"
        if step.op in ("constant", "element"):
            return _TYPES.get(type(step.data[-1] if step.op == "element" else step.data), "text")
        if step.op in ("case", "require"):
            return self.types[step.args[-1]]
        return _RESULTS.get(step.op, "number")


def terms_of(columns: Sequence[Column], formulas: Iterable[Formula]) -> dict[Formula, Term]:
    """The portable form of each of their nodes."""
    by_name = {column.name: column for column in columns}
    terms: dict[Formula, Term] = {}
    for node in walk(formulas):
        if isinstance(node, Source):
            terms[node] = _input(by_name[node.name])
        elif isinstance(node, Levels):
            column = by_name[node.columns[0]]
            terms[node] = node.as_read(terms[node.args[0]], column.blanks, column.spelling.alike)
        elif isinstance(node, Contains | Words) and (column := by_name[node.columns[0]]).blanks:
            text = terms[node.args[0]]
            # Without levels, cell 0 is the missing one.
            blank = Levels(node.args, ()).as_read(text, column.blanks, column.spelling.alike) < 1
            terms[node] = scalar.case([(blank, math.nan)], node.scalar(text))
        elif type(node).scalar is Formula.scalar:
            raise InputError(f"the operator {node.op!r} has no portable form, so it cannot be exported")
        else:
            terms[node] = node.scalar(*(terms[arg] for arg in node.args))
    return terms


def _input(column: Column) -> Term:
    """The user's numbers for missing, stand-ins and a new infinity are missing. For levels, see `Levels.as_read`."""
    cell, blanks = Term("column", data=column), () if column.kind == "category" else column.blanks
    meant = column.narrowed | dict.fromkeys(blanks, math.nan)
    cases: list[tuple[Term, Term | float]] = [
        (scalar.equal(cell, float(x)), meant.get(code, code)) for x, code in meant.items()
    ]
    if column.stand_ins:
        cases += [(scalar.equal(cell, code), cell) for code in column.special]
        cases += [(cell < float(end), math.nan if at % 2 else cell) for at, end in enumerate(column.stand_ins)]
    return scalar.case(cases, scalar.finite(cell) if column.finite else cell)


def shown(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable()).replace("${", "\\u0024{")
