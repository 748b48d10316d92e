import gzip

import pytest

from strongvar import InputError, StrongvarWarning
from strongvar.files import FileOptions, delimited, read_batches, read_table, split_target
from strongvar.table import Hints, conform, infer_schema
from strongvar.table.origin import Origin
from tests.table.cells import plain

CLEAN = "city,amount,zip\nZürich,1234.5,01234\nNA,0.12,99501\nSão Paulo,,00501\n"
EXPECTED = {"city": ["Zürich", "NA", "São Paulo"], "amount": [1234.5, 0.12, None], "zip": ["01234", "99501", "00501"]}
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "data.csv"

    return write


def values(path, **options):
    table = infer_schema(read_table(path, FileOptions(**options)), Hints()).table
    return {name: plain(column) for name, column in table.values.items()}


SPELLINGS = {
    "clean": CLEAN,
    "semicolon": SEMICOLONS,
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decimal comma": SEMICOLONS.replace("1234.5", "1.234,5").replace("0.12", "0,12"),
    "thousands and percent": CLEAN.replace("1234.5", '"1,234.50"').replace("0.12", "12%"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("1234.5", '"1,234.50"'),
    "title": "Loans, March\n\n" + CLEAN,
    "padded title": "Loans;;\n;;\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,\n,\n  \nNA") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in data": CLEAN.replace("\n", ",\n").replace("zip,", "zip"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "NULL", "?", "#N/A", " ")},
}


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_clean_result(file, name):
    assert values(file(SPELLINGS[name])) == EXPECTED


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_scores_under_the_clean_files_types(file, name):
    columns = list(infer_schema(read_table(file(CLEAN)), Hints()).table.columns.values())
    table = conform(read_table(file(SPELLINGS[name])), columns)
    assert {name: plain(column) for name, column in table.values.items()} == EXPECTED


def test_empty_rows_among_the_others_are_reported(file):
    with pytest.warns(StrongvarWarning, match=r"skipped 1 empty row\(s\): line 3$"):
        assert read_table(file("a,b\n1,2\n,\n3,4\n,\n")).num_rows == 2


@pytest.mark.parametrize("rows", [1, 2000])
@pytest.mark.parametrize(
    ("word", "encoding"), [("é", "utf-8"), ("é", "cp1252"), ("São Paulo", "cp1252"), ("it’s", "cp1252"), ("男", "gbk")]
)
def test_one_word_is_enough_to_tell_the_encoding(file, rows, word, encoding):
    content = "n,city\n" + "1,north\n" * rows + f"2,{word}\n"
    assert read_table(file(content.encode(encoding)))["city"][-1].as_py() == word


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Łódź Kraków Wrocław Gdańsk Poznań"),
        ("cp1250", "Győr Pécs Gödöllő Székesfehérvár"),
        ("cp1251", "Москва Казань Самара"),
        ("cp1252", "Málaga León España Cádiz"),
        ("cp1252", "Isère Hérault propriétaire Genève"),
        ("cp1254", "İstanbul Eskişehir Muğla Diyarbakır"),
        ("cp932", "東京 大阪 名古屋 さいたま"),
        ("cp949", "서울 부산 인천"),
        ("utf-16-le", "Zürich 北京"),
    ],
)
@pytest.mark.filterwarnings("ignore:reading")
def test_the_code_pages_that_tables_are_saved_in(file, encoding, words):
    cities = words.split() * 20
    content = "amount,city\n" + "".join(f"{at * 1.5},{city}\n" for at, city in enumerate(cities))
    assert read_table(file(content.encode(encoding)))["city"].to_pylist() == cities


def test_a_guessed_code_page_is_shown_with_a_word_and_a_models_is_trusted(file):
    path = file("n,city\n1,Genève\n".encode("cp1252"))
    with pytest.warns(StrongvarWarning, match="reading 'Gen.ve' as cp125.; if that is wrong, pass `encoding`"):
        read_table(path)
    for usual, word in (("cp1250", "Genčve"), ("cp1252", "Genève")):
        assert read_table(path, FileOptions(usual_encoding=usual))["city"].to_pylist() == [word]
    assert Origin.of(read_table(file("n,city\n1,Rome\n")).schema).encoding == "utf-8"


