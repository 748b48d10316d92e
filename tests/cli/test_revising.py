import json
import subprocess
import sys

import pytest

from strongvar import load
from tests.applicants import applicants
from tests.cli.running import refusal, run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("revised")
    for seed, name in enumerate(("old", "new")):
        X, y = applicants(3000, seed)
        X.assign(bad=y, today=X.score + X.noise).to_csv(folder / f"{name}.csv", index=False)
    flags = ["--scorecard", "--champion", "today", "--protected", "age"]
    printed = run("fit", folder / "old.csv", "--target", "bad", "--out", folder / "first", *flags).output
    assert "for today, on" in printed and "approval by age" in printed and "  champion: today\n" in printed
    return folder


def command(folder, name, *flags, data="old.csv"):
    return name, folder / "first", folder / data, "--target", "bad", *flags


def test_an_edit_is_measured_on_the_rows_that_the_fit_held_out(folder, tmp_path):
    flags = ["--drop", "region", "--points", "score: missing=neutral", "--monotone", "debt / income=up"]
    printed = run(*command(folder, "edit", *flags, "--wording", "score=Low score", "--out", tmp_path)).output
    old, new = load(folder / "first/model.json"), load(tmp_path / "model.json")
    held = [model.record.figures["held-out"]["AUC"] for model in (old, new)]
    assert [new.edits[0]["before"], new.edits[2]["after"]] == pytest.approx(held, abs=1e-5)
    assert "edit: dropped region (held-out AUC" in printed and "approval by age" in printed
    assert new.wording == {"score": "Low score"} and not {"today", "age"} & old.column_importances.keys()
    assert "dropped region" in (tmp_path / "report.html").read_text()


def test_an_edit_lists_the_fits_own_settings_without_loading_an_estimator(folder, tmp_path):
    words = command(folder, "edit", "--drop", "region", "--out", tmp_path)
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "strongvar", *words], capture_output=True)
    assert done.returncode == 0 and b"strongvar.steps.editing" in done.stderr and b"sklearn" not in done.stderr
    assert load(tmp_path / "model.json").record.spec.chosen == ("estimator", "exclude", "protected")


def test_a_refused_edit_writes_nothing(folder, tmp_path):
    assert "cannot drop 'wealth'" in refusal(*command(folder, "edit", "--drop", "wealth", "--out", tmp_path / "out"))
    assert "say what to change" in refusal(*command(folder, "edit", "--out", tmp_path / "out"))
    assert "input" in refusal(*command(folder, "edit", "--drop", "region", "--out", folder / "first"))
    assert not (tmp_path / "out").exists()


def test_a_cutoff_is_listed_and_then_chosen(folder, tmp_path):
    stakes = ["--gain", "3000", "--loss", "debt"]
    (best,) = (
        line for line in run(*command(folder, "cutoff", *stakes, data="new.csv")).output.splitlines() if "most" in line
    )
    assert "--out goes with" in refusal(*command(folder, "cutoff", "--approval-rate", "0.8"))
    run(*command(folder, "cutoff", *stakes, "--most-profit", "--out", tmp_path, data="new.csv"))
    model = load(tmp_path / "model.json")
    assert model.cutoff == int(best.split()[0]) and "held-out" in model.record.figures


def test_a_refit_is_compared_with_the_model_that_it_came_from(folder, tmp_path):
    assert "before the refit" in run(*command(folder, "refit", "--out", tmp_path, data="new.csv")).output
    run(*command(folder, "compare", "--champion-model", tmp_path, "--out", tmp_path / "both.json", data="new.csv"))
    found = json.loads((tmp_path / "both.json").read_text())
    assert found["challenger"] == pytest.approx(load(tmp_path / "model.json").record.before_refit["AUC"], abs=1e-6)


def test_a_report_on_other_rows_leaves_the_scores_alone(folder, tmp_path):
    assert (
        "approval by region"
        in run(*command(folder, "report", "--protected", "region", "--out", tmp_path, data="new.csv")).output
    )
    assert load(tmp_path / "model.json").to_sql("rows") == load(folder / "first/model.json").to_sql("rows")


def test_a_comparison_takes_the_champion_of_the_fit(folder):
    assert run(*command(folder, "compare")).output == run(*command(folder, "compare", "--champion", "today")).output
