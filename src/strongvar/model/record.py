"""What a model remembers of its making. Scoring ignores all of it; every later step and report reads it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeAlias

from strongvar.model.definition import Definition
from strongvar.model.head import Head
from strongvar.model.inference import Inference
from strongvar.table import Column
from strongvar.table.quantities import Unit

TRAINING, HELD_OUT, OUT_OF_TIME, VALIDATION = "training", "held-out", "out-of-time", "validation"
# The rows of a refit, scored before the model learned from them.
NEW = "new"
# Rows that a caller brought, which the model may or may not have seen.
GIVEN = "given"
# The samples that chose nothing in the model. The first that a model has is its headline.
UNSEEN = (OUT_OF_TIME, VALIDATION, HELD_OUT, NEW)
# What a split can make of a row. It stores positions in this list, so only append to it.
PARTS = (None, TRAINING, OUT_OF_TIME, HELD_OUT, NEW)
# Events are rare up to RARE_RATE of the training rows. The figures then lead with precision and recall.
RARE_RATE = 0.05

# None where the rows cannot tell, as with the AUC of one class.
Figures: TypeAlias = dict[str, int | float | None]


# A column that comes "later" is not known when the decision is made.
Use: TypeAlias = Literal["feature", "exclude", "protected", "later"]


@dataclass(frozen=True)
class Entry:
    """What a dictionary says of a column. None, or nothing, leaves that to the fit. A date's special code is text."""

    description: str = ""
    unit: Unit | None = None
    direction: int | None = None
    special: tuple[str, ...] = ()
    use: Use | None = None


@dataclass(frozen=True)
class FitSpec:
    """The settings that hold for every later step, with columns by name. Most are named as the parameters are.

    `class_shares` are the population's under a base rate, and `class_weights` the classes' factors, both as
    `Target.values` numbers the classes. `role_columns` has the types of the group and time columns, and `found_group`
    is a key that the fit took for the group. `validation` is that file's path from the training file's folder.
    `parameters` has the text of each of the fit's, for people to read, and `chosen` names those not at their defaults.
    """

    target: str | None = None
    skip_label: tuple[str, ...] = ()
    encoding: str | None = None
    validation: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    label_delay: str | None = None
    weight_column: str | None = None
    weight_kind: Literal["sampling", "count"] = "sampling"
    weighted: bool = False
    role_columns: tuple[Column, ...] = ()
    found_group: str | None = None
    random_state: int = 0
    class_shares: tuple[float, ...] = ()
    class_weights: tuple[float, ...] = ()
    monotone: dict[str, int] = field(default_factory=dict)
    ban: tuple[str, ...] = ()
    blanks: Literal["neutral", "capped", "worst"] | None = None
    form: Literal["single", "cascade"] = "single"
    detail: Literal["plain", "fine"] = "plain"
    max_levels: int = 20_000
    search_rows: int = 200_000
    max_bins: int = 8
    min_bin_share: float = 0.05
    min_bin_events: int = 5
    turns: bool = True
    protected: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()
    champion: str | None = None
    gain: str | float | None = None
    loss: str | float | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    chosen: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shares:
    """Of the rows in the bands of each margin's score, and in the cells of some variables."""

    scores: tuple[tuple[float, ...], ...]
    variables: dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class Baseline:
    """What monitoring compares with: see `baseline_of`."""

    rows: float
    cuts: tuple[tuple[float, ...], ...]
    new: Shares
    seen: Shares | None = None


@dataclass(frozen=True)
class Fingerprint:
    """What a table is recognised by, with none of its values: see `training/fingerprints.py`."""

    columns: tuple[str, ...]
    rows: int
    digest: str
    sketch_columns: tuple[str, ...]
    timed: bool
    coverage: float
    repeats: float
    sketch: str
    given_rows: int = 0
    given_digest: str = ""

    @property
    def as_given(self) -> "Fingerprint":
        """Of the table with the copies that were left out."""
        return replace(self, rows=self.given_rows, digest=self.given_digest) if self.given_rows else self


