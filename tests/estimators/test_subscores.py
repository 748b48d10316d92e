"""A sub-score once it is in a model: its words, its reasons, and how later steps learn its weights again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import InputError, StrongClassifier, make_report
from strongvar import formula as f
from strongvar.export.dialects import DIALECTS
from strongvar.model import dumps, loads
from strongvar.steps import options
from tests.model.test_reasons import assert_true_reasons
from tests.planted import events
from tests.random_models import wide_subscore

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def weak(effects, rows=2000, seed=0):
    """The columns are on very different scales."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, len(effects)))
    X = pd.DataFrame(x * 10.0 ** (np.arange(len(effects)) % 4)).add_prefix("x").assign(age=rng.normal(size=rows))
    return X, events(rng, x @ effects + X.age)


@pytest.fixture
def fit(monkeypatch):
    """With a sub-score whose weights are those of least squares on the very rows, and so flatter it."""

    def fitted(X, y, **settings):
        members, parse = X.drop(columns="age"), options.parse
        weights = 4 * np.linalg.lstsq(members - members.mean(), y - y.mean())[0]
        args = tuple(f.Ordinary((f.Source((), name),)) for name in members)
        node = f.SubScore(args, weights, *members.quantile([0.01, 0.5, 0.99]).to_numpy())
        monkeypatch.setattr(options, "parse", lambda text, *known: node if text == "given" else parse(text, *known))
        return StrongClassifier(2, formulas=["given", "age"], **settings).fit(X, y)

    return fitted


def subscore_of(model):
    return next(variable for variable in model.variables if len(variable.inputs) > 1)


def test_a_sub_score_is_short_in_words_and_whole_in_its_formula(fit):
    X, y = weak(np.array([0.1] * 37 + [0.5, 0.9, -0.7]))
    fitted = fit(X, y)
    variable = subscore_of(loads(dumps(fitted.model_)))
    assert variable.name == "subscore(x0, x1, x2 and 37 more)" and variable.name in repr(variable)
    assert variable.formula == f"subscore({', '.join(X.columns[:-1])})"
    assert variable.sentence == "The chance of the event rises with a sub-score of 40 columns, led by x38, x39 and x37."
    assert list(fitted.model_.column_importances)[:3] == ["age", "x38", "x39"]
    report = make_report(fitted, X, y)
    ((members,),) = (entry["members"] for entry in report.summary["variables"] if entry["members"])
    assert len(members) == 40 and [member["column"] for member in members[:2]] == ["x38", "x39"]
    assert members[1]["effect"] < 0 and "Per standard deviation" in report.html


@pytest.mark.parametrize("shape", ["rising", "falling", "valley"])
@pytest.mark.parametrize("reference", ["average", "best"])
def test_a_reason_names_only_a_member_that_pushed_the_row_the_adverse_way(shape, reference):
    model, rows = wide_subscore(40, rows=160)
    (variable,) = model.variables
    values = {"rising": variable.values, "falling": -variable.values, "valley": np.abs(variable.values) - 1}[shape]
    head = replace(model.head, variables=(replace(variable, values=values),))
    model, node = replace(model, head=head, reference=reference), variable.cells.args[0]
    said, evaluate = assert_true_reasons(model, rows)[:, 0], f.Evaluator(model.read(rows))
    parts = node.weights[:, None] * node.members([evaluate(arg) for arg in node.args])
    adverse = {"rising": 1, "falling": -1, "valley": np.sign(evaluate(node))}[shape] * parts
    named = [(node.columns.index(name), row) for row, name in enumerate(said) if name in node.columns]
    assert len(named) > 0.8 * pd.notna(said).sum() > 10 and all(adverse[at] > 0 for at in named)
    assert {*said} <= {*node.columns, "sub-score of 40 columns", None}


def test_a_sub_score_that_no_member_explains_takes_its_own_wording():
    model, _ = wide_subscore(200)
    node = model.variables[0].cells.args[0]
    leaning = np.where(np.isin(np.arange(200), node.leaders[:30]), -0.1, 1) * np.sign(node.weights)
    record = dict(zip(node.columns, (node.centres + leaning).tolist(), strict=True))
    worded = model.configure(wording={"sub-score of 200 columns": "Bureau profile"})
    assert worded.predict_record(record, ["reasons"])["reason_1"] == "Bureau profile"