def test_sparks_quotes_a_nul_and_a_row_of_totals(file):
    assert read_table(file('a,b\n"say \\"hi\\", ok",1\nx,2\n'))["a"].to_pylist() == ['say "hi", ok', "x"]
    with pytest.raises(InputError, match="line 3 holds a NUL"):
        read_table(file("a,b\nx,1\ny\0,2\n"))
    rows = "name,amount,bad\n" + "".join(f"n{at},{at},{at % 2}\n" for at in range(40))
    for label in ("Total", "Summe", ""):
        with pytest.raises(InputError, match="42"):
            read_table(file(f"{rows}{label},780,20\n"))


def test_chinese_and_stated_encodings(file):
    assert values(file("城市,金额\n北京,1.5\n上海,2.5\n".encode("gbk"))) == {
        "城市": ["北京", "上海"],
        "金额": [1.5, 2.5],
    }
    assert values(file("a,b\nŁódź,1\nx,1\n".encode("cp1250")), encoding="cp1250") == {"a": ["Łódź", "x"]}
    with pytest.raises(InputError, match="pass `encoding`"):
        values(file(CLEAN.encode("cp1252")), encoding="utf-8")


def test_an_ambiguous_number_needs_other_cells_or_the_option(file):
    with pytest.raises(InputError, match=r"column 'a', data row 1 \(line 2\): '1.001' .* `decimal`"):
        values(file("a;b\n1.001;x\n2;y\n"))
    assert values(file("a;b\n1.001;x\n2;y\n"), decimal=",")["a"] == [1001, 2]
    assert values(file("a;b\n1.001;x\n2.5;y\n"))["a"] == [1.001, 2.5]
    assert values(file("a;b\n1.001;0,5\n2;1\n"))["a"] == [1001, 2]
    assert values(file('a,b,c\n1.001,"1,001",x\n2,2,y\n'))["a"] == [1.001, 2]
    assert values(file('a,b\n"1,001",x\n2,y\n'))["a"] == [1001, 2]


def test_scoring_keeps_the_models_types_and_date_order(file):
    training = read_table(file("zip,day,x\n01234,31/01/2024,1.5\n99501,02/01/2024,2.25\n"))
    columns = list(infer_schema(training, Hints()).table.columns.values())
    table = conform(read_table(file("x;day;zip\n1,234;01/02/2024;1234\n0,5;2024-02-01;99501.0\n")), columns)
    assert [plain(column) for column in table.values.values()] == [["01234", "99501"], [1706745600] * 2, [1.234, 0.5]]
    american = file("zip,day,x\n1,02/01/2024,1\n1,02/13/2024,1\n")
    with pytest.raises(InputError, match="`date_order`"):
        conform(read_table(american), columns)
    assert conform(read_table(american, FileOptions(date_order="mdy")), columns).values["day"][0] == 1706745600


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Bern,1,2,3\n" + CLEAN[16:], "line 5 has 4 cell"),
        ("Loans\n\n" + CLEAN + "\nBern,1\n", "line 8 has 2 cell"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN + "3 rows exported\n", "line 5 has 1 cell"),
        (CLEAN + "Total,1234.62,\n", "line 5 looks like a footer"),
        (CLEAN + "Source: the bank,,\n", "line 5 looks like a footer"),
        (CLEAN.replace("\n", ",\n") + "Bern,,1,2\n", "line 5 has a value beyond the last named column"),
    ],
)
def test_bad_rows_are_named_and_dropped_only_on_request(file, content, message):
    with pytest.raises(InputError, match=message):
        read_table(file(content))
    with pytest.warns(StrongvarWarning, match="dropped 1 bad row"):
        assert values(file(content), drop_bad_rows=True)["zip"][:3] == EXPECTED["zip"]


@pytest.mark.parametrize("rest", ["2,b\n3,c\n", '2,b\n3,"c"\n', ""])
def test_a_stray_quote_swallows_no_rows(file, rest):
    with pytest.raises(InputError, match="line 3 opens a quote"):
        read_table(file('n,text\n0,z\n1,"a\n' + (rest or "2,b")))


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "empty"), (b"\x7fELF\0\0\1", "cannot read"), ("a\n" + "x" * 2**25, "limit")],
    ids=["empty", "binary", "long"],
)
def test_what_is_no_table(file, content, message):
    with pytest.raises(InputError, match=message):
        read_table(file(content))


