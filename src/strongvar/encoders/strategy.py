"""Choosing each column's encoding from the shape of its event rates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, TypeAlias, get_args

import numpy as np

from strongvar.encoders import forms
from strongvar.encoders.evidence import Evidence, confirmed
from strongvar.encoders.moments import Moments, MomentsRequest
from strongvar.encoders.shapes import Strategy, Thresholds, read_shape
from strongvar.encoders.woe import shared_smoothing, steadied
from strongvar.errors import InputError
from strongvar.formula import Bins, Cells, Levels, Ordinary
from strongvar.model import Model, Output
from strongvar.model.outputs import distinct
from strongvar.preprocessing.binning import heaviest, learn_cells
from strongvar.preprocessing.encodings import sum_all, woe_lookup
from strongvar.preprocessing.levels import widen
from strongvar.preprocessing.sums import CellSums
from strongvar.table.hints import listed
from strongvar.training.evaluation import bin_codes
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# One strategy, or several.
Asked: TypeAlias = str | Sequence[str]

_STRATEGIES = get_args(Strategy)
_MOST_ONEHOT_LEVELS = 1000
_LISTED_LEVELS = 10
# A bin of fewer rows than this has no rate to read.
_SLIVER_ROWS = 10
# It is a sliver only if it also has less than this share of an equal bin's rows.
_SLIVER_SHARE = 0.25


@dataclass(frozen=True)
class StrategySettings:
    """`classes` are the target's, and empty for a number. `StrategyEncoder` describes the rest."""

    classes: tuple[Any, ...]
    n_bins: int | None = 10
    strategy: Asked | Mapping[str, Asked] | None = None
    limits: Thresholds = field(default_factory=Thresholds)
    smoothing: float | None = None
    max_levels: int = 50_000
    n_jobs: int | None = 1

    def asked(self, cells: Cells) -> list[str]:
        """The strategies that the user wants for a column. What is asked of all columns passes categories by."""
        (name,) = cells.columns
        if isinstance(self.strategy, Mapping):
            asked = self.strategy.get(name)
        else:
            asked = self.strategy if isinstance(cells, Bins) else None
        names = listed(asked) or ["auto"]
        allowed = _STRATEGIES if isinstance(cells, Bins) else ("onehot", "woe")
        for strategy in names:
            if strategy not in ("auto", *allowed):
                raise InputError(f"column {name!r} cannot take strategy {strategy!r}: choose from {', '.join(allowed)}")
        return names


def fit_strategies(sample: Rows, source: RowSource, settings: StrategySettings) -> Model:
    """The sample places the cuts. All rows give the rates, and with them the strategies and their values."""
    table, classes = sample.table, len(settings.classes)
    bins = settings.n_bins or _bins_for(float(sample.weight.sum()))

    def learn(name: str) -> Cells:
        node = learn_cells(table.columns[name], table.values[name], sample.weight, bins, settings.max_levels)
        return _without_slivers(node, table.numbers(name), sample.weight, bins) if isinstance(node, Bins) else node

    with Threads(settings.n_jobs) as threads:
        cells = widen(threads.map(learn, table.columns), source, settings.max_levels)
    asked = [settings.asked(node) for node in cells]
    all_sums = sum_all(cells, source, sample.folds.count, classes)
    numbers = [node for node in cells if isinstance(node, Bins)]
    requests = [MomentsRequest(Ordinary(node.args, node.special), classes) for node in numbers]
    moments: dict[Cells, Moments] = dict(zip(numbers, source.run(requests) if numbers else [], strict=True))

    learned = zip(*map(shared_smoothing, zip(*all_sums, strict=True)), strict=True)
    # A group never teaches itself, nor do later rows teach earlier ones, however large the cell.
    independent = not sample.grouped and sample.time is None

    outputs: dict[str, list[Output]] = {}
    choices: dict[str, dict[str, Any]] = {}
    for name, node, sums, smoothings, wanted in zip(table.columns, cells, all_sums, learned, asked, strict=True):
        woe = _woe(node, sums, smoothings, independent, settings)
        # Of several classes, the one that the column tells best gives the shape.
        label = int(np.argmax([of.between / (of.variance or 1) for of in sums]))
        if isinstance(node, Bins):
            profile = forms.Profile(node, sums[label].weight, sums[label].total, moments[node])
            evidence = Evidence(profile, sums, smoothings, bool(classes))
            formulas, choice = _encode_number(evidence, wanted, woe, settings.limits)
        else:
            formulas, choice = _encode_category(node, sums, wanted, woe)
        outputs[name] = [Output(f"{name}_{suffix}", formula) for suffix, formula in formulas.items()]
        choices[name] = choice | _rates(node, sums[label], label, settings)
    named = distinct(chain.from_iterable(outputs.values()))
    names = (output.name for output in named)
    for name, made in outputs.items():
        choices[name]["outputs"] = list(islice(names, len(made)))
    columns = tuple(table.columns.values())
    return Model(tuple(table.columns), columns, outputs=named, about={"strategies": choices})


