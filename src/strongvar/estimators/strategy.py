"""The encoder that picks each column's encoding."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from strongvar.datasets.sampling import SEARCH_ROWS
from strongvar.encoders.shapes import Thresholds
from strongvar.encoders.strategy import Asked, StrategySettings, explain, fit_strategies
from strongvar.errors import InputError
from strongvar.estimators.encoder import Encoder
from strongvar.model import Model
from strongvar.table.text import brief, nearest
from strongvar.training.passes import RowSource
from strongvar.training.preparation import DataSpec
from strongvar.training.rows import Rows


@dataclass(eq=False, repr=False)
class StrategyEncoder(Encoder):
    """Picks minmax, rank, indicator, onehot or WOE for each column, from its event rate in equal-frequency bins.

    The outputs suit a linear model, and are never missing. WOE is ln(share of events / share of non-events).

    Parameters
    ----------
    n_bins : the bins per number column, or "auto" for the fourth root of the row count.
    strategy : None lets the rates decide. A name, or a list of names, applies to all number columns; a dict gives
        one or several per column. "auto" in a list stands for the rates' choice.
    merge_from, merge_threshold : the side from which bins merge, and the change in rate that a step must exceed.
    min_bins_kept, min_variance_kept : the shares of the bins, and of the variance between their rates, that a trend
        keeps through merging.
    max_cv : a trend whose coefficient of variation exceeds this gets rank, and any other minmax.
    jump_factor : a step in the rate is a jump where it exceeds this many times the mean step.
    max_indicator_cuts : a column with more jumps than this gets onehot, and one with fewer an indicator.
    smoothing : how many rows at the overall rate each WOE cell gains; "auto" learns it per column.
    max_levels : the most levels that a category keeps. The others are pooled.
    search_rows : about how many rows of a Spark DataFrame place the cuts. All rows give the rates.
    cv : the folds behind `fit_transform`'s out-of-fold WOE.

    The other settings say how to read the table, as for every estimator.

    Attributes
    ----------
    strategies_ : each column's strategy, or the list of them where several were asked for.
    reasons_ : per column, why, with the bins' event rates.
    choices_ : the same as data: `bins`, `shares`, `rates`, `bins_left`, `variance_kept`, `cuts`, `cv`, `outputs`.
    model_ : the fitted `Model`.

    Examples
    --------
    >>> age = [[years] for years in range(20, 70)] * 4
    >>> StrategyEncoder().fit(age, [years < 30 or years >= 60 for (years,) in age]).strategies_
    {'x0': 'indicator'}
    """

    n_bins: int | Literal["auto"] = 10
    _: KW_ONLY
    strategy: Asked | Mapping[Any, Asked] | None = None
    merge_from: Literal["left", "right"] = "left"
    merge_threshold: float = Thresholds.merge_threshold
    min_bins_kept: float = Thresholds.min_bins_kept
    min_variance_kept: float = Thresholds.min_variance_kept
    max_cv: float = Thresholds.max_cv
    jump_factor: float = Thresholds.jump_factor
    max_indicator_cuts: int = Thresholds.max_indicator_cuts
    search_rows: int = SEARCH_ROWS

    @property
    def choices_(self) -> dict[str, dict[str, Any]]:
        return dict(self.model_.about["strategies"])

    @property
    def strategies_(self) -> dict[str, str | list[str]]:
        return {column: choice["strategy"] for column, choice in self.choices_.items()}

    @property
    def reasons_(self) -> dict[str, str]:
        return {column: explain(choice) for column, choice in self.choices_.items()}

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.n_bins != "auto":
            self._check_number("n_bins", 2, 200, whole=True)
        self._check_choice("merge_from", "left", "right")
        for share in ("min_bins_kept", "min_variance_kept"):
            self._check_number(share, 0, 1)
        for limit in ("merge_threshold", "max_cv", "jump_factor"):
            self._check_number(limit, 0)
        self._check_number("max_indicator_cuts", 0, whole=True)

    def _encode(self, sample: Rows, source: RowSource, spec: DataSpec) -> Model:
        limits = Thresholds(
            self.merge_from,
            self.merge_threshold,
            self.min_bins_kept,
            self.min_variance_kept,
            self.max_cv,
            self.jump_factor,
            self.max_indicator_cuts,
        )
        settings = StrategySettings(
            spec.classes,
            None if self.n_bins == "auto" else self.n_bins,
            self._by_name(spec.names),
            limits,
            None if self.smoothing == "auto" else self.smoothing,
            self.max_levels,
            self.n_jobs,
        )
        return fit_strategies(sample, source, settings)

    def _by_name(self, names: tuple[str, ...]) -> Asked | Mapping[str, Asked] | None:
        """`strategy`, with any positions among its keys turned into names."""
        if not isinstance(self.strategy, Mapping):
            return self.strategy
        known = dict(enumerate(names)) | {name: name for name in names}
        for key in self.strategy:
            if key not in known:
                raise InputError(f"strategy names {brief(key)}, which is no column{nearest(str(key), names)}")
        return {known[key]: asked for key, asked in self.strategy.items()}
