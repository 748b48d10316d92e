"""A whole fit of a scorecard: search, bin, and turn into points."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting.base_rate import base_rate_shift
from strongvar.fitting.baseline import margins_of
from strongvar.fitting.coverage import covered
from strongvar.fitting.manual_bins import axes_of
from strongvar.fitting.new_levels import Room
from strongvar.fitting.pipeline import Fitted, one_blas_thread, unused
from strongvar.formula import Bins, Cells, Formula, Groups, Rank, Source
from strongvar.formula.groups import ordinary_cells
from strongvar.gam.families import Logistic
from strongvar.model import Head, Scale, Variable
from strongvar.model.record import Notice
from strongvar.scorecard.binning import UNBINNABLE, Binner, Limits, bin_sums, required_way, thin_bins
from strongvar.scorecard.card import stats_of
from strongvar.scorecard.points import in_points
from strongvar.scorecard.proposals import crosses_a_date, propose
from strongvar.scorecard.shapes import shape_of
from strongvar.search.settings import Settings
from strongvar.search.trace import Pick, Progress, Round, Trace, Trial
from strongvar.table.text import brief
from strongvar.training.class_weights import ClassWeights
from strongvar.training.counts import dealt_into_folds, divisible
from strongvar.training.passes import RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# A smaller sample is apt to miss variables, which no round on all rows would add to a card.
_ENOUGH_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Design:
    """What makes a model a card. Its bins meet their least share in `whole` too, which has any rows set aside."""

    limits: Limits
    scale: Scale
    whole: Rows


def fit(
    training: Training,
    source: RowSource,
    settings: Settings,
    design: Design,
    threads: Threads,
    validation: Rows | None,
    progress: Progress,
) -> Fitted:
    """Its warnings say where the modeller's own variables break the card's rules."""
    rows, target = training.rows, training.target
    if len(target.classes) != 2:
        raise InputError(
            f"Only binary classification is supported. "
            f"The target has {brief(list(target.classes))}: give the rows of all but two a weight of 0"
        )
    if divisible(rows):
        rows = dealt_into_folds(rows, training.spec.seed)
    limits = design.limits if training.source is None else design.limits.for_sample(rows)
    evidence = _as_evidence(rows)
    whole = evidence if design.whole is rows else design.whole
    binner = Binner(evidence, whole, limits, settings.monotone, settings.max_levels)
    with one_blas_thread():
        forced = [_forced_bins(formula, binner) for formula in settings.forced]
        found, trace, leaks = propose(rows, settings, binner, threads, validation, progress)
        progress("fitting the points on all rows")
        taken = {frozenset(axis.text() for axis in cells.args) for cells in forced}
        found = {cells: at for cells, at in found.items() if frozenset(a.text() for a in cells.args) not in taken}
        rounds, exact = dict.fromkeys(forced, 1) | found, dict[Cells, tuple[Cells, np.ndarray]]()
        if training.source and rounds:
            manual = [cells for cells in forced if cells in settings.forced]
            turning = {c: bool(stats_of(_variable(c, binner)).flag) for c in rounds if c not in manual}
            exact = binner.on_all_rows(turning, manual, source, design.limits)
        binned = [exact.get(cells) or (cells, bin_sums(cells, evidence, binner.parts)) for cells in rounds]
        variables = [_shaped(*pair, binner, at) for pair, at in zip(binned, rounds.values(), strict=True)]
        rows = evidence
        head = Head("logit", np.zeros(1), tuple(variables), target.classes, target.event)
        head = covered(head, rows, source, Room(settings.max_levels, bins=0))
        fixed = {
            v.cells: _thin(*pair, design.limits) for v, pair in zip(head.variables[: len(forced)], binned, strict=False)
        }
        head, loss, weight = _without_idle(head, fixed, design.scale, source, settings)
    head = replace(head, variables=tuple(sorted(head.variables, key=lambda variable: -variable.importance)))
    breaches = [
        notice for v in head.variables if v.cells in fixed for notice in _breaches(v, fixed[v.cells], design.limits)
    ]
    leaks = [name for name in dict.fromkeys(leaks) if any(name in variable.inputs for variable in head.variables)]
    words = (
        "gives the target away together with another column, and is a suspected leak: exclude it if unknown at scoring"
    )
    breaches += [Notice(f"{brief(name)} {words}", "leak", name) for name in leaks]
    if settings.search_rows < _ENOUGH_ROWS and (training.source or len(rows) > settings.search_rows):
        words = f"a card's variables are picked on the {settings.search_rows:,} rows of `search_rows` alone"
        breaches.append(Notice(f"{words}, which may miss some: raise it to {_ENOUGH_ROWS:,} or more", "sample"))
    kept = {variable.formula for variable in head.variables}
    trials = [
        Trial(v.formula, v.inputs, on := v.formula in kept, "picked" if on else "adds too little") for v in variables
    ]
    # The search's rounds were measured at the rows' own event rate.
    shift = base_rate_shift(head, settings.class_shares if validation else (), source)
    _record(trace, trials, replace(head, intercept=head.intercept - shift), loss, validation)
    trace.unused = unused(rows.table.columns, head, trace)
    if len(head.variables) >= settings.max_variables:
        full = len(forced) >= settings.max_variables
        crowded = [name for name, reason in trace.unused.items() if full or reason == "others do its work"]
        trace.unused |= dict.fromkeys(crowded, "the card is full")
    asked = tuple(variable.formula for variable in head.variables if variable.cells in fixed)
    return Fitted(head, training.rows, weight, trace, warnings=tuple(breaches), forced=asked)


def bin_formula(formula: Formula, rows: Rows, limits: Limits, settings: Settings) -> Variable:
    """The formula's bins and their shape, still without points."""
    evidence = _as_evidence(rows)
    binner = Binner(evidence, evidence, limits, settings.monotone, settings.max_levels)
    return _variable(_forced_bins(formula, binner), binner)


