import json

import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from strongvar import StrongClassifier, load
from strongvar.cli import app
from strongvar.jobs.fit import fit_job
from tests.report.tables import loans

X, Y = loans(1500, 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fit_job(StrongClassifier(), *loans(), folder)
    return folder


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(rows, *arguments):
        rows.to_csv("rows.csv", index=False)
        return CliRunner().invoke(app, ["monitor", str(model), "rows.csv", *arguments])

    return run


def test_exit_codes_tell_calm_from_alarm_from_error(run, tmp_path):
    calm, moved = run(X), X.assign(debt=X.debt * 6)
    assert (calm.exit_code, calm.stdout.splitlines()[-1]) == (0, "no alarm")
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
    alarm = run(moved, "--out", "drift.html")
    assert alarm.exit_code == 3
    assert "alarm: the score (probability) has shifted" in alarm.stdout
    assert "Monitoring: alarm" in (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert run(moved, "--threshold", "50").exit_code == 0
    error = run(X.drop(columns="debt"), "--out", "none.html")
    assert (error.exit_code, len(error.stderr.splitlines())) == (1, 1)
    assert not (tmp_path / "none.html").exists()


def test_labels_give_performance_beside_the_fits(run, model, tmp_path):
    result = run(X.assign(bad=Y.where(Y.index < 900)), "--target", "bad", "--out", "watch")
    found = json.loads((tmp_path / "watch/monitor.json").read_text(encoding="utf-8"))
    expected = roc_auc_score(Y[:900], load(model / "model.json").margin(X[:900]))
    assert found["metrics"]["AUC"] == pytest.approx(expected)
    assert "900 labelled rows: AUC" in result.stdout
    assert "400 held-out rows at the fit: AUC" in result.stdout
    assert (tmp_path / "watch/monitor.html").exists()
    assert run(X.assign(bad=~Y), "--target", "bad", "--min-metric", "0.7").exit_code == 3


def test_labels_that_have_not_matured_are_no_error(run):
    result = run(X.assign(bad=None), "--target", "bad")
    assert (result.exit_code, "labelled" in result.stdout) == (0, False)


def test_weights_count(run):
    weighted = X.assign(n=(X.debt > 2).astype(int))
    assert run(weighted, "--weight-column", "n", "--weight-kind", "count").exit_code == 3


def test_the_model_is_never_overwritten(run, model):
    assert "would be overwritten" in run(X, "--out", str(model / "model.json")).stderr
