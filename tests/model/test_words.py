"""A variable's sentence, lines, plot and notebook display."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from strongvar import StrongClassifier, StrongRegressor, load, make_report
from strongvar import formula as f
from strongvar.model import Variable
from tests.planted import events, noise
from tests.random_models import random_model


def only(y, **columns):
    X = pd.DataFrame(columns)
    return StrongRegressor(max_variables=1).fit(X, y).variables_[0]


def test_a_sentence_says_which_way_a_variable_pushes():
    rng = np.random.default_rng(0)
    x, wobble = rng.uniform(0, 100, 3000), rng.normal(0, 0.1, 3000)
    assert only(wobble - x / 50, age=x).sentence == "The prediction falls with age."
    turn = re.fullmatch(
        r"The prediction falls with age until that is about (.*), and then rises\.",
        only(wobble + abs(x - 40) / 30, age=x).sentence,
    )
    assert float(turn[1]) == pytest.approx(40, abs=3)
    gaps = np.arange(3000) % 9 == 0
    said = only(wobble + np.where(gaps, 5, x / 50), age=np.where(gaps, np.nan, x)).sentence
    assert said == "The prediction rises with age, and is higher still where that is missing."
    job = np.array(["clerk", "pilot", "cook"])[np.arange(3000) % 3]
    said = only(wobble + (job == "pilot") - (job == "cook"), job=job).sentence
    assert said == "The prediction depends on job: it is highest for pilot, and lowest for cook."
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.floor(x), "D")
    assert "until that is about 2024-02-" in only(wobble + abs(x - 45) / 30, last_paid=day).sentence


def test_a_sentence_is_true_of_most_rows_though_a_thin_tail_sets_the_range():
    cells = f.Bins((f.Source((), "loans"),), np.array([1.0, 2.0, 5.0, 10.0]))
    shares = np.array([0.4, 0.34, 0.25, 0.007, 0.003, 0])

    def said(*values):
        return Variable("loans", cells, np.array([[*values, 0.0]]), shares).sentence

    assert said(0.2, -0.1, -0.11, 1, 4) == "The score falls with loans until that is about 2, and then rises."
    assert said(-0.02, -0.025, 0.0, 1, 4) == "The score rises with loans."


def test_a_released_product_of_curves_is_not_called_a_product_of_its_columns():
    bins = f.Bins((f.Source((), "limit"),), np.array([1.0, 2.0]))
    curve = f.Curve((bins.args[0], bins), 0.0, np.array([1.0, -1.0, 1.0, 0.0]))
    table = f.Lookup((f.Levels((f.Source((), "job"),), ("cook",)),), np.array([1.0, 0.0, -1.0]), "table")
    product = f.Bins((f.Multiply((curve, table)),), np.zeros(1))
    said = Variable("product", product, np.array([[-1.0, 1.0, 0.0]]), np.array([0.5, 0.5, 0])).sentence
    assert said == "The score rises with a curve of limit times a table of job."


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_intervals_are_as_wide_as_the_values_vary(task):
    values, reaches = [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"job": rng.choice(list("abc"), 2000, p=[0.7, 0.2, 0.1])})
        margin = X.job.map({"a": -0.5, "b": 0.7, "c": 2.0})
        y = events(rng, margin) if task == "binary" else 50 * (margin + rng.normal(size=2000))
        model = (StrongClassifier if task == "binary" else StrongRegressor)(max_rounds=1).fit(X, y)
        last = model.variables_[0].lines()[-1]
        values.append(last.value)
        reaches.append(last.high - last.value)
    assert np.mean(reaches) == pytest.approx(1.96 * np.std(values), rel=0.3)


def test_a_saved_model_keeps_its_lines_and_sentences(tmp_path):
    rng = np.random.default_rng(0)
    X = noise(rng, 4000, 3, 1)
    model = StrongClassifier().fit(X, events(rng, X.n0 + 1.5 * np.sign(X.n1 * X.n2))).model_
    model.save(tmp_path / "model.json")
    for before, after in zip(model.variables, load(tmp_path / "model.json").variables, strict=True):
        assert (before.sentence, before.lines()) == (after.sentence, after.lines())
        assert all(line.low < line.value < line.high for line in after.lines())
    assert sum(model.column_importances.values()) == pytest.approx(1)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_line_of_a_curve_spans_the_contributions_of_its_rows(classes):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.1, np.nan, rng.uniform(0, 10, 4000))
    X, y = pd.DataFrame({"x": x}), np.nan_to_num(x) + rng.normal(size=4000)
    y = np.digitize(y + rng.normal(size=4000), [3, 7]) if classes else y
    fitted = (StrongClassifier if classes else StrongRegressor)(1).fit(X, y)
    (variable,), evaluate, report = fitted.variables_, f.Evaluator(fitted.model_.read(X)), make_report(fitted, X, y)
    (summary,), cells = report.summary["variables"], evaluate(variable.cells)
    assert variable.origin is not None
    for margin, table in enumerate(variable.tables):
        lines = variable.lines(margin)
        for line, cell in zip(lines, np.unique(cells), strict=True):
            own = evaluate(table)[cells == cell]
            assert sorted([line.value, line.end]) == pytest.approx([own.min(), own.max()], abs=0.04)
            assert line.end_low < line.end < line.end_high
        steepest = max(lines, key=lambda line: abs(line.end - line.value))
        assert abs(steepest.end - steepest.value) > 0.05 and lines[-1].end == lines[-1].value
        assert f"→ {steepest.end:+.3g}" in variable._repr_html_()
        assert f"→ {steepest.end:+.{summary['decimals']}f}" in report.html.replace("\N{MINUS SIGN}", "-")


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_every_kind_of_variable_has_a_sentence_and_a_plot(kind):
    for variable in random_model(1, kind).variables:
        assert variable.sentence[0].isupper() and variable.sentence.endswith(".")
        axes = variable.plot(Figure().add_subplot())
        assert axes.has_data() and axes.get_title("left")[:20] == variable.name[:20]


def test_a_notebook_shows_the_variables_and_names_stay_text():
    X = pd.DataFrame({"<script>$x$</script>": np.arange(500) % 50})
    assert "Importance" not in StrongRegressor()._repr_mimebundle_().get("text/html", "")
    model = StrongRegressor().fit(X, X.iloc[:, 0] + np.arange(500) % 7 * 9)
    for html in (model._repr_mimebundle_()["text/html"], model.model_._repr_html_(), model.variables_[0]._repr_html_()):
        assert "rises with &lt;script&gt;" in html and "<script>" not in html
