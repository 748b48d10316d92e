"""The encoder for event logs, whose signal lies in combinations of categories."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from strongvar.encoders.composite import CompositeSettings, fit_composites
from strongvar.encoders.proxies import Shrinkage
from strongvar.encoders.recipes import OPERATORS, Limits
from strongvar.errors import InputError
from strongvar.estimators.encoder import Encoder
from strongvar.model import Model
from strongvar.table.text import brief
from strongvar.training.passes import RowSource
from strongvar.training.preparation import DataSpec
from strongvar.training.rows import Rows


@dataclass(eq=False, repr=False)
class CompositeTargetEncoder(Encoder):
    """Target-encodes crosses of columns, combines the encodings two by two, and keeps what boosted trees use.

    An encoding is λ·P(label) + (1 − λ)·P(label | level), and P(label) for an unseen level. Train the next model on
    `fit_transform`, whose encodings are out-of-fold.

    Parameters
    ----------
    max_recipes : the size of the recipe table, and so the most outputs.
    max_order : the most columns in a group.
    beam_width : where an order has over 500 groups, only this many best of the order below are extended.
    max_groups : how many of the best groups have their composites tried; None goes on until the table is full.
    recipes_per_group : the most recipes that one group adds.
    min_importance : the share of the trees' gain that a recipe needs to join.
    operators : which of "+", "-", "*" and "/" combine encodings.
    prior_weight : λ as a fixed number. Without it, λ is smoothing / (smoothing + the level's rows).
    smoothing : a number of rows, or "auto" to learn it for each cross.
    n_bins : the equal-frequency bins per number column.
    min_count : a category's values with fewer rows fold into one level.
    max_levels : the most levels or combinations that one encoding stores.
    sample_ratio : the share of the rows that the search sees. None takes `search_rows`. All rows fit the encodings.
    search_rows : the most rows to search on. Of a Spark DataFrame, about this many are sampled before any ratio.
    cv : the folds behind the out-of-fold encodings.

    The other settings say how to read the table, as for every estimator.

    Attributes
    ----------
    recipes_ : the recipe table, a dict per output: `name`, `formula`, `left`, `operator`, `right`, `label` and
        `importance`, its share of the trees' gain.
    groups_ : the proxy search's best groups: `columns`, and `score`, the out-of-fold share of variance explained.
    model_ : the fitted `Model`.

    Examples
    --------
    >>> log = [[site, device] for site in "abc" for device in "abc"] * 50
    >>> encoder = CompositeTargetEncoder().fit(log, [site == device for site, device in log])
    >>> encoder.groups_[0]["columns"]
    ['x0', 'x1']
    """

    max_recipes: int = 64
    _: KW_ONLY
    max_order: int = 4
    beam_width: int = 10
    max_groups: int | None = 6
    recipes_per_group: int = 4
    min_importance: float = 0.002
    operators: Sequence[str] = ("+", "-", "*", "/")
    prior_weight: float | None = None
    n_bins: int = 32
    min_count: float = 1
    sample_ratio: float | None = None
    search_rows: int = CompositeSettings.search_rows

    @property
    def recipes_(self) -> list[dict[str, Any]]:
        return list(self.model_.about["recipes"])

    @property
    def groups_(self) -> list[dict[str, Any]]:
        return list(self.model_.about["groups"])

    def _check_settings(self) -> None:
        super()._check_settings()
        for count in ("max_recipes", "beam_width", "recipes_per_group"):
            self._check_number(count, 1, whole=True)
        # A group of 6 columns has 7,875 recipes, and each further column makes that four times as many.
        self._check_number("max_order", 1, 6, whole=True)
        self._check_number("n_bins", 2, 200, whole=True)
        self._check_number("min_importance", 0, 1)
        self._check_number("min_count", 1)
        if self.max_groups is not None:
            self._check_number("max_groups", 0, whole=True)
        if self.prior_weight is not None:
            self._check_number("prior_weight", 0, 1)
        if self.sample_ratio is not None:
            self._check_number("sample_ratio", 1e-9, 1)
        if not (isinstance(self.operators, Sequence) and all(symbol in list(OPERATORS) for symbol in self.operators)):
            raise InputError(f"operators must be among {' '.join(OPERATORS)}, not {brief(self.operators)}")

    def _encode(self, sample: Rows, source: RowSource, spec: DataSpec) -> Model:
        settings = CompositeSettings(
            spec.classes,
            spec.event,
            self.n_bins,
            self.min_count,
            self.max_levels,
            self.sample_ratio,
            self.max_order,
            self.beam_width,
            self.operators,
            Shrinkage(None if self.smoothing == "auto" else self.smoothing, self.prior_weight),
            Limits(self.max_recipes, self.recipes_per_group, self.max_groups, self.min_importance),
            self.n_jobs,
            spec.seed,
            self.search_rows,
        )
        return fit_composites(sample, source, settings)
