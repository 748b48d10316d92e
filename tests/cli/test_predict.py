import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from strongvar.files import delimited, read_table, write_batches
from tests.cli.running import refusal, run
from tests.inputs.loans import fitted, loans

X = loans(300, seed=1)[0].assign(id=[f"{row:05}" for row in range(300)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted("StrongClassifier").save("model.json")
    X.to_csv("new.csv", index=False)
    return tmp_path


def probabilities(path):
    return np.array(read_table(path)["probability"].to_pylist(), float)


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "xlsx", "jsonl", "sqlite", "duckdb"])
def test_every_format_in_and_out_gives_the_estimators_scores(ending):
    write_batches(f"in.{ending}", [read_table("new.csv")])
    run("predict", "model.json", f"in.{ending}", "--out", f"out.{ending}", "--keep", "id")
    out = read_table(f"out.{ending}")
    assert out.column_names == ["id", "probability", "label"]
    assert out["id"].to_pylist() == list(X["id"])
    expected = fitted("StrongClassifier").predict_proba(X)[:, 1]
    np.testing.assert_allclose(probabilities(f"out.{ending}"), expected, rtol=1e-15 if ending == "xlsx" else 0)


def test_batches_and_spelling_change_nothing(folder, monkeypatch):
    run("predict", folder, "new.csv", "--out", "whole.csv")
    other = X.iloc[:, ::-1].assign(branch=X["branch"].astype(int))
    other.to_csv("other.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16")
    monkeypatch.setattr(delimited, "_HEAD_ROWS", 20)
    monkeypatch.setattr(delimited, "_BLOCK", 1000)
    run("predict", "model.json", "other.csv", "--out", "parts.csv")
    assert (folder / "parts.csv").read_text() == (folder / "whole.csv").read_text()


def test_contributions_add_up_to_the_margin():
    run("predict", "model.json", "new.csv", "--out", "out.csv", "--contributions", "--margin", "--reasons")
    out, fit = pd.read_csv("out.csv"), fitted("StrongClassifier")
    np.testing.assert_allclose(out[[v.name for v in fit.variables_]].sum(axis=1) + fit.intercept_, out["margin"])
    assert out["reason_1"].dropna().tolist() == fit.reasons(X)["reason_1"].dropna().tolist()


@pytest.mark.parametrize("name", ["StrongFeatures", "StrategyEncoder"])
def test_transform(name):
    fitted(name).save("encoder.json")
    run("transform", "encoder.json", "new.csv", "--out", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), fitted(name).transform(X))


def test_a_kept_column_gives_way_to_an_output():
    X.assign(label="mine").to_csv("new.csv", index=False)
    run("predict", "model.json", "new.csv", "--out", "out.csv", "--keep", "ID,label")
    assert list(pd.read_csv("out.csv")) == ["id", "label_input", "probability", "label"]


def test_unseen_levels_warn_or_stop():
    X.assign(region="west").to_csv("new.csv", index=False)
    assert "warning: data rows 1 to 300: " in run("predict", "model.json", "new.csv", "--out", "out.csv").stderr
    assert "data row 1 (line 2)" in refusal("predict", "model.json", "new.csv", "--out", "o.csv", "--unseen", "error")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.json bad.csv --out out.csv", "column 'income', data row 300 (line 301): 'lots' is no number"),
        ("model.json none.csv --out out.csv", "no such file"),
        ("none.json new.csv --out out.csv", "none.json"),
        ("new.csv new.csv --out out.csv", "new.csv"),
        ("model.json new.csv --out new.csv", "also an input"),
        ("model.json new.csv --out model.json", "also an input"),
        ("model.json new.csv --out out.doc", "which format"),
        ("model.json new.csv --out new.csv/out.csv", "is a file"),
        ("model.json new.csv --out out.csv --keep idd", "the nearest name is 'id'"),
        ("model.json new.csv --out out.csv --points", "only a scorecard"),
        ("model.json new.csv --out out.csv --decimal x", "--decimal"),
        ("model.json new.csv --out out.csv --encoding none", "not a known text encoding"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(folder, monkeypatch, arguments, message):
    monkeypatch.setattr(delimited, "_BLOCK", 1000)
    X.assign(income=[*X["income"][:-1], "lots"]).to_csv("bad.csv", index=False)
    (folder / "out.csv").write_text("earlier")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert message in refusal("predict", *arguments.split())
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_terminated_command_leaves_the_earlier_output(folder):
    header, rows = (folder / "new.csv").read_text().split("\n", 1)
    (folder / "long.csv").write_text(f"{header}\n{rows * 3000}")
    (folder / "out.jsonl").write_text("earlier")
    command = [sys.executable, "-m", "strongvar", "predict", "model.json", "long.csv", "--out", "out.jsonl"]
    with subprocess.Popen(command) as process:
        while not list(folder.glob(".*out.jsonl")) and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert ((folder / "out.jsonl").read_text(), list(folder.glob(".*"))) == ("earlier", [])


def test_scoring_loads_neither_numba_nor_scikit_learn():
    command = [sys.executable, "-X", "importtime", "-m", "strongvar", "predict", ".", "new.csv", "--out", "out.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {line.split("|")[-1].strip() for line in imports.splitlines()} & {"numba", "sklearn", "matplotlib"}


def test_the_model_keeps_the_words_that_meant_missing_in_its_fit():
    amounts = [-999] * 50 + list(range(450))
    pd.DataFrame({"amount": amounts, "y": [1] * 45 + [0] * 445 + [1] * 10}).to_csv("a.csv", index=False)
    run("fit", "a.csv", "--target", "y", "--max-rounds", 1, "--missing=-999", "--out", "m")
    pd.DataFrame({"amount": [-999, None]}).to_parquet("b.parquet")
    run("predict", "m", "b.parquet", "--out", "out.csv")
    first, blank = probabilities("out.csv")
    assert first == blank > 0.7


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv", "out.parquet", "out.jsonl"])
def test_a_full_disk_is_one_line(name, folder):
    (folder / name).symlink_to("/dev/full")
    done = subprocess.run(
        [sys.executable, "-m", "strongvar", "predict", "model.json", "new.csv", "--out", name],
        capture_output=True,
        text=True,
        check=False,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "No space left" in line
