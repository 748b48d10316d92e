"""The Markov-blanket selector."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import header
from strongvar.errors import InputError
from strongvar.estimators.base import Training
from strongvar.estimators.selector import ColumnSelector
from strongvar.search.trace import Progress
from strongvar.selection.blanket import BlanketSettings, select_by_blanket
from strongvar.selection.blanket.association import Test
from strongvar.table.hints import column_name, listed
from strongvar.table.text import brief
from strongvar.training.passes import RowSource

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class MarkovBlanketSelector(ColumnSelector):
    """Learns a Bayesian network, and keeps the target's Markov blanket and the weak columns that add to it.

    Parameters
    ----------
    estimator : the predictor on which weak columns are tried; by default a small neural network.
    form : "full" tries the weak columns, "quick" keeps those adjacent to a strong one, and "crude" learns no network.
    test, alpha : the test of association, "chi2" or "g", and its level, which is divided among the columns.
    required_edges, forbidden_edges : (parent, child) pairs.
    target_name : what the network calls the target; by default the name of y. Edges may also call it "target".
    split : the shares of the training, evaluation and test parts.
    max_revisions : how often the network is revised when the test part contradicts it.
    restarts : of the search in the target's neighbourhood.
    siblings : whether a column that only shares a parent with the target is strong.
    thresholds : the Cramér's V from which the crude form calls a column weak, and strong.
    tolerance : the fall in held-out loss that a weak column must exceed; "noise" is two standard errors.
    max_trials : how many weak columns are tried; None for all.
    max_bins : the most bins of a number.
    search_rows : the most rows for the search and the trials. All rows refine the network afterwards.

    Attributes
    ----------
    strong_, weak_, irrelevant_ : the columns of each class, the most associated with the target first.
    selected_ : the strong columns, then the weak ones that were kept.
    associations_, p_values_ : each usable column's Cramér's V with the target, and its test's p-value.
    relations_ : how each strong or weak column stands to the target.
    trials_ : each tried column's gain, and whether it was kept.
    network_ : the edges, with their strength and stability, and whether the test part accepted them.
    """

    _: KW_ONLY
    form: Literal["full", "quick", "crude"] = BlanketSettings.form
    test: Test = BlanketSettings.test
    alpha: float = BlanketSettings.alpha
    required_edges: Sequence[tuple[Any, Any]] | None = None
    forbidden_edges: Sequence[tuple[Any, Any]] | None = None
    target_name: str | None = None
    split: tuple[float, ...] = BlanketSettings.split
    max_revisions: int = BlanketSettings.max_revisions
    restarts: int = BlanketSettings.restarts
    siblings: bool = BlanketSettings.siblings
    thresholds: tuple[float, ...] = BlanketSettings.thresholds
    tolerance: Literal["noise"] | float = BlanketSettings.tolerance
    max_trials: int | None = BlanketSettings.max_trials
    max_bins: int = BlanketSettings.max_bins
    search_rows: int = BlanketSettings.search_rows

    def plot(self, ax: "Axes | None" = None, most: int = 30) -> "Axes":
        """Draw the network around the target, with at most `most` columns."""
        from strongvar.selection.blanket.drawing import draw_network

        check_is_fitted(self)
        if self.network_ is None:
            raise InputError("the crude form learns no network to draw")
        return draw_network(self.network_, self.strong_, self.selected_, most, ax)

    def _findings(self) -> dict[str, Any]:
        gains, chosen = {trial.column: trial.gain for trial in self.trials_}, set(self.selected_)
        classes = {"strong": self.strong_, "weak": self.weak_, "irrelevant": self.irrelevant_}
        columns = [
            {
                "column": name,
                "selected": name in chosen,
                "class": kind,
                "relation": self.relations_.get(name),
                "association": self.associations_.get(name),
                "p_value": self.p_values_.get(name),
                "gain": gains.get(name),
            }
            for kind, names in classes.items()
            for name in names
        ]
        network = None if self.network_ is None else asdict(self.network_)
        return {
            "method": "blanket",
            "columns": sorted(columns, key=lambda row: not row["selected"]),
            "network": network,
        }

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_choice("form", "full", "quick", "crude")
        self._check_choice("test", "chi2", "g")
        self._check_choice("siblings", False, True)
        self._check_number("alpha", 0, 1)
        self._check_number("max_bins", 2, 96, whole=True)
        self._check_number("search_rows", 100, whole=True)
        for name in ("max_revisions", "restarts", *["max_trials"] * (self.max_trials is not None)):
            self._check_number(name, 0, whole=True)
        if self.tolerance != "noise" and not (isinstance(self.tolerance, Real) and self.tolerance >= 0):
            raise InputError(f"tolerance must be 'noise' or a number from 0, not {brief(self.tolerance)}")
        if not (_are_numbers(self.split, 3) and min(self.split) > 0 and abs(sum(self.split) - 1) < 1e-6):
            raise InputError(f"split must be three positive shares that add up to 1, not {brief(self.split)}")
        if not (_are_numbers(self.thresholds, 2) and 0 <= self.thresholds[0] <= self.thresholds[1] <= 1):
            raise InputError(f"thresholds must be two rising numbers from 0 to 1, not {brief(self.thresholds)}")
        if self.form == "crude" and listed(self.required_edges) + listed(self.forbidden_edges):
            raise InputError("the crude form learns no network, so it cannot use required or forbidden edges")

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Training:
        training, frame = super()._prepare(X, y, sample_weight), header(X, y)
        free = (name for name in (self.target_name, getattr(y, "name", y), "target") if isinstance(name, str) and name)
        aliases = [name for name in free if name not in frame.names] or ["target" + "_" * max(map(len, frame.names))]
        usable = {aliases[0], *training.rows.table.columns}

        def edges(setting: str) -> list[tuple[str, str]]:
            given = listed(getattr(self, setting))
            if any(len(listed(edge)) != 2 for edge in given):
                raise InputError(f"{setting} must list (parent, child) pairs, not {brief(given)}")
            ends = [
                aliases[0] if end in aliases else column_name(frame, end, setting) for edge in given for end in edge
            ]
            return list(zip(ends[::2], ends[1::2], strict=True))

        required = edges("required_edges")
        if unusable := [name for edge in required for name in edge if name not in usable]:
            reason = self.left_out_.get(unusable[0], "it has another role")
            raise InputError(f"required_edges names {brief(unusable[0])}, which is left out: {reason}")
        self._knowledge = aliases[0], tuple(required), tuple(e for e in edges("forbidden_edges") if usable >= set(e))
        return training

    def _select(self, training: Training, source: RowSource, progress: Progress) -> list[str]:
        target, required, forbidden = self._knowledge
        plain = {name: value for name, value in self.get_params(deep=False).items() if hasattr(BlanketSettings, name)}
        settings = BlanketSettings(self._problem, target, required=required, forbidden=forbidden, **plain)
        found = select_by_blanket(training.rows, source, settings, progress)
        linked = {*found.strong, *found.weak}
        copies = [copy for copy, original in training.schema.duplicates.items() if original in linked]
        unusable = [name for name in self._candidates() if name not in found.associations and name not in copies]
        self.strong_, self.weak_, self.irrelevant_ = found.strong, found.weak + copies, found.irrelevant + unusable
        self.associations_, self.p_values_ = found.associations, found.p_values
        self.relations_ = found.relations | dict.fromkeys(copies, "duplicate")
        self.trials_, self.network_ = found.trials, found.network
        return found.selected


def _are_numbers(given: Any, count: int) -> bool:
    return len(listed(given)) == count and all(isinstance(x, Real) and np.isfinite(float(x)) for x in given)
