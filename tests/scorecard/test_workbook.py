import csv
import subprocess

import numpy as np
import openpyxl
import pytest

from strongvar import InputError, Scorecard, StrongClassifier
from strongvar.scorecard.workbook import write_workbook
from tests.applicants import applicants

NAMES = {"score": '=HYPERLINK("x")', "region": "@区域 <b>"}
LEVELS = {"north": "=1+1", "south": "-2+3", "east": "http://example.invalid", "west": "{=A1}"}


def test_the_workbook_holds_the_card_and_no_formula(tmp_path):
    X, y = applicants(3000)
    X = X.replace({"region": LEVELS}).rename(columns=NAMES)
    card = Scorecard(wording={NAMES["score"]: "=Low score"}, unseen="worst").fit(X, y)
    card.to_excel(tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(tmp_path / "card.xlsx")
    assert book.sheetnames == ["Scorecard", "Variables", "Levels", "Reasons", "Scale", "About"]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert {*NAMES.values(), *LEVELS.values(), "=Low score"} <= {cell.value for cell in cells}
    assert any("ln(share of events / share of non-events)" in str(cell.value) for cell in cells)
    heading, *rows = book["Scorecard"].values
    assert heading[:3] == ("Variable", "Bin", "Points")
    assert [(name, words or "", points) for name, words, points, *_ in rows] == [
        (row["variable"], row["bin"], row["points"]) for row in card.card().to_pylist()
    ]
    region = {words: points for name, words, points, *_ in rows if name == NAMES["region"]}
    assert region["other"] == min(region.values()) < 0
    for points, _, probability in list(book["Scale"].values)[1:]:
        assert probability == pytest.approx(1 / (1 + 50 * np.exp2((points - 600) / 20)))


def test_only_a_scorecard_has_a_workbook(tmp_path):
    with pytest.raises(InputError, match="no scorecard"):
        write_workbook(StrongClassifier(max_rounds=1).fit(*applicants(500)).model_, tmp_path / "card.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.office
def test_libreoffice_shows_the_same_values(tmp_path):
    X, y = applicants(3000)
    card = Scorecard().fit(X.replace({"region": LEVELS}).rename(columns=NAMES), y)
    card.to_excel(tmp_path / "card.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "csv:Text - txt - csv (StarCalc):44,34,76",
        "card.xlsx",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    with (tmp_path / "card.csv").open(encoding="utf-8", newline="") as file:
        shown = [(row["Variable"], row["Bin"], int(row["Points"])) for row in csv.DictReader(file)]
    assert shown == [(row["variable"], row["bin"], row["points"]) for row in card.card().to_pylist()]
