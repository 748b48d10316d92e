import numpy as np
import pytest

from strongvar.table import Table
from strongvar.training.rows import Rows
from strongvar.training.splits import set_aside

RNG = np.random.default_rng(0)


def rows(y, draw=None, time=None):
    grouped, draw = draw is not None, RNG.random(len(y)) if draw is None else draw
    return Rows(Table({}, {}, len(y)), np.array(y, float), np.ones(len(y)), draw, time=time, grouped=grouped)


def test_a_fifth_of_each_class_is_held_out_and_a_lone_row_stays():
    given = rows([0] * 989 + [1] * 10 + [2])
    parts = set_aside(given, True, 0)
    assert np.bincount(given.y[parts["held-out"]].astype(int), minlength=3).tolist() == [198, 2, 0]
    assert (parts["training"] ^ parts["held-out"]).all()


def test_the_search_can_still_hold_out_rows_of_its_own():
    given = rows(RNG.normal(size=5000))
    assert given.last(0.15)[set_aside(given, False, 0)["training"]].mean() == pytest.approx(0.15, abs=0.02)


def test_groups_stay_whole_and_the_latest_are_out_of_time():
    group = RNG.integers(0, 200, 2000)
    given = rows(RNG.integers(0, 2, 2000), RNG.random(200)[group], group + RNG.random(2000))
    parts = set_aside(given, True, 0)
    assert list(parts) == ["training", "out-of-time", "held-out"]
    assert sum(len(set(group[marks])) for marks in parts.values()) == len(set(group))
    assert given.time[parts["out-of-time"]].min() > given.time[~parts["out-of-time"]].max()


def test_the_seed_chooses_the_rows():
    given = rows(RNG.normal(size=500))
    first, again, other = (set_aside(given, False, seed)["held-out"] for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_nothing_is_set_aside_that_the_fit_cannot_spare():
    assert list(set_aside(rows([0, 1] * 15), True, 0)) == ["training"]
    assert list(set_aside(rows([0, 1] * 50, np.repeat([0.1, 0.9], 50)), True, 0)) == ["training"]
    assert "out-of-time" not in set_aside(rows([0] * 190 + [1] * 10, time=np.arange(200.0)), True, 0)
