"""How a model treats the groups of a protected column, and which variables stand in for that column."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from strongvar.fitting.samples import Sample
from strongvar.formula.cells import interval_labels
from strongvar.gam.comparing import headline_error
from strongvar.gam.decisions import approvals
from strongvar.gam.linear import minimise
from strongvar.gam.metrics import Scored
from strongvar.model.labels import number_labels
from strongvar.model.lines import REACH
from strongvar.report.cutoffs import approved_by, working_rate
from strongvar.report.dependence import at_own_level, intercepts, reweighting_sums
from strongvar.report.slices import segments_of
from strongvar.table import Categories
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.names import names_birth, names_code, names_protected, names_quantity, words_of
from strongvar.training.repeats import missing
from strongvar.training.rows import Rows

# A smaller group's rate is too noisy to measure the others by.
_LEAST_REFERENCE_SHARE = 0.05
_PROXIES = 5
# The most groups that are listed: enough for every nationality.
_MOST_GROUPS = 250
# Where the bands of an age start. Regulation B protects applicants from 62.
_AGES = np.array([25.0, 35, 45, 55, 62])
# A greater age stands for an unknown one.
_OLDEST = 120
# Whole numbers are taken for ages if there are _LEAST_AGES different ones, and hardly any is below _YOUNGEST.
_LEAST_AGES = 25
_YOUNGEST = 16
# With fewer rows of either class, a group's own errors understate its variance.
_LEAST_OF_A_CLASS = 10
_YEAR_DAYS = 365.2425


def group_summary(sample: Sample, training: Sample | None, name: str) -> dict[str, Any]:
    """The groups are judged on the sample. Without a variable, the others' weights come from `training`, if given.

    Approval rates are of all applicants, unless the declined lack the column.
    """
    everyone = sample.applicants
    declined = everyone.rows.table.values[name][np.flatnonzero(~everyone.rows.observed)]
    if len(declined) and missing(declined).all():
        everyone = sample
    (all_codes, labels), known = _groups_of(everyone.rows, name), everyone.rows.observed
    scored, codes = sample.scored, all_codes[known]
    sizes = np.bincount(codes, scored.counts)
    listed = _listed(sizes)
    members = {labels[code]: codes == code for code in np.flatnonzero(listed)}
    among = {labels[code]: all_codes == code for code in np.flatnonzero(listed)}
    groups: list[dict[str, Any]] = [
        {"label": label} | _calibration(sample, inside) for label, inside in members.items()
    ]
    found: dict[str, Any] = {"column": name, "groups": groups, "unlisted": round(sizes[~listed].sum())}
    if sample.head.binary and groups:
        rate = working_rate(everyone)
        all_approved = approved_by(everyone)
        approved = all_approved[known]
        for group, inside in zip(groups, members.values(), strict=True):
            group["approved"] = _rate(everyone.rows, all_approved, among[group["label"]])
            group["good_declined"] = _rate(sample.rows, 1 - approved, inside & (scored.y == 0))
            group["bad_approved"] = _rate(sample.rows, approved, inside & (scored.y == 1))
        reference = _with_ratios(groups)
        found |= {"approval_rate": rate, "reference": reference, "by_cutoff": sample.head.cutoff is not None}
    return found | {"proxies": _proxies(sample, everyone, training, codes, among, found) if groups[1:] else []}


def approval_summary(sample: Sample, name: str) -> dict[str, Any]:
    """The part that needs no outcomes. Without a cut-off, as many are approved as the model expects to be good."""
    scored, cutoff, (codes, labels) = sample.scored, sample.head.cutoff, _groups_of(sample.rows, name)
    rate = scored.mean(1 - scored.expected[0] if cutoff is None else scored.margins[0] <= cutoff)
    approved, sizes = approvals(scored.margins[0], scored.weight, rate), np.bincount(codes, scored.counts)
    groups = [
        {"label": labels[code], "rows": round(sizes[code]), "share": scored.mean(codes == code), "headline": None}
        | {"approved": _rate(sample.rows, approved, codes == code)}
        for code in np.flatnonzero(_listed(sizes))
    ]
    found = {"column": name, "groups": groups, "unlisted": round(sizes[~_listed(sizes)].sum()), "proxies": []}
    if groups:
        found |= {"approval_rate": rate, "reference": _with_ratios(groups), "by_cutoff": cutoff is not None}
    return found


def _listed(sizes: np.ndarray) -> np.ndarray:
    return np.asarray((sizes >= LEAST_NAMED_ROWS) & (np.argsort(np.argsort(-sizes, kind="stable")) < _MOST_GROUPS))


def _with_ratios(groups: list[dict[str, Any]]) -> str:
    """Gives each group its `ratio`, and returns the label of the one that those are measured by."""
    large = [group for group in groups if group["share"] >= _LEAST_REFERENCE_SHARE and group["label"] != "missing"]
    # The most approved of many small groups would be the luckiest.
    largest = max(groups, key=lambda group: (group["label"] != "missing", group["share"]))
    reference = max(large or [largest], key=lambda group: group["approved"]["value"])
    for group in groups:
        group["ratio"] = None if group is reference else _ratio(group["approved"], reference["approved"])
    return str(reference["label"])


def _groups_of(rows: Rows, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and their names: levels, bands of age, whole-number codes, or else quarters."""
    values = rows.table.values[name]
    if isinstance(values, Categories):
        mass = np.bincount(values.codes + 1, rows.weight, len(values.levels) + 1)[1:]
        order = np.lexsort((np.array(values.levels, object), -mass))
        return np.append(order.argsort(), len(order))[values.codes], [*(values.levels[at] for at in order), "missing"]
    if (ages := _ages(rows, name)) is not None:
        labels = [f"age {band}" for band in interval_labels(number_labels(_AGES))]
        possible = (ages >= 0) & (ages <= _OLDEST)
        return np.where(possible, _AGES.searchsorted(ages, side="right"), len(labels)), [*labels, "missing"]
    codes = np.unique(values[~np.isnan(values)])
    coded = names_code(name) or (len(codes) <= _MOST_GROUPS and not names_quantity(name))
    if coded and (codes == codes.round()).all() and rows.table.columns[name].kind == "number":
        return codes.searchsorted(values), [*number_labels(codes), "missing"]
    return segments_of(rows, name)