@pytest.mark.parametrize("dialect", sorted({*DIALECTS} - {"standard", "oracle"}))
def test_a_thousand_members_fit_each_dialect_whose_tables_can_hold_them(dialect):
    assert "x999" in wide_subscore(1000)[0].to_sql("applicants", dialect, keep=["id"])


def test_a_first_blank_is_neutral_for_its_member_alone():
    model, rows = wide_subscore(100, rows=1)
    record, centre = rows.to_pylist()[0], model.variables[0].cells.args[0].centres[7]
    assert model.predict_record(record | {"x7": None}) == model.predict_record(record | {"x7": centre})
    with pytest.raises(InputError, match="x7 has a missing"):
        model.configure(unseen="error").predict([dict.fromkeys(record, 0.0) | {"x7": None}])


def test_no_later_table_is_fitted_on_the_values_that_the_rows_taught(fit):
    X, y = weak(np.zeros(150), rows=1000)
    fitted = fit(X, y)
    assert subscore_of(fitted.model_).importance > 0.3
    loaded = loads(dumps(fitted.model_))
    assert subscore_of(fitted.edit(X, y, model=loaded, monotone={"age": 1}).model_).importance < 0.15


def test_a_refit_learns_the_weights_again_but_keeps_a_constrained_sign(fit):
    before, after = np.full(10, 0.3), np.array([-0.5] * 5 + [0.3] * 5)
    fitted, (X, y) = fit(*weak(before), monotone={"x0": 1}), weak(after, 6000, seed=1)
    tested = weak(after, seed=2)
    old = roc_auc_score(tested[1], fitted.margin(tested[0]))
    weights = subscore_of(fitted.refit(X, y).model_).cells.args[0].weights
    assert weights[0] > 0 and (weights[1:5] < 0).all() and (weights[5:] > 0).all()
    assert roc_auc_score(tested[1], fitted.margin(tested[0])) > old + 0.1


@pytest.mark.parametrize("route", ["fit", "edit", "edit of a saved model"])
@pytest.mark.parametrize("monotone", [{"x0": -1}, {"x0": -1, "x1": 1, "x7": 1}])
def test_a_direction_against_one_member_holds_it_and_keeps_the_others(route, monotone):
    effects = np.array([0.4] * 7 + [-0.4])
    (X, y), (fresh, truth) = weak(effects), weak(effects, 4000, seed=1)
    fitted = StrongClassifier(2, formulas=[f"subscore({', '.join(X.columns[:-1])})", "age"])
    if route == "fit":
        fitted.set_params(monotone=monotone).fit(X, y)
    else:
        saved = {} if fitted.fit(X, y) and route == "edit" else {"model": loads(dumps(fitted.model_))}
        assert "against its weight" in fitted.edit(X, y, monotone=monotone, **saved).model_.edits[0]["edit"]
    free = fresh.iloc[:, :-1] / fresh.iloc[:, :-1].std() @ np.where(X.columns[:-1].isin(["x0", "x7"]), 0, effects)
    for model in (fitted.model_, fitted.refit(*weak(effects, seed=2)).model_):
        margin = model.margin(fresh)
        assert roc_auc_score(truth, margin) > roc_auc_score(truth, free + fresh.age) - 0.01
        for name, sign in monotone.items():
            assert (sign * (model.margin(fresh.assign(**{name: fresh[name] + 1})) - margin) >= -1e-12).all()


def test_an_edit_knows_a_sub_score_by_its_short_name():
    X, y = weak(np.full(8, 0.4))
    fitted = StrongClassifier(2, formulas=[f"subscore({', '.join(X.columns[:-1])})", "age"]).fit(X, y)
    name = subscore_of(fitted.model_).name
    assert fitted.edit(X, y, monotone={name: 1}).model_.edits[0]["edit"] == f"let {name} run up"
    with pytest.raises(InputError, match=r"the bins of subscore\(x0, x1, x2, x3"):
        fitted.edit(X, y, bins={name: [0]})
