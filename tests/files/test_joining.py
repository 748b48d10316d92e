from datetime import datetime

import pyarrow as pa
import pytest

from strongvar.errors import InputError
from strongvar.files import FileOptions, read_table
from strongvar.files.joining import join_tables


def from_text(tmp_path, text, **options):
    (path := tmp_path / "rows.csv").write_text(text)
    return read_table(path, FileOptions(**options))


def test_each_file_is_read_in_its_own_way_and_held_to_the_firsts_types(tmp_path):
    german = from_text(
        tmp_path, "x;day;zip;ok;id\n1,5;31/01/2024;01234;true;9007199254740993\n1.001;01/02/2024;;false;2\n"
    )
    american = from_text(
        tmp_path, "id,ok,zip,day,x,more\n3,true,54321,01/31/2024,1.001,a\n4,true,1,01/02/2024,2.5,b\n", date_order="mdy"
    )
    typed = pa.table({"x": [7], "day": [datetime(2020, 5, 6)], "zip": [1234], "ok": [False], "id": [5]})
    assert join_tables([("a", german), ("b", american), ("c", typed)]).to_pydict() == {
        "x": [1.5, 1001.0, 1.001, 2.5, 7.0],
        "day": [
            datetime(2024, 1, 31),
            datetime(2024, 2, 1),
            datetime(2024, 1, 31),
            datetime(2024, 1, 2),
            datetime(2020, 5, 6),
        ],
        "zip": ["01234", None, "54321", "00001", "01234"],
        "ok": [True, False, True, True, False],
        "id": [9007199254740993, 2, 3, 4, 5],
    }


def test_a_thousands_mark_is_no_whole_number_of_another_size(tmp_path):
    first, second = from_text(tmp_path, "x,y\n1,a\n2,b\n"), from_text(tmp_path, "x;y\n1.000;a\n2,5;b\n")
    assert join_tables([("a", first), ("b", second)])["x"].to_pylist() == [1, 2, 1000, 2.5]


def test_an_empty_column_takes_the_type_of_later_rows(tmp_path):
    tables = [("a", from_text(tmp_path, "x,note\n1,\n2,\n")), ("b", pa.table({"x": [3], "note": ["late"]}))]
    assert join_tables(tables)["note"].to_pylist() == [None, None, "late"]


def test_a_word_among_numbers_names_its_file_unless_the_column_is_a_category():
    tables = [("a", pa.table({"x": [1, 2]})), ("b", pa.table({"x": ["other"]}))]
    with pytest.raises(InputError, match=r"b: column 'x', row 0: 'other'"):
        join_tables(tables)
    assert join_tables(tables, categorical=["x"])["x"].to_pylist() == ["1", "2", "other"]
