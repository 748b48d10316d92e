import pickle
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strongvar import InputError, ModelFileError
from strongvar.files import read_table
from strongvar.table import Column, Hints, conform, frame_like, infer_schema
from strongvar.table.levels import Spelling
from tests.table.cells import plain

NUMBER, CATEGORY, DATE = (Column("a", kind) for kind in ("number", "category", "date"))


def read(column, cells):
    return plain(conform({"a": cells}, [column]).values["a"])


def fitted(cells):
    return infer_schema({"a": cells}, Hints(categorical=["a"])).table.columns["a"]


@pytest.mark.parametrize(
    "cells",
    [
        np.array([1, 0, np.nan], np.float16),
        np.ma.array([1, 0, 5], mask=[False, False, True]),
        [True, "0", pd.NA],
        [Decimal(1), Decimal(0), None],
        ["1.0", " 0", ""],
        *(pd.Series([1, 0, None], dtype=kind) for kind in ("Int8", "Float32", "boolean", "category", "Sparse[float]")),
        *(pd.Series(["1", "0", None], dtype=kind) for kind in ("str", "string[python]", "category", object)),
        *(pl.Series(["1", "0", None]).cast(kind) for kind in (pl.String, pl.Categorical, pl.UInt8, pl.Decimal(5, 2))),
        pa.chunked_array([["1"], ["0", None]], pa.string_view()),
        pa.DictionaryArray.from_arrays([1, 2, None], ["never used", "1", "0"]),
    ],
    ids=lambda cells: f"{type(cells).__name__}-{getattr(cells, 'dtype', '')}",
)
def test_every_dtype_gives_the_same_values(cells):
    assert read(NUMBER, cells) == [1, 0, None]
    assert read(CATEGORY, cells) == ["1", "0", None]


MOMENT = datetime(2024, 1, 31, 12, 30, 15, 123000)


@pytest.mark.parametrize(
    "cells",
    [
        [MOMENT, None],
        ["2024-01-31 12:30:15.123", "NA"],
        ["2024-01-31T13:30:15.123+01:00", None],
        *(np.array([MOMENT, "NaT"], f"datetime64[{unit}]") for unit in ("ms", "us", "ns")),
        pd.Series([MOMENT, None]).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pl.Series([MOMENT, None]),
    ],
)
def test_every_form_of_a_time_gives_the_same_seconds(cells):
    assert read(DATE, cells) == [1706704215.123, None]


TEXTS = st.one_of(
    st.text("0159.,- ", max_size=6),
    st.sampled_from(
        ["true", "False", "NA", "a", " a", "north\u00a0", "1e5", "12%", "inf", "+1", "nan", "007", "x\ny "]
    ),
)
SPELLINGS = [Spelling(), Spelling(3), Spelling(coded=True)]


@given(st.lists(TEXTS, min_size=40, max_size=60, unique=True), st.sampled_from(SPELLINGS))
def test_a_batch_of_levels_follows_the_rule_for_one(texts, spelling):
    column = Column("a", "category", spelling=spelling)
    assert read(column, texts) == [column.read_value(text) for text in texts]


@given(st.lists(TEXTS, min_size=40, max_size=60, unique=True))
def test_training_levels_are_found_again_in_any_batch(texts):
    table = infer_schema({"a": texts}, Hints(categorical=["a"])).table
    column = Column.from_json(table.columns["a"].to_json())
    assert plain(table.values["a"]) == [column.read_value(text) for text in texts]
    assert all(column.read_value(level) == level for level in table.values["a"].levels)


@given(st.lists(TEXTS, min_size=10), st.sampled_from([None, ".", ","]))
def test_a_number_in_a_batch_follows_the_rule_for_one(texts, mark):
    column = Column("a", "number", decimal=mark)
    for text in texts:
        try:
            expected = plain(np.array([column.read_value(text)]))
        except InputError:
            with pytest.raises(InputError):
                read(column, [text])
        else:
            assert read(column, [text]) == expected


@pytest.mark.parametrize(
    ("training", "scoring", "levels"),
    [
        (["01", "02", "10"], [1, 2.0, "1", 10, 7], ["01", "02", "01", "10", "07"]),
        (["01", "002", "x"], [1, "2", "x"], ["01", "002", "x"]),
        (["01", "1"], ["01", "1"], ["01", "1"]),
        ([1, 2], ["01", "2.0", "NA"], ["1", "2", None]),
        (["1.1", "1.10"], ["1.10", "1.1"], ["1.10", "1.1"]),
        (["True", "False", "unsure"], [True, 0, "TRUE"], ["True", "False", "True"]),
        (["north", "NA"], ["north ", "NA"], ["north", "NA"]),
    ],
)
def test_levels_keep_their_training_spelling(training, scoring, levels):
    assert read(fitted(training), scoring) == levels


def test_a_number_that_may_be_two_levels_is_an_error():
    with pytest.raises(InputError, match="column 'a', row 1: 1 may be the level '01' or '1'"):
        read(fitted(["01", "1", "2"]), [2, 1])


