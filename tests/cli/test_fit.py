import re

import numpy as np
import pandas as pd
import pytest

from strongvar import load
from tests.cli.running import refusal, run
from tests.inputs.loans import loans

X, y = loans(800)
QUICK = ("--max-rounds", 1, "--n-jobs", 1, "--out", "out")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(id=range(800), Bad=np.where(y, "yes", "no")).to_csv("loans.csv", index=False)
    return tmp_path


def test_fit_says_how_it_read_the_table_and_what_it_found(folder):
    result = run("fit", "loans.csv", "--target", "bad", *QUICK)
    for words in (
        "Target 'Bad': the event is 'yes'",
        "category: region, branch",
        "time: opened",
        "left out (row id: every row has its own value): id",
        "'bureau' is taken to use -9 as special code",
        *(variable.formula for variable in load("out/model.json").variables),
    ):
        assert words in result.stdout
    assert float(re.search(r"held-out +\d+ +([\d.]+)", result.stdout)[1]) > 0.7
    assert "round 1" in result.stderr.lower()
    assert sorted(file.name for file in (folder / "out").iterdir()) == [
        "bins.toml",
        "dictionary.csv",
        "model.json",
        "report.html",
    ]


def test_flags_and_the_toml_file_are_the_same_settings(folder):
    (folder / "fit.toml").write_text(
        'target = "Bad"\npos_label = "no"\nexclude = ["opened", "branch"]\ncategorical = "grade"\nmax_variables = 1\n'
        "[special]\nbureau = [-9]\n[monotone]\nincome = 1\n"
    )
    run("fit", "loans.csv", "--config", "fit.toml", "--max-variables", 3, *QUICK)
    from_file = (folder / "out" / "model.json").read_text()
    flags = "--pos-label no --exclude opened,branch --categorical grade --special bureau=-9 --monotone income=up"
    run("fit", "loans.csv", "--target", "Bad", "--max-variables", 3, *flags.split(), *QUICK)
    assert (folder / "out" / "model.json").read_text() == from_file
    model = load("out/model.json")
    assert (len(model.variables), model.head.event) == (3, 0)
    assert [(c.name, c.kind, c.special) for c in model.columns if c.name in ("grade", "bureau", "opened")] == [
        ("grade", "category", ()),
        ("bureau", "number", (-9,)),
    ]
    run("predict", "out", "loans.csv", "--config", "fit.toml", "--out", "scores.csv")


@pytest.mark.parametrize(
    ("arguments", "outputs"),
    [
        ("--target bureau --exclude Bad", ["value"]),
        ("--target grade", ["probability_0", "probability_1", "probability_2", "label"]),
        ("--target grade --task regression", ["value"]),
    ],
)
def test_the_task_follows_the_target(arguments, outputs):
    run("fit", "loans.csv", *arguments.split(), *QUICK)
    run("predict", "out", "loans.csv", "--out", "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert (list(scores), len(scores)) == (outputs, 800)


def test_a_scorecard_and_its_edited_bins(folder):
    card = ("fit", "loans.csv", "--target", "Bad", "--scorecard", "--scale-points", 500, "--out", "out")
    run(*card)
    assert (folder / "out" / "scorecard.xlsx").is_file()
    edited = (folder / "out" / "bins.toml").read_text() + "# Agreed with the committee.\n"
    (folder / "out" / "bins.toml").write_text(edited)
    run(*card, "--bins", "out/bins.toml")
    assert (folder / "out" / "bins.toml").read_text() == edited
    run("predict", "out", "loans.csv", "--out", "scores.csv")
    assert list(pd.read_csv("scores.csv"))[:4] == ["probability", "label", "points", "reason_1"]
    assert "kept as bins.earlier-1.toml" in run("fit", "loans.csv", "--target", "Bad", *QUICK).stdout
    assert (folder / "out" / "bins.earlier-1.toml").read_text() == edited
    assert not list((folder / "out").glob("*.xlsx"))


def test_a_leak_is_one_warning_and_validation_rows_are_measured():
    X.assign(paid=1 - y, bad=y).to_parquet("leaky.parquet")
    later, truth = loans(800, 1)
    later.assign(paid=1 - truth, bad=truth).to_parquet("later.parquet")
    result = run("fit", "leaky.parquet", "--target", "bad", "--validation", "later.parquet", *QUICK)
    assert result.stderr.count("warning: 'paid' alone gives the target away") == 1
    assert re.search(r"validation +800 +1\.0000", result.stdout)


@pytest.mark.parametrize(
    ("arguments", "toml", "message"),
    [
        ("", "", "--target"),
        ("--target bat", "", "the nearest name is 'Bad'"),
        ("--target Bad --exclude Bad", "", "names the target"),
        ("--target Bad --special bureau=low", "", "--special takes numbers"),
        ("--target Bad --monotone income", "", "COLUMN=up"),
        ("--target Bad --pos-label maybe", "", "not among the classes"),
        ("--target Bad --task ranking", "", "task must be"),
        ("--target Bad --max-variables 0", "", "max_variables"),
        ("--target grade --scorecard", "", "two classes"),
        ("--target grade --task regression --pos-label 1", "", "does not apply"),
        ("--target Bad --max-bins 4", "", "no scorecard"),
        ("--target income", "", "is missing"),
        ("--target Bad", "max_variable = 3", "the nearest name is 'max_variables'"),
        ("--target Bad", 'max_variables = "3"', "type int"),
        ("--target Bad", "exclude = [", "not valid TOML"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(folder, arguments, toml, message):
    (folder / "fit.toml").write_text(toml)
    assert message in refusal("fit", "loans.csv", "--config", "fit.toml", *arguments.split(), "--out", "out")
    assert not (folder / "out").exists()


def test_the_output_folder_is_checked_first():
    assert "is a file" in refusal("fit", "loans.csv", "--target", "Bad", "--out", "loans.csv")
