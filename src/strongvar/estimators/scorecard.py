"""The scorecard."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from strongvar.estimators.classifier import AdditiveClassifier
from strongvar.model import Scale
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import documented
from strongvar.scorecard.binning import Limits
from strongvar.scorecard.card import card_rows, variable_rows
from strongvar.scorecard.workbook import write_workbook


@documented
@dataclass(eq=False, repr=False)
class Scorecard(AdditiveClassifier):
    """A binary classifier that is a card of whole points, over a few columns, ratios and two-column crosses.

    Higher is safer: `scale_points` stand for `scale_odds` non-events to one event, and `points_to_double` more double
    those odds. The rounded points decide the probability.

    Examples
    --------
    >>> X = [[debt, income] for debt in range(1, 31) for income in range(1, 31)]
    >>> risky, safe = Scorecard().fit(X, [debt > income for debt, income in X]).points([[25, 5], [5, 25]])
    >>> bool(risky < safe)
    True
    """

    max_variables: int = 15
    _: KW_ONLY
    max_bins: int = Limits.max_bins
    min_bin_share: float = Limits.min_bin_share
    min_bin_events: int = Limits.min_bin_events
    turns: bool = Limits.turns
    scale_points: float = Scale.points
    scale_odds: float = Scale.odds
    points_to_double: float = Scale.double

    _parameters = parameters.INPUT | parameters.ADDITIVE | parameters.SCORECARD

    _folds = 5

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def points(self, X: Any, *, history: Any = None) -> Any:
        """Each row's total."""
        check_is_fitted(self)
        return self.model_.points(X, history=history)

    def card(self) -> pa.Table:
        """The base points, then each variable's bins with their points, training share, event rate and WOE.

        WOE is ln(share of events / share of non-events). The table has `to_pandas()` and `to_pylist()`.
        """
        check_is_fitted(self)
        return pa.Table.from_pylist(card_rows(self.model_))

    def summary(self) -> pa.Table:
        """A row per variable: its trend, any flag, its coefficient, its IV and its range of points."""
        check_is_fitted(self)
        return pa.Table.from_pylist(variable_rows(self.model_))

    def to_excel(self, path: str | Path, report: Any = None) -> None:
        """With the card's `report`, from `make_report`, it also has the red flags, cut-offs, comparison and
        fairness.
        """
        check_is_fitted(self)
        write_workbook(self.model_ if report is None else self.model_.recording(review=report.summary["tables"]), path)
