import csv
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from strongvar import InputError, StrongvarWarning
from strongvar.files import FileOptions, check_output, read_batches, read_table, workbooks, write_batches
from strongvar.table import Column, Hints, conform, infer_schema
from tests.table.cells import plain

ENDINGS = ["csv", "tsv", "csv.gz", "parquet", "xlsx", "jsonl", "sqlite", "duckdb"]
TABLE = pa.table(
    {
        '=a "名"': ["=1+1", "-x,\ny", None, "@b"],
        "x": [0.1, -1e-7, None, float("inf")],
        "id": [2**60 + 1, 2**60 + 2, 3, None],
        "zip": ["01234", "99501", "-5", "00501"],
        "when": [datetime(2024, 1, 2), datetime(2024, 3, 4, 5, 6, 7), None, datetime(1999, 12, 31)],
    }
)
KINDS = ["category", "number", "category", "category", "date"]


def typed(table):
    columns = [Column(name, kind) for name, kind in zip(TABLE.column_names, KINDS, strict=True)]
    return [plain(values) for values in conform(table, columns).values.values()]


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_gives_back_what_was_written(tmp_path, ending):
    write_batches(tmp_path / f"t.{ending}", [TABLE[:1], TABLE[1:]])
    assert typed(read_table(tmp_path / f"t.{ending}")) == typed(TABLE)
    assert [file.name for file in tmp_path.iterdir()] == [f"t.{ending}"]


@pytest.mark.parametrize("ending", [ending for ending in ENDINGS if ending != "jsonl"])
def test_a_table_without_rows_keeps_its_columns(tmp_path, ending):
    write_batches(tmp_path / f"t.{ending}", [TABLE[:0]])
    assert [batch.shape for batch in read_batches(tmp_path / f"t.{ending}")] == [(0, 5)]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_write_leaves_the_earlier_output(tmp_path, ending):
    def failing():
        yield TABLE[:1]
        raise InputError("a bad row")

    path = tmp_path / f"t.{ending}"
    write_batches(path, [TABLE])
    with pytest.raises(InputError, match="a bad row"):
        write_batches(path, failing())
    assert (read_table(path).num_rows, list(tmp_path.iterdir())) == (4, [path])


@pytest.mark.parametrize("ending", ["csv.gz", "parquet", "xlsx", "sqlite", "duckdb"])
def test_a_truncated_file_is_one_clear_error(tmp_path, ending):
    path = tmp_path / f"t.{ending}"
    write_batches(path, [TABLE])
    path.write_bytes(path.read_bytes()[:120])
    with pytest.raises(InputError, match=r"^cannot read [^\n]*$"):
        read_table(path)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    for ending in ("csv", "xlsx"):
        write_batches(tmp_path / f"t.{ending}", [TABLE])
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows] == ['\'=a "名"', "'=1+1", "'-x,\ny", "", "'@b"]
    assert rows[3][3] == "-5"
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "C2")] == [("=1+1", "s"), (str(2**60 + 1), "s")]


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_workbook_with_a_title_a_margin_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("Loans")
    for row in [
        ["Loans"],
        [],
        ["opened", "rate", "zip"],
        [datetime(2024, 1, 2), 1.001, "01234"],
        [],
        ["2024-01-03", 2, 99501],
    ]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    table = infer_schema(read_table(tmp_path / "t.xlsx", FileOptions(sheet="loans")), Hints()).table
    assert [plain(values) for values in table.values.values()] == [
        [1704153600, 1704240000],
        [1.001, 2],
        ["01234", "99501"],
    ]
    with pytest.warns(StrongvarWarning, match="choose another with `sheet`"):
        assert read_table(tmp_path / "t.xlsx").column_names == ["opened", "rate", "zip"]
    with pytest.raises(InputError, match="its sheets are 'Sheet', 'Loans'"):
        read_table(tmp_path / "t.xlsx", FileOptions(sheet="x"))


def test_oversized_workbooks_are_refused_unread(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "a"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="reaches to cell XFD1048576"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", " " * 10**6)
    with pytest.raises(InputError, match="unpacks to 1,000,000 bytes"):
        read_table(tmp_path / "big.xlsx")


def test_a_packed_file_is_held_to_a_limit_on_its_cells(tmp_path):
    write_batches(tmp_path / "t.csv.gz", [pa.table({"a": ["x" * 100] * 1000})])
    with pytest.raises(InputError, match="limit of 50,000 bytes"):
        read_table(tmp_path / "t.csv.gz", most_bytes=50_000)


def test_a_parquet_folder(tmp_path):
    for region, x in (("north", pa.array([1], pa.int32())), ("south%20east", pa.array([2.5]))):
        (tmp_path / f"region={region}").mkdir()
        pq.write_table(pa.table({"x": x, "y": [0]}), tmp_path / f"region={region}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).to_pydict() == {"x": [1, 2.5], "y": [0, 0], "region": ["north", "south east"]}
    assert next(read_batches(tmp_path, columns={"region"})).to_pydict() == {"region": ["north"]}
    pq.write_table(pa.table({"y": [0]}), tmp_path / "region=north" / "other.parquet")
    with pytest.raises(InputError, match=r"its files differ.* 'x'"):
        read_table(tmp_path)


def test_json_lines_with_late_keys_and_mixed_types(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"a": 1, "b": 1}\n\n{"a": 2.5, "b": "x", "c": true}\n')
    assert read_table(path).to_pydict() == {"a": [1, 2.5], "b": ["1", "x"], "c": [None, True]}
    path.write_text('{"a": 1}\n{"a": \n')
    with pytest.raises(InputError, match="line 2 is no JSON object"):
        read_table(path)


@pytest.mark.parametrize("ending", ["sqlite", "duckdb"])
def test_a_database_takes_its_own_scores_but_keeps_its_input(tmp_path, ending):
    path, options = tmp_path / f"t.{ending}", FileOptions(table='my "loans"')
    write_batches(path, [TABLE], 'my "loans"')
    check_output(path, path, options)
    write_batches(path, (batch.select(["x"]) for batch in read_batches(path, options)))
    assert (read_table(path, options).shape, read_table(path, FileOptions(table="scores")).shape) == ((4, 5), (4, 1))
    with pytest.raises(InputError, match="also the input"):
        check_output(path, path, options, 'MY "loans"')
    with pytest.raises(InputError, match="choose a table with `table`"):
        read_table(path)


def test_sqlite_columns_of_mixed_types(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("CREATE TABLE t (x REAL, n INTEGER)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", [(1.5, 1), ("", 2), (2, 4)])
    assert plain(infer_schema(read_table(tmp_path / "t.db"), Hints()).table.values["x"]) == [1.5, None, 2]
