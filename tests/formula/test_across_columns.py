"""Summaries, comparisons and boxes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, StrongRegressor
from strongvar.formula import Bins, Boxes, Evaluator, Levels, Source
from strongvar.formula.parsing import parse
from strongvar.table import Column, conform

nan = np.nan
COLUMNS = [Column("a", "number", (-9.0,)), Column("b", "number"), Column("c", "number"), Column("job", "category")]
COLUMNS += [Column("a>5", "number"), Column("day", "date")]
ROWS = {"a": [1, -9, 4, nan], "b": [3, 2, 4, nan], "c": [8, -6, 1, nan], "job": ["cook", "pilot", None, "cook"]}


def parsed(text):
    return parse(text, {column.name: column for column in COLUMNS}, {})


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("min(a, b, c)", [1, -6, 1, nan]),
        ("max(a, b, 2.5)", [3, 2.5, 4, 2.5]),
        ("mean(a, b, c)", [4, -2, 3, nan]),
        ("spread(a, b, c)", [7, 8, 3, nan]),
        ("trend(a, b, c)", [3.5, nan, -1.5, nan]),
        ("count_above(1, a, b, c)", [2, 1, 2, nan]),
        ("count_missing(a, b, c)", [0, 1, 0, 3]),
        ("coalesce(a, b, 0)", [1, 2, 4, 0]),
        ("abs(c - b)", [5, 8, 3, nan]),
        ("a >= b", [0, nan, 1, nan]),
        ("(b + 1 < c) * b", [3, 0, 0, nan]),
        ("b != 4", [1, 1, 0, nan]),
        ('job = "cook"', [1, 0, nan, 1]),
        ('job != "cook"', [0, 1, nan, 0]),
    ],
)
def test_each_function_gives_its_values_and_prints_as_it_is_typed(text, values):
    formula = parsed(text)
    np.testing.assert_allclose(Evaluator(conform(pd.DataFrame(ROWS), COLUMNS[:4]))(formula), values)
    assert formula.text() == text


def test_signs_need_no_spaces_unless_a_column_has_that_name():
    assert [parsed(text).text() for text in ("a>=b", "a<>-2", "a==b", "a>5+b")] == [
        "a >= b",
        "a != -2",
        "a = b",
        '"a>5" + b',
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a < b < c", "cannot be chained"),
        ("job > 1", "a category is compared as in"),
        ("max(a, job)", "job is a category"),
        ("max(a)", "the form is max"),
        ("count_above(a, b)", "threshold"),
        ("day > 2024-01-01", "another date"),
    ],
)
def test_a_wrong_formula_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


def test_a_level_that_no_row_has_is_refused():
    X = pd.DataFrame({"job": ["cook", "pilot"] * 100})
    with pytest.raises(InputError, match="'cok' is no level"):
        StrongRegressor(formulas=['job = "cok"']).fit(X, np.arange(200) % 2 * 1.5 + np.arange(200) % 3)


def test_coalesce_stands_in_for_a_value_that_training_never_lacked():
    X = pd.DataFrame({"late": np.arange(600) % 6})
    model = StrongRegressor(1, formulas=["coalesce(late, 0)"]).fit(X, X.late * 2.5 + np.arange(600) % 11)
    assert np.ptp(model.predict(pd.DataFrame({"late": [0, nan]}))) == 0


BOXES = Boxes(
    (Bins((Source((), "a"),), np.array([2.0, 5.0]), (-9.0,)), Levels((Source((), "job"),), ("cook", "pilot"))),
    np.array([[1, 0, 0, 0, 1, 1, 0, 0, 0], [0, 1, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 0, 1, 1, 0]]),
)


def test_boxes_are_short_conditions():
    assert BOXES.fault() is None
    assert BOXES.labels() == [
        "(a < 2 or missing) and job is cook",
        "2 <= a < 5",
        "a is -9 and job in {pilot, missing}",
        "elsewhere",
    ]
    rows = pd.DataFrame({"a": [1, nan, 2, -9, 5, 1], "job": ["cook", "cook", "new", None, "cook", "pilot"]})
    assert Evaluator(conform(rows, [COLUMNS[0], COLUMNS[3]]))(BOXES).tolist() == [0, 0, 1, 2, 3, 3]


@pytest.mark.parametrize(("cell", "fault"), [((0, 1), "overlap"), ((0, 2), "adjacent")])
def test_unsound_boxes_are_refused(cell, fault):
    spans = BOXES.spans.copy()
    spans[cell] = 1
    assert fault in replace(BOXES, spans=spans).fault()
