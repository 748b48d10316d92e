"""A model's outputs as one list of steps in the portable form, which every back end starts from."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strongvar.errors import InputError
from strongvar.formula import Formula, Source, walk
from strongvar.formula.scalar import Term
from strongvar.table import Column

if TYPE_CHECKING:
    from strongvar.model import Output

_TYPES = {bool: "flag", int: "whole", float: "number", str: "text"}
_RESULTS = dict.fromkeys(("<", "=", "missing"), "flag") | dict.fromkeys(("interval", "find", "pair", "whole"), "whole")


class Program:
    """`steps` lists each distinct term once, after its arguments. `types` are "number", "whole", "text" or "flag"."""

    def __init__(self, columns: Sequence[Column], outputs: Sequence["Output"]) -> None:
        by_name = {column.name: column for column in columns}
        terms: dict[Formula, Term] = {}
        for node in walk(output.formula for output in outputs):
            if isinstance(node, Source):
                terms[node] = Term("column", data=by_name[node.name])
            elif type(node).scalar is Formula.scalar:
                raise InputError(f"the operator {node.op!r} has no portable form, so it cannot be exported")
            else:
                terms[node] = node.scalar(*(terms[arg] for arg in node.args))

        self.types: dict[Term, str] = {}
        shared: dict[Any, Term] = {}
        same: dict[Term, Term] = {}
        for term in walk(terms[output.formula] for output in outputs):
            step = Term(term.op, tuple(same[arg] for arg in term.args), term.data)
            kind = self._type(step)
            same[term] = shared.setdefault((step.op, step.args, step.data, kind), step)
            self.types[same[term]] = kind
        self.steps = list(self.types)
        self.outputs = {output.name: same[terms[output.formula]] for output in outputs}
        read = {step.data.name for step in self.steps if step.op == "column"}
        self.columns = [column for column in columns if column.name in read]
        self.uses = Counter([*(arg for step in self.steps for arg in step.args), *self.outputs.values()])

    def _type(self, step: Term) -> str:
        if step.op == "column":
            return "text" if step.data.kind == "category" else "number"
        if step.op in ("constant", "element"):
            return _TYPES.get(type(step.data[-1] if step.op == "element" else step.data), "text")
        if step.op in ("case", "require"):
            return self.types[step.args[-1]]
        return _RESULTS.get(step.op, "number")