def _as_evidence(rows: Rows) -> Rows:
    return replace(rows, weight=rows.weight / ClassWeights.of(2, rows).dispersion)


def _axes(formula: Formula, rows: Rows) -> tuple[Formula, ...]:
    axes = axes_of(formula)
    if axes is None or crosses_a_date(formula.args if isinstance(formula, Groups) else axes, rows):
        raise InputError(
            f"{formula.text()} cannot be on a scorecard, whose bins must go into words: "
            "it takes columns, arithmetic on them, and crosses of two that are no plain dates"
        )
    order = rows.table.columns[formula.name].order if isinstance(formula, Source) else ()
    return (Rank.over(formula, order),) if order else axes


def _forced_bins(formula: Formula, binner: Binner) -> Cells:
    axes = _axes(formula, binner.rows)
    if (cells := axes[0] if isinstance(axes[0], Cells) else binner.best(axes, forced=True)) is None:
        raise InputError(UNBINNABLE)
    return cells


def _variable(cells: Cells, binner: Binner, round: int = 1) -> Variable:
    return _shaped(cells, bin_sums(cells, binner.rows, binner.parts[:2]), binner, round)


def _shaped(cells: Cells, sums: np.ndarray, binner: Binner, round: int) -> Variable:
    rates = sums[:, 1] / (sums[:, 0] + 1e-300)
    required = required_way(cells, binner.monotone) if isinstance(cells, Bins) else 0
    shape = shape_of(cells, rates, required)
    for safer, riskier in shape.rises:
        if (riskier - safer) * required < 0:
            labels = cells.labels()
            raise InputError(
                f"the bins of {cells.text()} are refused: the event rate is {rates[safer]:.2%} in {labels[safer]} and "
                f"{rates[riskier]:.2%} in {labels[riskier]}, against the monotone constraint; merge the two"
            )
    return Variable("", cells, np.zeros((1, cells.size)), np.zeros(cells.size), round, card=shape)


def _without_idle(
    head: Head, fixed: Collection[Cells], scale: Scale, source: RowSource, settings: Settings
) -> tuple[Head, float, float]:
    """The card in points, less any variable that all rows leave with the same points in every bin."""
    while True:
        head, loss, weight = in_points(head, scale, source, settings.class_shares)
        working = tuple(v for v in head.variables if v.cells in fixed or np.ptp(v.learned_values) > 0)
        if len(working) == len(head.variables):
            return head, loss, weight
        head = replace(head, variables=working)


def _thin(cells: Cells, sums: np.ndarray, limits: Limits) -> list[str]:
    return list(compress(cells.labels(), thin_bins(cells, sums, limits)))


def _breaches(variable: Variable, thin: list[str], limits: Limits) -> list[Notice]:
    cells, stats, found = variable.cells, stats_of(variable), []
    if ordinary_cells(cells) > limits.max_bins:
        found.append(f"has {ordinary_cells(cells)} bins, more than max_bins")
    if thin:
        found.append(f"has a bin below min_bin_share or min_bin_events: {thin[0]}")
    if "several turns" in stats.trend or (stats.flag and not limits.turns):
        found.append(f"is {stats.flag}")
    if not np.ptp(variable.learned_values):
        alone = "has one bin, as no cut meets min_bin_share, min_bin_events and its direction: give its `bins`"
        found.append(alone if ordinary_cells(cells) == 1 else "earns no points beside the other variables")
    return [
        Notice(f"{variable.formula} is on the card as you asked, but {breach}", "variable", variable.formula)
        for breach in found
    ]


def _record(trace: Trace, trials: list[Trial], head: Head, loss: float, validation: Rows | None) -> None:
    """The card is the last round. It is fitted on all rows, so only validation rows give it a held-out loss."""
    picks = tuple(
        Pick(v.formula, v.inputs, v.round, stats_of(v).coefficient, v.importance, v.importance) for v in head.variables
    )
    held_out = None
    if validation:
        losses = Logistic().values(validation.y, margins_of(head, validation, validation.evaluator(training=False)))
        held_out = float(np.average(losses, weights=validation.weight))
    trace.chosen = len(trace.rounds) + 1
    trace.rounds.append(Round(trace.chosen, "Binning", "Points", len(trials), tuple(trials), picks, (), loss, held_out))