# For the rows of a model from before format 3, which recorded none.
UNRECORDED = Fingerprint((), 0, "", (), False, 0.0, 1.0, "")


@dataclass(frozen=True)
class Split:
    """The part of each row of the table that the model last learned from, and the model that measures those parts.

    That `head` learned from none of the rows set aside. If it is `alike`, it has the saved model's formulas and bins.
    """

    parts: str
    head: Head
    baseline: Baseline | None
    alike: bool


@dataclass(frozen=True)
class Notice:
    """A leak, or a warning of a history or a variable, applies while the model reads that `subject`.

    Others always apply. That of a loading is replaced whenever the tables are fitted, and that of a streamed fit's
    figures goes when they do.
    """

    text: str
    kind: Literal[
        "note", "loading", "figures", "event", "time", "leak", "history", "variable", "requirement", "sample"
    ] = "note"
    subject: str = ""

    @property
    def warns(self) -> bool:
        return self.kind not in ("note", "loading", "figures")


@dataclass(frozen=True)
class Cost:
    """An edit's effect on the `rows` of a `sample`. `reach` is half the width of the difference's 95% interval."""

    sample: str
    rows: int
    metric: str
    before: float
    after: float
    reach: float
    further: Figures


@dataclass(frozen=True)
class Change:
    edit: str
    cost: Cost | None = None
    author: str = ""
    reason: str = ""

    def plain(self) -> dict[str, Any]:
        cost = asdict(self.cost) if self.cost else {}
        further = cost.pop("further", {})
        signed = {name: text for name, text in (("author", self.author), ("reason", self.reason)) if text}
        return {"edit": self.edit, **cost, **further, **signed}


@dataclass(frozen=True)
class FitRecord:
    """`parent` is the SHA-256 of the model file of the version before, and `rows` the evidence behind the tables.

    `seen` has each table that taught or chose anything, the latest last. The tables were blended by so many `refits`.
    Under a label delay, all outcomes that it learned from are known by the time `live_from`.
    `event_rate` is a binary target's in the population that the fit's rows stood for.
    `figures` and their headlines' standard `errors` are of the present scores, by sample, and `note` says how they
    were measured. `earlier` has those that a later step outdated, and could not measure again.
    `review` has the workbook's further sheets. `definition` is how the target was made, and `inference` how the
    declined got their outcomes.
    """

    version: int = 1
    parent: str | None = None
    spec: FitSpec = field(default_factory=FitSpec)
    rows: float = 1.0
    refits: int = 0
    live_from: float | None = None
    event_rate: float | None = None
    notices: tuple[Notice, ...] = ()
    figures: dict[str, Figures] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    note: str = ""
    earlier: dict[str, Figures] = field(default_factory=dict)
    before_refit: Figures | None = None
    edits: tuple[Change, ...] = ()
    review: dict[str, tuple[dict[str, str | int | float | None], ...]] = field(default_factory=dict)
    baseline: Baseline | None = None
    # A file of format 1 does not mark the levels that few rows hold.
    marks_rare_levels: bool = True
    seen: tuple[Fingerprint, ...] = ()
    validation: Fingerprint | None = None
    split: Split | None = None
    definition: Definition | None = None
    inference: Inference | None = None

    @property
    def rare(self) -> bool:
        return self.event_rate is not None and self.event_rate <= RARE_RATE

    @property
    def unseen(self) -> dict[str, Figures]:
        """The figures of rows that chose nothing, the headline first."""
        return {name: self.figures[name] for name in UNSEEN if name in self.figures}

    @property
    def target(self) -> str | None:
        return self.spec.target or (self.definition.target if self.definition else None)

    def outdated(self, step: str, *names: str) -> "FitRecord":
        """Without these samples' figures, or any. Those of unseen rows are kept as the ones from before this step."""
        kept = [name for name in self.figures if names and name not in names]
        return replace(
            self,
            figures={name: self.figures[name] for name in kept},
            errors={name: error for name, error in self.errors.items() if name in kept},
            earlier=self.earlier | {f"{name}, before {step}": x for name, x in self.unseen.items() if name not in kept},
        )