def _ages(rows: Rows, name: str) -> np.ndarray | None:
    """In years, from an age, or a date, year or days of birth. Those count to the row's date, or else to today."""
    values, born, year = rows.table.numbers(name), names_birth(name), _YEAR_DAYS * 86_400
    if np.isnan(values).all():
        return None
    if not (born or "age" in words_of(name)):
        return values if _look_like_ages(values) and not (names_code(name) or names_protected(name)) else None
    # A time that is no date is a far smaller number.
    now = rows.time if rows.time is not None and np.median(rows.time) > 10 * year else time.time()
    if rows.table.columns[name].kind == "date":
        return (now - values) / year
    readings = [np.abs(values) / _YEAR_DAYS, 1970 + now // year - values, *([] if born else [values, values / 12])]
    # Codes, as for a country of birth or a band of age, are no adults' ages by any reading.
    return next((ages for ages in readings if 18 <= np.nanmedian(ages) <= 100), None)


def _look_like_ages(values: np.ndarray) -> bool:
    """For a name in another language. Codes would start near 0."""
    known = values[values > 0]
    if len(np.unique(known)) < _LEAST_AGES or (known % 1).any():
        return False
    youngest, oldest = np.quantile(known, [0.01, 0.99])
    return bool(_YOUNGEST <= youngest < _AGES[1] and oldest <= _OLDEST)


def _calibration(sample: Sample, inside: np.ndarray) -> dict[str, Any]:
    whole = sample.scored
    scored = whole.take(inside)
    found = {"rows": round(scored.counts.sum()), "share": whole.mean(inside), "headline": scored.headline}
    if scored.head.multiclass:
        return found
    observed, predicted = scored.mean(scored.y), scored.mean(scored.expected[0])
    errors = sample.rows.exposed((whole.y - whole.expected[0] - (observed - predicted)) * inside)
    variance = sample.rows.sum_variance(errors)
    if scored.head.binary and np.bincount(scored.y.astype(np.intp), scored.counts, 2).min() < _LEAST_OF_A_CLASS:
        spreads = np.sqrt(whole.expected[0] * (1 - whole.expected[0])) * inside
        variance = max(variance, sample.rows.sum_variance(spreads, by_group=False))
    reach = REACH * variance**0.5 / float(scored.weight.sum())
    gap = observed - predicted
    return found | {"observed": observed, "predicted": predicted, "gap": _interval(gap, gap - reach, gap + reach)}


def _interval(value: float, low: float, high: float) -> dict[str, float]:
    return {"value": float(value), "low": float(low), "high": float(high)}


def _rate(rows: Rows, values: np.ndarray, inside: np.ndarray) -> dict[str, float] | None:
    """With Wilson's interval, for the number of independent rows that these are worth."""
    if not inside.any():
        return None
    weight = rows.weight[inside]
    rate = float(np.average(values[inside], weights=weight))
    count = weight.sum() if rows.counted else weight.sum() ** 2 / (weight**2).sum()
    count /= rows.design_effect((values - rate) * inside)
    pull = REACH**2 / count
    middle, reach = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    return _interval(rate, max(middle - reach, 0) / (1 + pull), min((middle + reach) / (1 + pull), 1))


def _ratio(own: dict[str, float], base: dict[str, float]) -> dict[str, float] | None:
    """Its interval joins those of the two rates on the log scale, by Zou and Donner's method."""
    if not base["low"]:
        return None
    ratio = own["value"] / base["value"]
    if not own["value"] or not own["low"]:
        return _interval(ratio, 0, own["high"] / base["value"])
    down = np.hypot(np.log(own["value"] / own["low"]), np.log(base["high"] / base["value"]))
    up = np.hypot(np.log(own["high"] / own["value"]), np.log(base["value"] / base["low"]))
    return _interval(ratio, ratio / np.exp(down), ratio * np.exp(up))


def association(a: np.ndarray, b: np.ndarray, weight: np.ndarray, rows: float) -> float:
    """Cramér's V of two sets of cells, less what chance gives in so many rows (Bergsma's correction)."""
    a, b = (np.unique(codes, return_inverse=True)[1] for codes in (a, b))
    high, wide = a.max() + 1, b.max() + 1
    shares = np.bincount(a * wide + b, weight / weight.sum(), high * wide).reshape(high, wide)
    phi = (
        (shares**2 / np.outer(shares.sum(axis=1), shares.sum(axis=0))).sum() - 1 - (high - 1) * (wide - 1) / (rows - 1)
    )
    room = min(size - 1 - (size - 1) ** 2 / (rows - 1) for size in (high, wide))
    return float(min(max(phi, 0) / room, 1) ** 0.5) if room > 0 else 0.0


def _proxies(
    sample: Sample,
    everyone: Sample,
    training: Sample | None,
    codes: np.ndarray,
    members: dict[str, np.ndarray],
    found: dict[str, Any],
) -> list[dict[str, Any]]:
    """`codes` are of the sample's rows, and `members` of everyone's."""
    scored, proxies = sample.scored, []
    # The group whose approval rate is most surely low.
    lowest = min((g for g in found["groups"] if g.get("ratio")), key=lambda group: group["ratio"]["high"], default=None)
    strengths = [association(cells, codes, scored.weight, scored.effective_rows) for cells in sample.cells]
    for at in np.argsort(np.negative(strengths), kind="stable")[:_PROXIES].tolist():
        without = _without(sample, (training or sample).few, at)
        proxy = {"name": sample.head.variables[at].name, "association": strengths[at], "cost": None}
        if scored.headline is not None and without.headline is not None:
            cost, reach = scored.headline - without.headline, REACH * headline_error(scored, sample.rows, without)
            proxy["cost"] = _interval(cost, cost - reach, cost + reach)
        if lowest:
            decided = without if everyone is sample else _without(everyone, (training or sample).few, at)
            approved = approvals(decided.margins[0], decided.weight, found["approval_rate"])
            own, base = (
                decided.mean(approved * members[g]) / decided.mean(members[g])
                for g in (lowest["label"], found["reference"])
            )
            proxy |= {"group": lowest["label"], "ratio": own / base if base else None}
        proxies.append(proxy)
    return proxies


def _without(sample: Sample, fitted: Sample, at: int) -> Scored:
    """With each other variable's contribution scaled anew, so that it takes over what it can."""
    fitting, judged = (np.concatenate([s.contributions, intercepts(s.scored)]) for s in (fitted, sample))
    units = np.abs(fitting).max(axis=(1, 2), keepdims=True) + 1e-300
    others = np.delete(fitting / units, at, axis=0)
    reduced = replace(fitted.scored, margins=at_own_level(fitted.scored).margins - fitting[at])
    ridge = np.full(len(others), 1e-6 * reduced.weight.sum())
    change, _ = minimise(partial(reweighting_sums, reduced, others), np.zeros(len(others)), ridge)
    moved = np.tensordot(change, np.delete(judged / units, at, axis=0), 1)
    return replace(sample.scored, margins=sample.scored.margins - judged[at] + moved)
