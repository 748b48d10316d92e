"""Small tables written out as branches, which is how a person expects to read them in SQL."""

from collections.abc import Callable, Sequence

from strongvar.export.dialects import Dialect
from strongvar.export.program import Program
from strongvar.formula import scalar
from strongvar.formula.scalar import Term

# A row is compared with at most this many values before a case splits into ranges, or a table is looked up.
FEW = 24
# A join costs SQLite more than a few levels of branches do.
_MOST_BRANCHED = 256


def _constant(value: object) -> Term:
    return Term("constant", data=value)


def _ranges(x: Term, cuts: Sequence[float], values: Sequence[Term]) -> Term:
    """The value of x's interval, found in few comparisons."""
    if len(values) > FEW:
        width = -(-len(values) // 12)
        starts = range(0, len(values), width)
        values = [_ranges(x, cuts[at : at + width - 1], values[at : at + width]) for at in starts]
        cuts = cuts[width - 1 :: width]
    return scalar.case([(x < cut, value) for cut, value in zip(cuts, values[:-1], strict=True)], values[-1])


def _pushed(cell: Term, value: Callable[[int], Term]) -> Term | None:
    """The same branches with each cell's value in place of its number; None if some branch computes its cell."""
    if cell.op == "constant":
        return value(cell.data)
    if cell.op != "case":
        return None
    results = [_pushed(result, value) for result in (*cell.args[1::2], cell.args[-1])]
    known = [result for result in results if result is not None]
    return scalar.case(zip(cell.args[:-1:2], known, strict=False), known[-1]) if len(known) == len(results) else None


def with_branches(program: Program, dialect: Dialect) -> Program:
    """This leaves the tables that the dialect has a faster way for, and finds a cell once if several tables use it."""
    sharing = {id(step.data) for step in program.steps if step.op == "element" and program.uses[step.args[0]] > 1}

    def rule(step: Term) -> Term:
        data = step.data
        if step.op == "case":
            return scalar.case(zip(step.args[:-1:2], step.args[1::2], strict=True), step.args[-1])
        if step.op == "interval" and (len(data) < FEW or not dialect.searches):
            return _ranges(step.args[0], data, [_constant(cell) for cell in range(len(data) + 1)])
        if step.op == "find" and len(data) <= FEW:
            key, otherwise = step.args
            return scalar.case([(scalar.equal(key, _constant(known)), cell) for known, cell in data], otherwise)
        if step.op == "element":
            shared = id(data) in sharing
            most = _MOST_BRANCHED if not dialect.indexes else 0 if shared else FEW
            if len(data) <= most or type(data[-1]) not in (int, float):
                pushed = None if shared else _pushed(step.args[0], lambda cell: _constant(data[cell]))
                return pushed or _ranges(step.args[0], range(1, len(data)), [_constant(value) for value in data])
        return step

    return program.rewritten(rule)