def explain(choice: Mapping[str, Any]) -> str:
    """One column's entry in the model's `about["strategies"]`, in words."""
    values = (f"{rate:.4g}" if choice["rates_of"] == "mean" else f"{rate:.1%}" for rate in choice["rates"])
    rates = ", ".join(f"{label} {value}" for label, value in zip(choice["bins"], values, strict=True))
    return f"{choice['reason']}; {choice['rates_of']} per bin: {rates}"


def _rates(cells: Cells, sums: CellSums, label: int, settings: StrategySettings) -> dict[str, Any]:
    """Of the bins that hold rows, or of the heaviest levels."""
    shown = heaviest(sums.weight, cells.size if isinstance(cells, Bins) else _LISTED_LEVELS)
    shown, labels, classes = shown[sums.weight[shown] > 0], cells.labels(), settings.classes
    return {
        "bins": [labels[cell] for cell in shown],
        "shares": (sums.weight[shown] / sums.weight.sum()).tolist(),
        "rates": (sums.total[shown] / sums.weight[shown]).tolist(),
        "rates_of": f"rate of class {classes[label]}" if len(classes) > 2 else "event rate" if classes else "mean",
    }


def _bins_for(rows: float) -> int:
    """Few enough that the rates' noise does not hide a trend: 10 at 10,000 rows."""
    return min(max(round(rows**0.25), 4), 50)


def _without_slivers(bins: Bins, x: np.ndarray, weight: np.ndarray, asked: int) -> Bins:
    """Joins each sliver to its lighter neighbour. A count's tail gives many, which would take most of the ranks."""
    mass, cuts = np.bincount(bin_codes(bins, x), weight, bins.size)[: bins.intervals].tolist(), bins.cuts.tolist()
    least = min(_SLIVER_ROWS, _SLIVER_SHARE * sum(mass) / asked)
    while len(mass) > 2 and min(mass) < least:
        at = mass.index(min(mass))
        cut = at - 1 if at == len(cuts) or (at and mass[at - 1] <= mass[at + 1]) else at
        mass[cut : cut + 2] = [mass[cut] + mass[cut + 1]]
        del cuts[cut]
    return replace(bins, cuts=np.array(cuts, np.float64))


def _encode_number(
    evidence: Evidence, asked: list[str], woe: forms.Forms, limits: Thresholds
) -> tuple[forms.Forms, dict[str, Any]]:
    profile, moments = evidence.profile, evidence.profile.moments
    proposed = read_shape(profile.rates, profile.weight[: profile.bins.intervals], moments.cv, limits)
    shape = confirmed(proposed, evidence, limits.min_evidence_kept)
    strategies = list(dict.fromkeys(shape.strategy if name == "auto" else name for name in asked))
    makers = {
        "minmax": lambda: forms.minmax(profile),
        "rank": lambda: forms.rank(profile),
        "indicator": lambda: forms.indicator(profile, shape.cuts),
        "onehot": lambda: forms.onehot(profile, shape.cuts if proposed.strategy == "onehot" else ()),
        "woe": lambda: woe,
    }
    formulas = {suffix: formula for strategy in strategies for suffix, formula in makers[strategy]().items()}
    if "woe" not in strategies:
        formulas |= forms.flags(profile)
    return formulas, {
        "strategy": strategies[0] if len(strategies) == 1 else strategies,
        "reason": shape.reason
        if asked == ["auto"]
        else f"as asked; the rates suggest {shape.strategy}: {shape.reason}",
        "bins_left": shape.bins_left,
        "variance_kept": shape.variance_kept,
        "cuts": list(shape.cuts),
        "cv": moments.cv if math.isfinite(moments.cv) else None,
    }


def _encode_category(
    cells: Cells, sums: list[CellSums], asked: list[str], woe: forms.Forms
) -> tuple[forms.Forms, dict[str, Any]]:
    assert isinstance(cells, Levels)
    strategies = list(dict.fromkeys("woe" if name == "auto" else name for name in asked))
    if "onehot" in strategies and len(cells.levels) > _MOST_ONEHOT_LEVELS:
        raise InputError(
            f"column {cells.columns[0]!r} has {len(cells.levels)} levels, too many for onehot: "
            f"use woe, or set max_levels to {_MOST_ONEHOT_LEVELS} or less"
        )
    formulas: forms.Forms = {}
    for strategy in strategies:
        formulas |= woe if strategy == "woe" else forms.level_flags(cells, sums[0].weight)
    reason = f"{'' if asked == ['auto'] else 'as asked; '}a category of {len(cells.levels)} levels"
    return formulas, {"strategy": strategies[0] if len(strategies) == 1 else strategies, "reason": reason}


def _woe(
    cells: Cells, sums: list[CellSums], learned: Sequence[float], independent: bool, settings: StrategySettings
) -> forms.Forms:
    """An output for each label. `learned` has their smoothings, unless the user gave one."""
    classes, formulas = settings.classes, forms.Forms()
    for k, suffix in enumerate([f"woe_{label}" for label in classes] if len(classes) > 2 else ["woe"]):
        smoothing = learned[k] if settings.smoothing is None else settings.smoothing
        lookup = woe_lookup(cells, sums[k], k, len(classes), smoothing)
        formulas[suffix] = steadied(lookup, sums[k], smoothing) if independent else lookup
    return formulas
