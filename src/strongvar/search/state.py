"""What constructors and screeners work with: candidates, the search rows, the pool, and the model so far."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Boxes, Cells, Formula, Ordinary, Rank, Source, Statistic
from strongvar.gam.backfitting import Backfitter
from strongvar.gam.objective import Objective
from strongvar.gam.smoothers import PARTS
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table
from strongvar.kernels.keys import fold_sums
from strongvar.preprocessing.binning import learn_levels, table_bins
from strongvar.preprocessing.encodings import Encoding
from strongvar.search.settings import MAX_GRID_CELLS, Settings, required_ways
from strongvar.table import Categories, Column
from strongvar.table.quantities import Unit, unit_of
from strongvar.training.evaluation import bin_codes
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# A number's table starts from this many bins, and its penalty smooths them.
_BINS = 128


@dataclass(eq=False)
class Candidate:
    """A formula with the term that it would be in the model, and each search row's cell in that term.

    `replaces` has any variables that it may stand in for, and `parts` the columns that may stand in for it. Where the
    rows chose its cells, `trial` gives what each part of them gains from the cells and the table that the other parts
    choose. Its `company` may enter in the same move, and then shares what it replaces.
    """

    formula: Formula
    term: Term
    codes: np.ndarray
    replaces: tuple["Candidate", ...] = ()
    trial: Callable[[], np.ndarray] | None = None
    parts: tuple["Candidate", ...] = ()
    company: tuple["Candidate", ...] = ()

    @property
    def cells(self) -> Cells:
        return self.term.cells

    @property
    def columns(self) -> tuple[str, ...]:
        return self.formula.columns

    @cached_property
    def text(self) -> str:
        return self.formula.text()

    @property
    def reads(self) -> frozenset[str]:
        return self.term.reads

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for the same formula. A grid's cuts are part of its formula."""
        if not isinstance(cells := self.cells, Boxes):
            return (self.text,)
        return (self.text, cells.spans.tobytes(), *(a.cuts.tobytes() for a in cells.args if isinstance(a, Bins)))


T = TypeVar("T")