@pytest.mark.parametrize("cells", [["1", "2", "oops"], [1, 2.5, "oops"], pd.Categorical(["1", "2", "oops"])])
def test_text_that_is_no_number_names_column_row_and_value(cells):
    with pytest.raises(InputError, match=r"column 'a', row 2 \(index 'z'\): 'oops' is no number"):
        conform(pd.DataFrame({"a": cells}, index=list("xyz")), [NUMBER])


def test_a_long_id_that_went_through_floats_is_an_error():
    column = fitted([2**60, 2**60 + 1])
    with pytest.raises(InputError, match=r"row 1: .* has lost the last digits"):
        read(column, [None, float(2**60 + 1)])
    with pytest.raises(InputError, match="has lost the last digits"):
        column.read_value(float(2**60 + 1))


def test_most_numbers_are_no_dates_nor_dates_numbers():
    with pytest.raises(InputError, match="20241331 is no date"):
        read(DATE, [20241331])
    with pytest.raises(InputError, match="is no number"):
        read(NUMBER, pd.Series([MOMENT]))


def test_a_frames_other_rows_never_change_a_number():
    with pytest.raises(InputError, match="decimal mark"):
        read(Column("a", "number", decimal="."), ["1,234", "12,5"])


def test_float64_columns_are_not_copied():
    matrix = np.random.default_rng(0).random((50, 3))
    assert np.shares_memory(infer_schema(matrix, Hints()).table.values["x1"], matrix)
    frame = pd.DataFrame({"a": matrix[:, 0]})
    assert np.shares_memory(conform(frame, [NUMBER]).values["a"], frame["a"].to_numpy())


@pytest.mark.parametrize(
    "X",
    [
        [["u", 1], ["v", 2]],
        np.array([["u", 1], ["v", 2]], object),
        np.array([["u", "1"], ["v", "2"]]),
        np.array([(1, "u"), (2, "v")], [("a", "i4"), ("b", "U1")]),
        pd.DataFrame([["u", 1], ["v", 2]]),
        [{"a": 1}, {"a": 2, "c": []}],
        pl.LazyFrame({"a ": [1, 2]}),
        pa.record_batch({"a": [1, 2]}),
    ],
)
def test_containers(X):
    assert plain(conform(X, [NUMBER], ["b", "a"]).values["a"]) == [1, 2]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"b": [1], "A_": [1]}), "column 'a' is missing; the nearest name is 'A_'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns are called 'a'"),
        (np.ones((2, 3)), "X has 3 features, but strongvar is expecting 2"),
        (np.ones(2), "Reshape your data"),
        ([[1, 2], [3]], "rows of one length"),
        ({"a": 1}, "use predict_record"),
        ({"a": ["\ud800"]}, "not valid Unicode"),
    ],
)
def test_tables_that_do_not_fit(X, message):
    with pytest.raises(InputError, match=message):
        conform(X, [NUMBER], ["b", "a"])


def test_an_overlong_level_is_refused():
    with pytest.raises(InputError, match="limit of 100,000 characters") as error:
        read(CATEGORY, [*map(str, range(50)), "x" * 100_001])
    assert len(str(error.value)) < 200


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_come_back_in_kind(library):
    X = library({"a": [1, 2]})
    assert conform(X, []).rows == 2
    out = frame_like(X, {"why": np.array(["a", None], object)}, 2)
    assert type(out) is type(X)
    assert plain(conform(out, [Column("why", "category")]).values["why"]) == ["a", None]
    assert frame_like(X, {}, 2).shape[1] == 0


def test_a_column_survives_json_and_pickle():
    column = Column("a", "category", (-9.0,), ",", "dmy", Spelling(2, ("007",), True))
    assert column.read_value(7) == "007"
    assert Column.from_json(column.to_json()) == pickle.loads(pickle.dumps(column)) == column


@pytest.mark.parametrize(
    "change",
    [
        {"name": 1},
        {"kind": []},
        {"special": ["1"]},
        {"special": [10**400]},
        {"width": 10**9},
        {"kept": [1]},
        {"new": 1},
    ],
)
def test_a_damaged_column_is_refused(change):
    with pytest.raises(ModelFileError):
        Column.from_json(NUMBER.to_json() | change)


def test_a_table_is_read_while_another_thread_is_importing_pandas():
    code = """
import sys, threading, time, pyarrow
from strongvar.table import Frame
threading.Thread(target=pyarrow.array, args=[[1]]).start()
while "pandas" not in sys.modules:
    time.sleep(0.001)
print(Frame([{"a": 1}]).names)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "('a',)\n"


def test_another_row_does_not_settle_how_a_number_is_read():
    assert read(NUMBER, ["8.500"]) == [8.5]
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        read(NUMBER, ["8.500", "12.345,50"])


def test_a_comma_separated_file_does_not_inherit_the_fit_s_decimal_comma(tmp_path):
    (tmp_path / "rows.csv").write_text('a,b\n"4,834",x\n')
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        conform(read_table(tmp_path / "rows.csv"), [Column("a", "number", decimal=",")])
