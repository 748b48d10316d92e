"""The settings of Markov-blanket selection."""

from dataclasses import dataclass, field
from typing import Any, Literal

from strongvar.selection.blanket.association import Test
from strongvar.selection.predictor import Problem


@dataclass(frozen=True)
class BlanketSettings:
    """`MarkovBlanketSelector` describes them. Edges are (parent, child), where `target` names the target."""

    problem: Problem = field(default_factory=Problem)
    target: str = "target"
    form: Literal["full", "quick", "crude"] = "full"
    test: Test = "chi2"
    alpha: float = 0.01
    required: tuple[tuple[str, str], ...] = ()
    forbidden: tuple[tuple[str, str], ...] = ()
    split: tuple[float, ...] = (0.6, 0.2, 0.2)
    max_revisions: int = 3
    restarts: int = 30
    siblings: bool = False
    thresholds: tuple[float, ...] = (0.03, 0.1)
    estimator: Any = None
    tolerance: Literal["noise"] | float = "noise"
    max_trials: int | None = 50
    max_bins: int = 24
    search_rows: int = 20_000
    n_jobs: int | None = -1
