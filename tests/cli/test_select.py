import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from strongvar.cli import app
from tests.selection_tables import linear


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = linear()
    X.round(3).assign(id=[f"{i:05}" for i in range(len(X))], bad=y).to_csv("loans.csv", index=False)
    return pd.read_csv("loans.csv", dtype=str)


def run(flags):
    return CliRunner().invoke(app, f"select loans.csv --target bad {flags}".split())


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("", "a b c"),
        ("--form crude --thresholds 0.1,0.3", "a b"),
        ("--required-edges n1=bad --estimator linear --tolerance 0.01", "a b c n1"),
        ("--method lofo --estimator linear --k 1 --column-groups a,n2=pair", "a n2"),
        ("--method lofo --estimator trees --mode mask --k 2 --cv 2 --column-groups none", "a b"),
    ],
)
def test_it_prints_a_ranking_and_writes_the_cells_unchanged(data, flags, kept):
    result = run(f"--out less.csv --keep id {flags}")
    assert result.stdout.splitlines()[1].split()[:3] == ["1", "a", "yes"]
    assert "id: left out" in result.stdout
    pd.testing.assert_frame_equal(pd.read_csv("less.csv", dtype=str), data[[*kept.split(), "id", "bad"]])


def test_settings_from_a_file_a_summary_and_a_picture(data):
    Path("s.toml").write_text('form = "quick"\nsplit = [0.5, 0.3, 0.2]\nforbidden_edges = {a = ["b", "bad"]}\n')
    assert run("--config s.toml --summary s.json --plot n.png").exit_code == 0
    network = json.loads(Path("s.json").read_text())["network"]
    assert network["target"] == "bad"
    assert not {(edge["parent"], edge["child"]) for edge in network["edges"]} & {("a", "b"), ("a", "bad")}
    assert Path("n.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out loans.csv", "input"),
        ("--summary loans.csv", "input"),
        ("--k 3", "k does not apply to the method blanket"),
        ("--method lasso", "blanket or lofo"),
        ("--estimator svm", "linear or trees"),
        ("--required-edges a", "PARENT=CHILD"),
        ("--plot n.txt", ".png"),
        ("--out x.csv --summary x.csv", "different files"),
    ],
)
def test_errors_are_one_line_and_lose_nothing(data, flags, message):
    result = run(flags)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
    assert pd.read_csv("loans.csv", dtype=str).equals(data)
