"""The dictionary.csv that `fit` writes, and reads back."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import run
from tests.estimators.test_dictionary import loans

# A spreadsheet would run the first, and take the next four for a number, a truth value and a date.
NAMES = ["=1+1", "007", "1e5", "true", "1-2", "NA", "größe; 年"]
FLAGS = ["--special", "bureau=-9,-8", "--special", "debt=999999999999", "--monotone", "bureau=down"]
FLAGS += ["--protected", "sex", "--exclude", "arrears"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("dictionary"), loans(1200)
    X[NAMES] = np.random.default_rng(1).normal(size=(len(X), len(NAMES))).round(3)
    X.assign(row_id=range(len(X)), bad=y).to_parquet(folder / "loans.parquet")
    return folder, fit(folder, folder / "first", *FLAGS).stdout


def fit(folder, out, *flags):
    return run("fit", folder / "loans.parquet", "--target", "bad", "--max-variables", 4, "--out", out, *flags)


def test_a_fit_prints_its_units_and_writes_them_as_text(first):
    folder, printed = first
    assert "number (money): income" in printed and "--dictionary" in printed
    found = pd.read_csv(folder / "first" / "dictionary.csv", dtype=str, keep_default_na=False).set_index("column")
    assert found.loc["bureau"].tolist()[2:] == ["down", "'-8; -9", "feature"]
    assert found.loc[["income", "sex", "arrears", "row_id"], "use"].tolist() == ["feature", "protected", "exclude", ""]
    assert found.unit["income"] == "money" and {"'=1+1", "'007"} <= {*found.index}


def test_the_file_gives_the_identical_model(first, tmp_path):
    folder, _ = first
    fit(folder, tmp_path / "same", *FLAGS, "--dictionary", folder / "first" / "dictionary.csv")
    assert (tmp_path / "same" / "model.json").read_bytes() == (folder / "first" / "model.json").read_bytes()


def assert_same_without_the_flags(folder, dictionary, out):
    fit(folder, out, "--dictionary", dictionary)
    for name in ("bins.toml", "dictionary.csv"):
        assert (out / name).read_bytes() == (folder / "first" / name).read_bytes()


def test_it_holds_the_flags_even_as_a_workbook(first, tmp_path):
    written = pd.read_csv(first[0] / "first" / "dictionary.csv", dtype=str, keep_default_na=False)
    written.to_excel(tmp_path / "saved.xlsx", index=False)
    assert_same_without_the_flags(first[0], tmp_path / "saved.xlsx", tmp_path / "out")


@pytest.mark.office
@pytest.mark.parametrize("form", ["xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"])
def test_it_survives_a_spreadsheet(first, tmp_path, form):
    command = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--headless", "--convert-to", form]
    command += ["--infilter=CSV:44,34,76,1,,1033,false,true", "--outdir", tmp_path / "saved"]
    subprocess.run([*command, first[0] / "first" / "dictionary.csv"], check=True, capture_output=True, timeout=120)
    assert_same_without_the_flags(first[0], next((tmp_path / "saved").iterdir()), tmp_path / "out")


def test_a_corrected_file_is_never_lost(first, tmp_path):
    folder, _ = first
    text = (folder / "first" / "dictionary.csv").read_text("utf-8").replace("income,,money", "income,Pay,count")
    (path := tmp_path / "dictionary.csv").write_text(text, "utf-8")
    assert "number (count): income" in fit(folder, tmp_path, "--dictionary", path).stdout
    assert path.read_text("utf-8") == text
    path.write_text(text + "\n", "utf-8")
    fit(folder, tmp_path, *FLAGS)
    assert (tmp_path / "dictionary.earlier-1.csv").read_text("utf-8") == text + "\n"