def test_a_file_without_a_header_says_so(file):
    path = file("|a remark\n25, Private, no\n38, Public, yes\n")
    with pytest.raises(InputError, match=r"no header, as line 2 .* `header=false`"):
        read_table(path)
    assert values(path, header=False)["column_1"] == [25, 38]
    with pytest.raises(InputError, match="no header"):
        read_table(file("p,x,s\ne,x,y\np,b,s\n"))
    assert values(file("A11 6 x\nA12 48 y\n"), names=("a", "b", "c"))["b"] == [6, 48]
    assert list(values(file("2019,2021\n1,2\n3,5\n"), header=True)) == ["2019", "2021"]
    assert list(values(file("id,2019\n1,2\n3,5\n"))) == ["id", "2019"]


def test_duplicate_and_blank_headers(file):
    assert read_table(file(",a, a ,a_2,,b\n1,2,3,4,5,6\n")).column_names == [
        "column_1",
        "a",
        "a_3",
        "a_2",
        "column_5",
        "b",
    ]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("0 1", [0, 1]), ("TRUE false", [True, False]), ("0.5 2", [0.5, 2.0]), ("yes no NA", ["yes", "no", None])],
)
def test_the_target_is_typed_and_found_in_any_letter_case(file, cells, labels):
    X, y = split_target(read_table(file("x,Bad\n" + "".join(f"1,{cell}\n" for cell in cells.split()))), "BAD")
    assert (X.column_names, repr(y.to_pylist())) == (["x"], repr(labels))


def test_late_cells_are_seen(file):
    start = "a,b\n" + "".join(f"{row % 50},{row % 2}\n" for row in range(149_999))
    assert values(file(start + "2.6,1\n"))["a"][-1] == 2.6
    with pytest.raises(InputError, match=r"'a', data row 150000 \(line 150001\): 'lost' stands among numbers"):
        values(file(start + "lost,1\n"))
    assert values(file(start + "lost,1\n"), missing=("lost",))["a"][-1] is None


def test_batches_may_end_anywhere(file, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 37)
    texts = [f"line\n{row}, too" if row % 7 == 0 else f"plain {row}" for row in range(600)]
    lines = [f'{row},"{text}"\n' if "\n" in text else f"{row},{text}\n" for row, text in enumerate(texts)]
    batches = list(read_batches(file("n,text\n" + "".join(lines))))
    assert len(batches) > 50
    assert [text for batch in batches for text in batch["text"].to_pylist()] == texts
    with pytest.raises(InputError, match="line 688 has 1 cell"):
        read_table(file("n,text\n" + "".join(lines) + "end\n"))


def test_every_line_of_a_footer_is_dropped(file):
    rows = "branch,amount,age\n" + "".join(f"N,{n * n},{n + 20}\n" for n in range(9))
    path = file(rows + "Funded under rule 1: 5,,\n,,\nFunded under rule 2: 0,,\nConfidential,,\n")
    with pytest.raises(InputError, match=r"line 11 looks like a footer .*also bad: line 13, line 14"):
        read_table(path)
    with pytest.warns(StrongvarWarning, match="dropped 3 bad"):
        assert read_table(path, FileOptions(drop_bad_rows=True)).num_rows == 9
    assert read_table(file(rows + "S,,\n")).num_rows == 10


@pytest.mark.parametrize("line", [0, 1, 250])
@pytest.mark.parametrize("width", [2, 6])
def test_notes_beside_a_table_cost_no_rows(file, line, width):
    rows = [[f"x{k}" if n == 0 else str(n + k) for k in range(width)] + [""] * 4 for n in range(301)]
    rows[line][-2:], rows[line + 1][-2:] = ("base points", "600"), ("odds", "50")
    with pytest.warns(StrongvarWarning, match="skipped the notes to the right"):
        assert read_table(file("\n".join(map(",".join, rows)))).shape == (300, width)


def test_a_sparse_column_with_a_name_is_no_note(file):
    rows = "a,b,,remark\n1,2,,late\n" + "3,4,,\n" * 9
    assert read_table(file(rows))["remark"][0].as_py() == "late"
