"""What the loop tried, kept and dropped, and why. It is plain data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

# Is called with a line of text as a fit goes on.
Progress: TypeAlias = Callable[[str], object]


@dataclass(frozen=True)
class Trial:
    """A candidate or an earlier pick, and what became of it in one round."""

    formula: str
    columns: tuple[str, ...]
    kept: bool
    reason: str
    evidence: float | None = None


@dataclass(frozen=True)
class Pick:
    """A variable as one round left it. `weight` is the screener's; `importance` is its share of the model then."""

    formula: str
    columns: tuple[str, ...]
    round: int
    weight: float
    importance: float
    importance_in_round: float


@dataclass(frozen=True)
class Round:
    """Losses are means: the log loss, or the squared error. `screened` counts every formula that was looked at."""

    number: int
    constructor: str
    screener: str
    screened: int
    trials: tuple[Trial, ...]
    variables: tuple[Pick, ...]
    retired: tuple[str, ...]
    training_loss: float
    held_out_loss: float | None

    def __str__(self) -> str:
        return f"round {self.number}: {self.screened:,} formulas screened, {len(self.variables)} variables"


MET = "the requirement was met"


@dataclass
class Trace:
    """`start` is round 0, the model before the search. The model comes from round `chosen`, less the variables in
    `unconfirmed`, which all rows did not bear out, and with those in `recruited`, which only all rows
    could prove. `unused` says why each column feeds no variable, and `leaks` names the suspected leaks.
    """

    start: Round
    search_rows: int
    held_out_rows: int
    rounds: list[Round] = field(default_factory=list)
    stopped: str = ""
    chosen: int = 0
    unconfirmed: list[Trial] = field(default_factory=list)
    recruited: list[Trial] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
