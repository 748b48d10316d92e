import numpy as np
import pandas as pd
import pytest

from strongvar import formula as f
from strongvar.formula.ranks import BLOCK, ranks

A, B, C = (f.Source((), name) for name in "abc")


@pytest.mark.parametrize("cuts", [0, 1, 16, 17, 33, 34, 149, 255, 256, 5000])
def test_ranks_agree_with_a_plain_search(cuts):
    rng = np.random.default_rng(cuts)
    ordered = np.sort(rng.normal(size=cuts))
    x = np.concatenate([ordered, np.nextafter(ordered, -np.inf), [np.inf, -np.inf], rng.normal(size=BLOCK + 2000)])
    np.testing.assert_array_equal(ranks(ordered, x), np.searchsorted(ordered, x, side="right"))


@pytest.mark.parametrize("rows", [1, 400])
def test_bins_test_missing_then_special_codes_then_intervals(rows):
    bins = f.Bins((A,), np.array([-7.0, 2.0]), (-7.0,))
    x = np.tile([-np.inf, -7, -6, 2, np.inf, np.nan], rows)
    assert bins.compute(x).tolist() == [0, 3, 1, 2, 2, 4] * rows


@pytest.mark.parametrize("levels", [3, 300, 30_000])
def test_a_cross_finds_its_listed_combinations(levels):
    rng = np.random.default_rng(levels)
    axis = f.Levels((A,), tuple(map(str, range(levels))))
    rows = rng.choice([0, 1, levels // 2, levels + 1], (3000, 5))
    listed = np.unique(rows[:400], axis=0)
    cells = {tuple(row): cell for cell, row in enumerate(listed.tolist())}
    got = f.Cross((axis,) * 5, listed).compute(*rows.T)
    assert got.tolist() == [cells.get(tuple(row), len(listed)) for row in rows.tolist()]


def test_date_parts_follow_the_calendar():
    moments = pd.date_range("1690-01-01", "2210-01-01", freq="23h", unit="s")
    seconds = np.append(moments.to_numpy().astype(float), np.nan)
    parts = {"month": moments.month, "day": moments.day, "weekday": moments.day_of_week + 1, "hour": moments.hour}
    for part, expected in parts.items():
        np.testing.assert_array_equal(f.DatePart((A,), part).compute(seconds), np.append(expected, np.nan))


def test_a_curve_joins_its_knots_and_is_flat_beyond_them():
    bins = f.Bins((A,), np.array([1.0, 3.0]), (2.5,))
    curve = f.Curve((A, bins), 0.0, np.array([1.0, 2, 0, 7, 9]))
    x = np.array([-np.inf, 0, 0.5, 1, 2, 3, np.inf, 2.5, np.nan])
    assert curve.compute(x, bins.compute(x)).tolist() == [1, 1, 1.5, 2, 1, 0, 0, 7, 9]


def test_text_says_what_is_computed():
    sites = f.Levels((f.Source((), "web site"),), ("other",))
    assert f.Subtract((A, f.Subtract((B, C)))).text() == "a - (b - c)"
    assert f.Divide((f.Log((A,)), f.Multiply((B, C)))).text() == "signed_log(a) / (b * c)"
    assert f.Linear((A, B), (-0.12341, 2.0), -1.0).text() == "-0.12341 * a + 2 * b - 1"
    assert f.Lookup((sites,), np.zeros(3), "mean", "price").text() == 'mean(price by "web site")'
    assert sites.labels() == ['"other"', "missing", "other"]
    assert f.Bins((A,), np.array([1e18 + 128])).labels()[0] == "[-inf, 1.0000000000000001e+18)"
