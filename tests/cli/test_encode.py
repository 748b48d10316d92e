import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from strongvar import CompositeTargetEncoder, StrategyEncoder, load
from strongvar.cli import app


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(1000), "site": rng.choice(list("abcd"), 1000), "age": rng.integers(18, 78, 1000)})
    table["click"] = (rng.random(1000) < 0.1 + 0.3 * (table.site == "a") + 0.4 * (table.age > 47)).astype(int)
    table.to_csv("log.csv", index=False)
    return table


def run(command):
    return CliRunner().invoke(app, command.split())


@pytest.mark.parametrize(
    ("flags", "encoder", "printed"),
    [
        ("--n-bins 6", StrategyEncoder(6), "event rate per bin"),
        ("--strategy age=rank,woe", StrategyEncoder(strategy={"age": ["rank", "woe"]}), "age: rank, woe"),
        ("--method composite --operators + --n-jobs 1", CompositeTargetEncoder(operators="+", n_jobs=1), "mean(site"),
    ],
)
def test_the_command_gives_what_the_estimator_does(data, flags, encoder, printed):
    result = run(f"encode log.csv --target click --out out --features train.parquet --keep id {flags}")
    assert printed in result.stdout
    assert "id: left out" in result.stdout
    X, y = data.drop(columns="click"), data.click
    trained = pd.read_parquet("train.parquet")
    assert trained[["id", "click"]].astype(int).equals(data[["id", "click"]])
    pd.testing.assert_frame_equal(trained.iloc[:, 2:], encoder.fit_transform(X, y))
    assert run("transform out log.csv --out new.parquet").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_parquet("new.parquet"), encoder.transform(X))


def test_settings_can_come_from_a_file(data, tmp_path):
    (tmp_path / "settings.toml").write_text('target = "click"\nn_bins = 4\n[strategy]\nage = ["onehot"]\n')
    run("encode log.csv --out out --config settings.toml")
    assert load("out/model.json").about["strategies"]["age"]["outputs"] == [f"age_onehot_{n}" for n in range(1, 5)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--target"),
        ("--target click --method hash", "--method must be"),
        ("--target click --max-order 2", "--max-order does not apply"),
        ("--target click --n-bins many", "--n-bins takes a number"),
        ("--target click --features log.csv", "also an input"),
        ("--target click --features rows.xyz", "which format"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(data, tmp_path, flags, message):
    result = run(f"encode log.csv --out out {flags}")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert [path.name for path in tmp_path.rglob("*.*")] == ["log.csv"]


def test_fit_takes_stages_by_name_from_flags_and_from_a_file(data, tmp_path):
    (tmp_path / "settings.toml").write_text('stages = ["log:stepwise", "strategy:lasso"]\nform = "cascade"\n')
    run("fit log.csv --target click --out file --config settings.toml")
    run("fit log.csv --target click --out flags --stages log:stepwise --stages strategy:lasso --form cascade")
    assert (tmp_path / "file/model.json").read_text() == (tmp_path / "flags/model.json").read_text()
    assert {(v.formula, v.round) for v in load("file/model.json").variables} == {
        ("signed_log(age)", 1),
        ("woe(site)", 2),
    }
