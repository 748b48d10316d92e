import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from strongvar import InputError
from strongvar.table import conform_target, read_target


def read(y, task="classification", pos_label=None):
    return read_target(y, np.zeros((len(y), 1)), task, pos_label)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, pd.DataFrame])
@pytest.mark.parametrize("classes", [("no", "yes"), (1, 2), (False, True), (0.0, 1.0)])
def test_labels_keep_their_type(container, classes):
    target = read(container([classes[1], classes[0], classes[1]]))
    assert repr(target.classes) == repr(classes)
    assert target.values.tolist() == [1, 0, 1]


def test_the_event_can_be_chosen_in_any_spelling():
    target = read([1, 2, 2], pos_label="1")
    assert (target.event, target.values.tolist()) == (0, [1, 0, 0])
    assert conform_target(["2.0", "1"], np.zeros((2, 1)), target.classes, target.event).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("y", "classes"), [([0.5, 1.5, 0.5], 2), ([0.5, 1.5, 2.5], 0), (range(10), 10), (range(11), 0), (list("abc"), 3)]
)
def test_an_open_task_follows_the_values(y, classes):
    assert len(read(list(y), "auto").classes) == classes


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (["a", None, " ", "b"], {}, r"missing \(blank or NaN\) in 2 row\(s\), first in row 1"),
        ([1.5, np.nan], {"task": "regression"}, "missing"),
        ([1.5, np.inf], {"task": "regression"}, "infinite in row 1"),
        (["1.5", "high"], {"task": "regression"}, "'high' is no number"),
        ([1, 1], {}, "only one class, 1"),
        ([0.1, 0.2, 0.3], {}, "continuous"),
        ([1, "a"], {}, "mixes text and numbers"),
        (["a", "b"], {"pos_label": "c"}, "'c' is not among the classes"),
        (list("abc"), {"pos_label": "c"}, "two classes"),
        (np.arange(3000) % 1001, {}, "limit is 1,000"),
        (np.arange(300), {}, "looks like an id"),
        (np.zeros((3, 2)), {}, "1d array"),
        ([], {}, "no rows"),
    ],
)
def test_bad_targets(y, arguments, message):
    with pytest.raises(InputError, match=message):
        read(y, **arguments)


def test_a_new_class_is_an_error():
    with pytest.raises(InputError, match="holds 'c', which is not among"):
        conform_target(["a", "c"], np.zeros((2, 1)), ("a", "b"))


@pytest.mark.parametrize(
    ("common", "rare", "event"),
    [
        ("bad", "good", "bad"),
        ("good", "bad", "bad"),
        ("Default", "Non-Default", "Default"),
        ("fraud", "NotFraud", "fraud"),
        ("fraud", "nonfraud", "fraud"),
        ("Charged Off", "Fully Paid", "Charged Off"),
        ("late", "paid", "late"),
        ("not paid", "paid", "not paid"),
        ("Yes", "No", "Yes"),
        ("Y", "N", "Y"),
        ("TRUE", "FALSE", "TRUE"),
        ("stayed", "left", "left"),
        ("M", "F", "F"),
        ("10", "9", "10"),
        (1, 0, 1),
        (True, False, True),
    ],
)
def test_the_event_is_the_label_that_says_so_or_else_the_rarer_word(common, rare, event):
    target = read_target([common] * 7 + [rare] * 3, np.zeros((10, 1)), "classification")
    assert target.classes[target.event] == event
