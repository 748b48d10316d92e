"""What makes a model read from a file fit to score. Types were checked when its parts were built."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from strongvar.errors import ModelFileError
from strongvar.formula import Bins, Formula, Source
from strongvar.formula.groups import ordinary_cells
from strongvar.formula.lookups import LARGEST
from strongvar.model.head import Head, Variable
from strongvar.model.links import LINK_OF, LINKS
from strongvar.model.model import Model
from strongvar.model.record import Baseline, FitRecord
from strongvar.table import Column

DEEPEST = 64
# Shared nodes count once per use: a small file could otherwise hold a formula whose text fills the memory.
LARGEST_FORMULA = 100_000
_MOST_POINTS = 1e9


def _require(holds: object, where: str, fault: str) -> None:
    if not holds:
        raise ModelFileError(f"{where}: {fault}")


def _distinct(names: Iterable[object], where: str) -> None:
    seen = set()
    for name in names:
        _require(name not in seen, where, f"{name!r:.60} is listed twice")
        seen.add(name)


def _gives(node: Formula, columns: Mapping[str, Column]) -> str:
    return "category" if isinstance(node, Source) and columns[node.name].kind == "category" else node.gives


def check_nodes(nodes: Sequence[Formula], columns: Mapping[str, Column]) -> None:
    depth: dict[Formula, int] = {}
    size: dict[Formula, int] = {}
    for number, node in enumerate(nodes):
        where = f"node {number} ({node.op})"
        if isinstance(node, Source):
            _require(node.name in columns, where, f"{node.name!r:.60} is not among the columns")
        given = tuple(_gives(arg, columns) for arg in node.args)
        _require(given == node.takes(), where, "its arguments are of the wrong number or kind")
        depth[node] = 1 + max((depth[arg] for arg in node.args), default=0)
        size[node] = 1 + sum(size[arg] for arg in node.args)
        _require(depth[node] <= DEEPEST, where, f"its formula is nested more than {DEEPEST} deep")
        _require(size[node] <= LARGEST_FORMULA, where, f"its formula has more than {LARGEST_FORMULA:,} parts")
        if fault := node.fault():
            raise ModelFileError(f"{where}: {fault}")


def check_model(model: Model) -> None:
    columns = {column.name: column for column in model.columns}
    _distinct(model.names, "names")
    _distinct((column.name for column in model.columns), "columns")
    _distinct((output.name for output in model.outputs), "outputs")
    _require(columns.keys() <= set(model.names), "columns", "each must be among the names")
    _distinct((known.name for known in model.histories), "histories")
    for known in model.histories:
        where = f"history {known.name!r:.60}"
        if fault := known.fault():
            raise ModelFileError(f"{where}: {fault}")
        for result in map(known.result, known.aggregates):
            _require(columns.get(result.name, result).kind == result.kind, where, "an aggregate is of another kind")
    for output in model.outputs:
        _require(_gives(output.formula, columns) != "category", f"output {output.name!r:.60}", "it must give numbers")
    if model.head:
        for name, part in (("offset", model.head.offset), ("exposure", model.head.exposure)):
            _require(part is None or _gives(part, columns) == "number", "head", f"its {name} must give numbers")
        numbers = {name for name, column in columns.items() if column.kind != "category"}
        _require(model.head.absent_codes.keys() <= numbers, "head", "no category has special codes")
        _check_head(model.head)
        _check_record(model.record, model.head)


def _check_record(record: FitRecord, head: Head) -> None:
    spec = record.spec
    _require(0 <= record.rows < math.inf and spec.random_state >= 0, "record", "its rows or seed are out of range")
    _require({*spec.monotone.values()} <= {-1, 1}, "record.spec", "a direction is 1 or -1")
    for factors in (spec.class_shares, spec.class_weights):
        fits = len(factors) in (0, len(head.classes)) and all(0 <= x < math.inf for x in factors)
        _require(fits, "record.spec", "it needs a share or a weight for each class")
    _check_baseline(record.baseline, head)
    if record.split:
        _require(record.seen and record.split.head.link == head.link, "record.split", "it is not of this model")
        _check_head(record.split.head)
        _check_baseline(record.split.baseline, record.split.head)


def _check_baseline(baseline: Baseline | None, head: Head) -> None:
    if baseline is None:
        return
    sizes, bands = {v.name: v.cells.size for v in head.variables}, [len(cuts) + 1 for cuts in baseline.cuts]
    for side in filter(None, (baseline.new, baseline.seen)):
        fits = len(bands) == len(head.intercept) and bands == list(map(len, side.scores))
        fits &= all(sizes.get(name) == len(shares) for name, shares in side.variables.items())
        whole = all(
            abs(sum(shares) - 1) < 0.01 and min(shares) >= 0 for shares in (*side.scores, *side.variables.values())
        )
        _require(fits and whole and baseline.rows >= 0, "record.baseline", "it needs a share for each band and cell")


def _check_head(head: Head) -> None:
    classes = head.classes
    kinds = {type(label) for label in classes}
    _require(kinds <= {str} or kinds <= {int, float, bool}, "classes", "they must be all text or all numbers")
    _distinct(classes, "classes")
    fits = LINKS[head.link].suits(len(classes))
    _require(fits, "head", f"a {head.link} link cannot have {len(classes)} classes")
    _require(not head.binary or head.event in (0, 1), "head", "its event must be 0 or 1")
    _require(classes or head.link == LINK_OF[head.loss.name], "head", "its link must be that of its loss")
    _require(
        1 < head.loss.power < 2 and not (classes and head.exposure), "head", "its power or exposure is out of place"
    )
    _require(head.cutoff is None or (head.binary and math.isfinite(head.cutoff)), "head", "its cut-off is out of place")
    sound = 0 <= head.dispersion < math.inf and all(map(math.isfinite, head.marginal.values()))
    _require(sound, "head", "its dispersion or marginal applicants are out of range")
    margins = len(head.suffixes)
    _require(len(head.intercept) == margins and _bounded(head.intercept), "head", "it needs finite intercepts")
    _distinct((variable.name for variable in head.variables), "variables")
    for variable in head.variables:
        _check_variable(variable, margins)
    if scale := head.scale:
        tables = [head.intercept - scale.offset / scale.factor, *(variable.values[0] for variable in head.variables)]
        small = all((np.abs(table) <= _MOST_POINTS / scale.factor).all() for table in tables)
        whole = small and all(np.allclose(t * scale.factor, np.rint(t * scale.factor), 0, 1e-6) for t in tables)
        _require(whole, "head", "a scorecard's tables and intercept must be whole numbers of points")


def _check_variable(variable: Variable, margins: int) -> None:
    where, size = f"variable {variable.name!r:.60}", variable.cells.size
    values, shares = variable.values, variable.shares
    _require(values.shape == (margins, size) and _bounded(values), where, "it needs a finite value in every cell")
    _require(len(shares) == size and ((shares >= 0) & (shares <= 1.001)).all(), where, "each cell needs a share")
    _require(variable.errors.size == 0 or variable.errors.shape == values.shape, where, "each value needs an error")
    _require(math.isfinite(variable.importance), where, "its importance must be finite")
    _require(
        variable.direction in ((-1, 0, 1) if isinstance(variable.cells, Bins) else (0,)),
        where,
        "its direction is out of place",
    )
    if card := variable.card:
        ordered = all(0 <= cell < ordinary_cells(variable.cells) for pair in card.rises for cell in pair)
        _require(ordered and len(card.woe) == len(card.event_rate) == size, where, "its card is not of its bins")
    _require(len(variable.fitted) == size * bool(variable.overrides), where, "its overrides need its fitted table")
    places = (*range(-size, size), *getattr(variable.cells, "levels", ())) if variable.overrides else ()
    for rule in variable.overrides:
        named = [rule.place, rule.other] if rule.action == "merged" else [rule.place]
        known = rule.action in ("at most", "at least") or all(place in places for place in named)
        _require(known and math.isfinite(rule.value), where, "an override names no bin")
    if variable.origin is not None:
        _require(isinstance(variable.cells, Bins), where, "a curve needs bins")
        if fault := variable.tables[0].fault():
            raise ModelFileError(f"{where}: {fault}")


def _bounded(values: np.ndarray) -> bool:
    return bool((np.abs(values) <= LARGEST).all())
