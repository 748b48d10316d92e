"""Predicted against actual, overall and by band of the score, with a test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, xlogy

from strongvar.fitting.baseline import band_cuts
from strongvar.gam.metrics import Scored

# How often a model that is right may raise an alarm, overall and in any band.
_FALSE_ALARMS = 0.001
# An alarm also needs odds, or a mean under a log link, that are off by this factor. Under squared error, the mean must
# be off by its logarithm, in standard deviations of the target.
OFF_OVERALL, OFF_IN_A_BAND = 1.25, 2.0
# With fewer rows, or fewer that are not 0, a mean of numbers is too far from normal to test.
_LEAST_ROWS = 30


def calibration(scored: Scored, trained: float, design_effect: float = 1.0) -> dict[str, Any]:
    """The model's own level is only as sure as its `trained` rows made it. So many rows are worth one independent."""
    if scored.head.multiclass:
        sides = zip(scored.head.classes, scored.observed, scored.expected, strict=True)
        tests = [_test(scored, y, p, trained, design_effect) | {"label": f"class {label}"} for label, y, p in sides]
        return {"overall": None, "bands": tests, "alarms": _alarms(tests, OFF_OVERALL, True)}
    expected, spread = scored.expected[0], scored.mean((scored.y - scored.mean(scored.y)) ** 2) ** 0.5
    overall = _test(scored, scored.y, expected, trained, design_effect, spread) | {"label": ""}
    band, bands = band_cuts(expected, scored.weight).searchsorted(expected, side="right"), []
    for number, code in enumerate(np.unique(band)[::-1], 1):
        part = scored.take(band == code)
        test = _test(part, part.y, part.expected[0], trained * scored.mean(band == code), design_effect, spread)
        bands.append(test | {"label": f"band {number}"})
    rates = bool(scored.head.classes)
    alarms = _alarms([overall], OFF_OVERALL, rates), _alarms(bands, OFF_IN_A_BAND, rates)
    return {"overall": overall, "bands": bands, "alarms": alarms[0] or alarms[1]}


def _test(
    scored: Scored, y: np.ndarray, expected: np.ndarray, trained: float, design_effect: float, spread: float = 0
) -> dict[str, Any]:
    """`off` is the logarithm of the factor by which the prediction is wrong."""
    observed, predicted, link = scored.mean(y), scored.mean(expected), scored.head.link
    shares = scored.weight / scored.weight.sum()
    squares = shares / scored.counts.sum() if scored.counted else shares**2
    rows = 1 / (squares.sum() * design_effect + 1 / max(trained, 1))
    if scored.head.classes:
        # The binomial likelihood ratio, which suits few events. Unequal probabilities make its p-value a little large.
        p = min(max(predicted, 1e-12), 1 - 1e-12)
        z = max(2 * rows * (xlogy(observed, observed / p) + xlogy(1 - observed, (1 - observed) / (1 - p))), 0) ** 0.5
    else:
        # The errors' squares are no less than the model itself expects of a count.
        variance = max(
            squares @ (y - expected) ** 2 / squares.sum(), (link == "log") * predicted * np.min(y[y > 0], initial=0)
        )
        z = abs(observed - predicted) * (rows / (variance or np.inf)) ** 0.5 * (np.count_nonzero(y) >= _LEAST_ROWS)
    ends = np.array([observed, predicted])
    with np.errstate(all="ignore"):
        scaled = (
            ends / (spread or np.inf) if link == "identity" else np.log(ends if link == "log" else ends / (1 - ends))
        )
    off = float(np.nan_to_num(scaled[0] - scaled[1], posinf=50, neginf=-50))
    figures = {"observed": observed, "predicted": predicted, "off": off, "p_value": float(2 * ndtr(-z))}
    return {"rows": round(scored.counts.sum()), **figures}


def _alarms(tests: Sequence[dict[str, Any]], factor: float, rates: bool) -> list[str]:
    """Marks each test, too."""
    alarms = []
    for test in tests:
        test["alarm"] = bool(test["p_value"] < _FALSE_ALARMS / len(tests) and abs(test["off"]) > np.log(factor))
        observed, predicted = (f"{test[side]:{'.1%' if rates else '.4g'}}" for side in ("observed", "predicted"))
        where = f" in {test['label']}" * bool(test["label"])
        alarms += [
            f"the actual {'rate' if rates else 'mean'}{where} is {observed}, against {predicted} predicted"
        ] * test["alarm"]
    return alarms
