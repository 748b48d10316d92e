"""The settings of one run of the loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from strongvar.errors import InputError
from strongvar.formula import Cells, Days, Formula, Source
from strongvar.formula.aggregates import Aggregate
from strongvar.model.record import FitSpec
from strongvar.search.bans import among, is_banned, is_plain, reads_dates, spells_out, turn_between
from strongvar.table.quantities import Unit

if TYPE_CHECKING:
    from strongvar.search.stage import Stage
    from strongvar.search.trace import Round

# The columns in a cross or in arithmetic, and the cells of a table before they are merged.
MAX_COLUMNS = 4
MAX_GRID_CELLS = 150


@dataclass(frozen=True)
class Limits:
    """What keeps a model readable: its variables and lines, the lines of a variable over several columns, and those of
    a cross of three or more. `worth` is the share of the loss that is worth a reader's notice. With `faint_crosses`,
    those enter wherever interactions abound.
    """

    variables: int
    lines: int
    pair_lines: int
    box_lines: int
    worth: float
    faint_crosses: bool

    def cross_lines(self, columns: int) -> int:
        return self.pair_lines if columns <= 2 else self.box_lines


Detail: TypeAlias = Literal["plain", "fine"]
LIMITS = {"plain": Limits(25, 200, 36, 12, 0.001, False), "fine": Limits(60, 4000, 150, 150, 0.0001, True)}


@dataclass(frozen=True)
class Settings:
    """The estimators document these. `forced` has formulas that enter the model whatever their evidence.

    Those of them that are cells are manual bins, which stay as they are. With `recipe`, the stages are the library's
    own, which look after any places that they recognise. The `calendar` has the row's own date, and then other dates.
    Later rows lie beyond those, so a formula reads only their parts and the days between them.
    `units` overrule the guesses at those columns' units. `aggregates` says which columns a history gave.
    """

    max_variables: int = LIMITS["plain"].variables
    detail: Detail = "plain"
    max_rounds: int = 20
    max_levels: int = FitSpec.max_levels
    search_rows: int = FitSpec.search_rows
    validation_fraction: float | None = None
    stages: "Sequence[Stage] | None" = None
    form: Literal["single", "cascade"] = "single"
    retire: Literal["always", "formula"] | None = None
    requirement: "float | Callable[[Round], bool] | None" = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    forced: Sequence[Formula] = ()
    places: Sequence[tuple[str, str]] = ()
    recipe: bool = True
    ban: Sequence[str] = ()
    columns_only: bool = False
    class_shares: Sequence[float] = ()
    calendar: Sequence[str] = ()
    units: Mapping[str, Unit] = field(default_factory=dict)
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.stages is not None and not (
            isinstance(self.stages, Sequence) and self.stages and all(hasattr(s, "screener") for s in self.stages)
        ):
            raise InputError("stages must be a list of at least one Stage(constructor, screener)")
        if len(self.forced) > self.max_variables:
            raise InputError(f"{len(self.forced)} variables are forced in, but max_variables is {self.max_variables}")

    @property
    def limits(self) -> Limits:
        return LIMITS[self.detail]

    def operand(self, name: str) -> Aggregate | str:
        return self.aggregates.get(name, name)

    def allows(self, formula: Formula) -> bool:
        aged = isinstance(formula, Days) and formula.columns[0] in self.calendar[:1]
        plain = not self.columns_only or is_plain(formula) or aged
        dated = reads_dates(formula, self.calendar) or spells_out(formula, self.calendar)
        return plain and not dated and not is_banned(formula, self.ban)

    @property
    def manual(self) -> list[Cells]:
        return [formula for formula in self.forced if isinstance(formula, Cells)]

    @property
    def manual_columns(self) -> list[str]:
        """The columns that have manual bins of their own."""
        return [c.columns[0] for c in self.manual if c.text() == Source((), c.columns[0]).text()]

    @property
    def retires_columns(self) -> bool:
        return self.retire == "always" or (self.retire is None and self.stages is not None)


def required_ways(cells: Cells, monotone: Mapping[str, int]) -> set[int]:
    """How each constraint, on a column or on this formula in any order, makes its table run. 0 if no way is sure."""
    ways = {cells.direction(name) * monotone[name] for name in cells.columns if monotone.get(name)}
    text = cells.text() if monotone else ""
    same = (key for key, sign in monotone.items() if sign and (key == text or (" " in key and among(text, [key]))))
    return ways | {monotone[key] * turn_between(text, key) for key in same}
