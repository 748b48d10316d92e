import numpy as np
import pandas as pd
import pytest

from strongvar import formula as f
from strongvar.table import Column, conform

AGE = f.Bins((f.Source((), "age"),), np.array([25.0, 40.0]), (-9.0,))
LEVELS = f.Levels((f.Source((), "site"),), ("a", "b", "c, d", "other"))
SITE = f.Groups((LEVELS,), np.array([[0, 1, 0, 1]]))


def test_each_row_falls_in_the_rectangle_that_its_label_describes():
    cross = f.Groups((AGE, SITE), np.array([[0, 0], [1, 2], [3, 2]]))
    rows = [
        (24.9, "b", "age < 25"),
        (25, "a", '25 <= age < 40 and site in {a, "c, d"}'),
        (40, "other", 'age >= 25 and site in {b, "other"}'),
        (np.inf, "c, d", 'age >= 40 and site in {a, "c, d"}'),
        (-9, None, "age is -9"),
        (None, "a", "age is missing"),
        (30, None, "site is missing"),
        (30, "new", "site is other"),
    ]
    frame = pd.DataFrame(rows, columns=["age", "site", "label"])
    cells = f.Evaluator(conform(frame, [Column("age", "number"), Column("site", "category")]))(cross)
    assert [cross.labels()[cell] for cell in cells] == list(frame.label)
    assert cross.fault() is None and cross.size == len(rows)


@pytest.mark.parametrize(
    ("args", "groups", "fault"),
    [
        ((AGE, SITE), [[0, 0], [0, 1], [2, 2]], "rectangle"),
        ((AGE, SITE), [[0, 0], [1, 1], [0, 0]], "rectangle"),
        ((AGE, SITE), [[0, 0], [2, 2], [3, 3]], "without gaps"),
        ((AGE, SITE), [[0, 0], [1, 1]], "needs a group"),
        ((LEVELS,), [[0, -1, 0, 0]], "without gaps"),
        ((AGE,), [[0, 0, 1]], "needs a group"),
    ],
)
def test_damaged_groups_are_faults(args, groups, fault):
    assert fault in f.Groups(args, np.array(groups)).fault()