class State:
    """`rows` are in random order, so their first few are a sample. `evaluate` gives a formula's values on them.

    `pool` has the columns that may still be used, and `selected` the candidates in the model, with their evidence.
    `texts` are read for their words, and free text is in no pool.
    A screener may leave `tables` for its picks that fit together, and the `rise` in the score that they bring.
    `focus` is the margin, of a multiclass model's several, that a constructor is asked to improve. `unsteady` has
    the candidates that did not hold across parts of the rows. While it is `optimistic`, more rows will do the picking.
    `runs` gives, for each column of a numbered run, the first of that run.
    """

    def __init__(self, rows: Rows, objective: Objective, settings: Settings, threads: Threads) -> None:
        self.rows, self.settings, self.threads = rows, settings, threads
        self.evaluate = rows.evaluator()
        self.model = Backfitter(rows, objective)
        self.pool: dict[str, Column] = {name: c for name, c in sorted(rows.table.columns.items()) if c.prose != "free"}
        self.texts = sorted(name for name, column in rows.table.columns.items() if column.prose)
        self.selected: dict[Candidate, float] = {}
        self.evidence: dict[Candidate, float] = {}
        self.tables: dict[Candidate, np.ndarray] = {}
        self.unsteady: set[Candidate] = set()
        self.runs: dict[str, str] = {}
        self.optimistic, self.rise = False, math.inf
        self.round = self.focus = self.screened = 0
        self._memory: dict[Hashable, Any] = {}
        self.uneven_weight = None if rows.weight.min() == rows.weight.max() else rows.weight

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave for this key earlier in the fit. Constructors keep their state here, not in themselves."""
        # Where two threads make it at once, both get the first.
        return self._memory[key] if key in self._memory else self._memory.setdefault(key, make())

    @property
    def classes(self) -> int:
        """0 for regression."""
        return self.model.objective.classes

    @property
    def residual(self) -> np.ndarray:
        """Each row's weighted residual."""
        return self.model.derivatives[0, self.focus]

    @property
    def variance(self) -> np.ndarray:
        """What each residual's square would be, were there nothing left to find."""
        return self.model.derivatives[2, self.focus]

    @property
    def loss(self) -> float:
        """The model's loss as this round began, in units of evidence."""
        model = self.model
        return float(
            self.remember(("loss", self.round), lambda: model.objective.values(self.rows, model.margins).sum())
        )

    @property
    def worth(self) -> float:
        """The evidence that is worth a reader's notice, and the price of each further reading of a column."""
        return self.settings.limits.worth * self.loss

    @property
    def line_price(self) -> float:
        """The evidence that a line of a cross, or a knot in a product, must bring."""
        return tuning.LINE_WORTH * self.worth

    @property
    def rivals(self) -> list[Candidate]:
        """The earlier picks that newcomers compete with: none in a cascade."""
        return [c for c in self.selected if c.term not in self.model.fixed and not c.term.forced]

    @property
    def base(self) -> np.ndarray:
        """The margins without the rivals, a row per margin, in the target's units."""
        margins, objective = self.model.margins.copy(), self.model.objective
        for rival in self.rivals:
            add_table(rival.codes, -rival.term.values, margins)
        return margins * objective.scale + objective.centre

    def unit(self, name: str) -> Unit:
        column = self.rows.table.columns[name]
        return self.settings.units.get(name) or self.remember(
            ("unit", name), lambda: unit_of(column, self.evaluate(self.source(name)))
        )

    def source(self, name: str) -> Formula:
        """A column as it is."""
        return self.remember(("source", name), lambda: Source((), name))

    def number(self, name: str) -> Formula:
        """A number or date column for arithmetic: its special codes and infinities are missing."""
        return self.remember(
            ("number", name), lambda: Ordinary((self.source(name),), self.rows.table.columns[name].special)
        )

    def levels(self, name: str) -> Cells:
        """A category column's cells."""
        source, most = self.source(name), self.settings.max_levels
        return self.remember(
            ("levels", name), lambda: learn_levels(source, self.evaluate(source), self.rows.weight, most)
        )

    def column(self, name: str) -> Candidate:
        """A column with a table of its own."""
        return self.remember(("column", name), lambda: self.candidate(self.source(name)))

    def candidate(self, formula: Formula, cost: float = 0.0, direction: int = 0) -> Candidate:
        """A candidate from a formula that gives numbers, a category or cells.

        Numbers are binned, and more cells than a table holds are encoded out-of-fold. `cost` is the evidence that it
        must show beyond the screener's threshold: about the logarithm of the number of formulas that it beat.
        A `direction` holds a number's table rising (1) or falling (-1).
        """
        values = self.evaluate(formula)
        if isinstance(values, Categories) and (order := self.rows.table.columns[formula.columns[0]].order):
            return self.candidate(Rank.over(formula, order), cost)
        if isinstance(values, Categories):
            return self.candidate(self.levels(formula.columns[0]), cost)
        if isinstance(formula, Cells):
            if formula.size > MAX_GRID_CELLS:
                return self.candidate(self.encoding(formula), cost, direction=1)
            cells, codes = formula, values.astype(np.uint8)
        else:
            special = self.rows.table.columns[formula.name].special if isinstance(formula, Source) else ()
            cells = table_bins(formula, values, self.uneven_weight, _BINS, special)
            codes = self.evaluate.known[cells] = bin_codes(cells, values)
        return self.table(formula, cells, codes, cost, direction)

    def table(self, formula: Formula, cells: Cells, codes: np.ndarray, cost: float, direction: int = 0) -> Candidate:
        """A candidate whose cells, and the rows' places in them as uint8, are known already."""
        direction = (self.direction(cells) or direction) if self.classes <= 2 and isinstance(cells, Bins) else 0
        return Candidate(formula, Term(cells, np.zeros((len(self.model.margins), cells.size)), direction, cost), codes)

    def evidence_for(self, candidate: Candidate) -> float:
        """Its evidence on the residual as it stands. Its term stays as it is."""
        return candidate.term.copy().tune(self.model.totals(candidate.codes, candidate.cells.size))

    def part_sums(self, codes: np.ndarray, size: int, margin: int) -> np.ndarray:
        """A margin's gradients and variances, as parts x cells x 2. The parts are periods, given a time column."""
        folds, (g, _, v) = self.rows.folds.count, self.model.derivatives[:, margin]
        parts = self.remember("parts", lambda: (self.rows.fold.astype(np.intp) * PARTS // folds).astype(np.uint8))
        return fold_sums(codes.astype(np.int32), size, parts, PARTS, g, v).swapaxes(0, 1)

    def encoding(self, cells: Cells) -> Formula:
        """The out-of-fold target encoding of the cells."""
        request = Encoding(
            cells, Statistic("woe" if self.classes else "effect", self.focus if self.classes > 2 else None)
        )
        return self.remember(("encoding", cells, self.focus), lambda: self._learn(request))

    def count(self, cells: Cells) -> Formula:
        """How many other rows are in a row's cell."""
        return self._learn(Encoding(cells, Statistic("count")))

    def _learn(self, request: Encoding) -> Formula:
        return request.lookup(request.sums(self.rows, self.evaluate), self.rows)

    def numbers(self, candidate: Candidate) -> np.ndarray:
        """One number per row, NaN for missing, for screeners that fit coefficients. Cells come encoded."""
        formula = candidate.formula
        if isinstance(formula, Source):
            formula = self.number(formula.name)
        return self.evaluate(self.encoding(formula) if isinstance(formula, Cells) else formula)

    def direction(self, cells: Cells) -> int | None:
        """Which way the monotone constraints make a table over the cells run: 0 either, None if no way keeps them."""
        if not (ways := required_ways(cells, self.settings.monotone)):
            return 0
        return ways.pop() if isinstance(cells, Bins) and len(ways) == 1 and 0 not in ways else None

    def admits(self, candidate: Candidate) -> bool:
        """Whether it reads only the pool, keeps the constraints and is allowed."""
        readable = all(name in self.pool or name in self.texts for name in candidate.columns)
        return readable and self.direction(candidate.cells) is not None and self.settings.allows(candidate.formula)

    def add(self, candidate: Candidate, round: int | None = None) -> None:
        candidate.term.round = round or self.round
        candidate.term.values = np.zeros_like(candidate.term.values)
        self.model.add(candidate.term, candidate.codes)
        self.selected[candidate] = candidate.term.evidence

    def remove(self, candidate: Candidate) -> None:
        self.model.remove(candidate.term)
        del self.selected[candidate]

    def select(self, picks: Mapping[Candidate, float]) -> None:
        """Make the model hold the picks, the weightiest first while there is room, and none of the other rivals."""
        rivals = self.rivals
        room = self.settings.max_variables - len(self.selected) + len(rivals)
        wanted = sorted((c for c in picks if c in rivals or c not in self.selected), key=lambda c: -abs(picks[c]))[
            :room
        ]
        leaving, joining = [c for c in rivals if c not in wanted], [c for c in wanted if c not in self.selected]
        tables, self.tables = self.tables, {}
        if all(candidate in tables for candidate in wanted):
            self.model.restart([c.term for c in leaving], {c.term: (c.codes, tables[c]) for c in wanted})
            for candidate in leaving:
                del self.selected[candidate]
            for candidate in joining:
                candidate.term.round = self.round
        else:
            for candidate in leaving:
                self.remove(candidate)
            self.model.refresh()
            for candidate in joining:
                self.add(candidate)
        self.selected |= {c: abs(picks[c]) for c in wanted}
        if leaving or joining:
            for _ in range(2):
                self.model.sweep(retune=True)
                self.model.rescale()
