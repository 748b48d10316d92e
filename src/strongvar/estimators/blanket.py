"""The Markov-blanket selector."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import header
from strongvar.errors import InputError
from strongvar.estimators.selector import ColumnSelector
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import documented
from strongvar.search.trace import Progress
from strongvar.selection.blanket import BlanketSettings, select_by_blanket
from strongvar.selection.blanket.association import Test
from strongvar.table.hints import column_name, listed
from strongvar.table.text import brief
from strongvar.training.passes import RowSource
from strongvar.training.preparation import Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
@dataclass(eq=False, repr=False)
class MarkovBlanketSelector(ColumnSelector):
    """Learns a Bayesian network, and keeps the target's Markov blanket and the weak columns that add to it.

    Weak columns are tried on a small neural network, unless there is an `estimator`.

    Examples
    --------
    >>> X = [[age, day] for age in range(20, 70) for day in range(20)]
    >>> MarkovBlanketSelector().fit(X, [age < 30 for age, _ in X]).strong_
    ['x0']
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

    _parameters = parameters.INPUT | parameters.SELECTOR | parameters.BLANKET
    _attributes: ClassVar = {
        "selected_": "The strong columns, then the weak ones that were kept.",
        "strong_, weak_, irrelevant_": "The columns of each class, the most associated with the target first.",
        "associations_, p_values_": "Each usable column's Cramér's V with the target, and its test's p-value.",
        "relations_": "How each strong or weak column stands to the target.",
        "trials_": "Each tried column's gain, and whether it was kept.",
        "network_": "The edges, with their strength and stability, and whether the test part accepted them.",
    }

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

    def _prepare(self, X: Any, y: Any, sample_weight: Any, history: Any) -> Training:
        if self.form == "crude" and listed(self.required_edges) + listed(self.forbidden_edges):
            raise InputError("the crude form learns no network, so it cannot use required or forbidden edges")
        training, frame = super()._prepare(X, y, sample_weight, history), header(X, y)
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
        settings = self._as(
            BlanketSettings, problem=self._problem, target=target, required=required, forbidden=forbidden
        )
        found = select_by_blanket(training.rows, source, settings, progress)
        linked = {*found.strong, *found.weak}
        copies = [copy for copy, original in training.schema.duplicates.items() if original in linked]
        unusable = [name for name in self._candidates() if name not in found.associations and name not in copies]
        self.strong_, self.weak_, self.irrelevant_ = found.strong, found.weak + copies, found.irrelevant + unusable
        self.associations_, self.p_values_ = found.associations, found.p_values
        self.relations_ = found.relations | dict.fromkeys(copies, "duplicate")
        self.trials_, self.network_ = found.trials, found.network
        return found.selected
