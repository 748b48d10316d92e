import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, StrongvarWarning
from strongvar import formula as f
from strongvar.fitting.coverage import covered
from strongvar.fitting.new_levels import Room
from strongvar.formula.ranks import BLOCK
from strongvar.model import Head, Model, Scale, Variable, dumps, loads
from strongvar.table import Column
from strongvar.training.passes import MemorySource
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads
from tests.random_models import KINDS, assert_same_outputs, random_model, random_rows

quiet = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def small_model(**settings):
    """Training had no missing value, and no site but a and b."""
    debt, income, site = (f.Source((), name) for name in ("debt", "income", "site"))
    ratio, sites = f.Bins((f.Divide((debt, income)),), np.array([0.5])), f.Levels((site,), ("a", "b"))
    owed = f.Bins((debt,), np.array([10.0]))
    variables = (
        Variable("ratio", ratio, np.array([[-0.6, 0.6, 0]]), np.array([0.5, 0.5, 0])),
        Variable("site", sites, np.array([[-0.4, 0.4, 0, 0]]), np.array([0.5, 0.5, 0, 0])),
        Variable("debt", owed, np.array([[-0.2, 0.2, 0]]), np.array([0.5, 0.5, 0])),
    )
    columns = (Column("debt", "number"), Column("income", "number"), Column("site", "category"))
    head = Head("logit", np.array([-1.0]), variables, ("bad", "good"), event=0)
    return Model(("debt", "income", "site"), columns, head).configure(**settings)


def applicants(*rows):
    return pd.DataFrame(rows, columns=["debt", "income", "site"])


def trained_on(head, table):
    """With the record of what these rows lacked, but with its ratios as they are."""
    rows = Rows(table, np.zeros(table.rows), np.ones(table.rows), np.zeros(table.rows))
    found = covered(head, rows, MemorySource(rows, Threads()), Room(100))
    return replace(found, variables=head.variables)


def test_outputs_by_hand():
    frame = small_model().predict_frame(applicants((20, 10, "b"), (1, 10, "a")), ["margin", "variables"])
    assert list(frame) == ["probability", "label", "margin", "ratio", "site", "debt"]
    np.testing.assert_allclose(frame["margin"], [0.2, -2.2])
    np.testing.assert_allclose(frame["probability"], 1 / (1 + np.exp([-0.2, 2.2])))
    assert frame["label"].tolist() == ["bad", "good"]


@quiet
@pytest.mark.parametrize("kind", ["binary", "scorecard", "multiclass", "regression"])
def test_contributions_add_up_to_the_margin_which_gives_the_answer(kind):
    model, rows = random_model(0, kind), random_rows(0)
    head, margins = model.head, model.margins(rows)
    parts = model.contributions(rows).to_pandas().to_numpy().reshape(len(rows), -1, len(margins))
    np.testing.assert_allclose(parts.sum(axis=1) + head.intercept, margins.T, atol=1e-12)
    if head.classes:
        np.testing.assert_allclose(model.predict_proba(rows), head.probabilities(margins), atol=1e-12)
        assert model.predict(rows).tolist() == [head.classes[at] for at in model.predict_proba(rows).argmax(axis=1)]
    else:
        np.testing.assert_array_equal(model.predict(rows), model.margin(rows))


@quiet
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_a_record_scores_as_its_row(kind, seed):
    model = random_model(seed, kind)
    rows, include = random_rows(seed, 150, model), model.includes
    answers = [model.predict_record(record, include) for record in rows.to_pylist()]
    assert {type(value) for answer in answers for value in answer.values()} <= {float, int, bool, str, type(None)}
    got = {name: [answer[name] for answer in answers] for name in answers[0]}
    assert_same_outputs(got, model.predict_columns(rows, include))


@quiet
def test_a_score_does_not_depend_on_the_batch():
    model = random_model(1)
    rows = random_rows(1, BLOCK + 1500, model)
    whole = model.predict_columns(rows, model.includes)
    for start, length in [(0, 0), (0, 1), (BLOCK - 300, 600), (BLOCK + 1499, 1)]:
        for name, values in model.predict_columns(rows.slice(start, length), model.includes).items():
            np.testing.assert_array_equal(values, whole[name][start : start + length])


def test_a_model_without_variables_gives_its_intercept():
    model = small_model()
    model = replace(model, head=replace(model.head, variables=()))
    rows = applicants((1, 2, "a"), (3, 4, "b"))
    assert model.margin(rows).tolist() == [-1, -1]
    assert model.reasons(rows).isna().all(axis=None)
    assert model.predict_record({}) == {"probability": pytest.approx(1 / (1 + np.e)), "label": "good"}


def test_a_variable_gives_way_to_a_fixed_output_of_its_name():
    assert {"label", "label_"} <= {output.name for output in random_model(0).named_outputs(["variables"])}


def test_a_record_names_its_fault():
    model = small_model()
    with pytest.raises(InputError, match="'income' is missing; the nearest name is 'Income'"):
        model.predict_record({"debt": 1, "Income": 2, "site": "a"})
    with pytest.raises(InputError, match="column 'debt': 'much'"):
        model.predict_record({"debt": "much", "income": 2, "site": "a"})
    with pytest.raises(InputError, match="must map"):
        model.predict_record([1, 2, "a"])


def test_asking_for_what_a_model_lacks_is_an_error():
    rows = random_rows(0, 2)
    for kind, method, message in [
        ("binary", "points", "only a scorecard"),
        ("multiclass", "reasons", "only a binary"),
        ("regression", "predict_proba", "is a regression"),
        ("encoder", "predict", "is an encoder"),
    ]:
        with pytest.raises(InputError, match=message):
            getattr(random_model(0, kind), method)(rows)


@quiet
def test_points_are_the_sum_of_the_card_and_decide_the_probability():
    model, rows = random_model(0, "scorecard"), random_rows(0)
    scale, evaluate = model.head.scale, f.Evaluator(model.read(rows))

    def points_of(variable):
        """The card has a line of 0 points for a denominator of the other sign."""
        ratios = [node for node in f.walk([variable.cells]) if isinstance(node, f.Divide)]
        other_sign = np.any([evaluate(ratio.args[1]) * ratio.sign < 0 for ratio in ratios if ratio.sign], axis=0)
        return np.where(other_sign, 0, scale.cell_points(variable.values[0])[evaluate(variable.cells)])

    card = sum(map(points_of, model.variables))
    points = model.points(rows)
    np.testing.assert_array_equal(points, scale.base_points(model.head.intercept[0]) + card)
    odds = 50 * 2 ** ((points - 600) / 20)
    np.testing.assert_allclose(model.predict_columns(rows)["probability"], 1 / (1 + odds), rtol=1e-12)


def test_a_scorecard_refuses_what_points_cannot_express():
    with pytest.raises(InputError, match="binary target"):
        random_model(0, "regression").head.in_points(Scale())
    with pytest.raises(InputError, match="double the odds"):
        Scale(double=0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [["debt / income", "site", "debt"], ["site", "debt"], []]),
        ({"wording": {"debt": "Too much debt", "income": "Too much debt"}}, [["Too much debt", "site"], ["site"], []]),
        ({"wording": {"debt / income": "Stretched"}}, [["Stretched", "site", "debt"], ["site", "debt"], []]),
        ({"reference": "best"}, [["debt / income", "site", "debt"], ["site", "debt"], []]),
    ],
)
def test_reasons_rank_columns_by_shortfall(settings, expected):
    model = loads(dumps(small_model(**settings)))
    reasons = model.reasons(applicants((20, 10, "b"), (20, 100, "b"), (1, 10, "a")))
    assert [row.dropna().tolist() for _, row in reasons.iterrows()] == expected


def test_unseen_values_are_neutral_worst_or_refused():
    rows = applicants((1, 10, "a"), (1, 10, "new"), (1, None, "a"))
    expected = {"neutral": [[-0.6, -0.4], [-0.6, 0], [0, -0.4]], "worst": [[-0.6, -0.4], [-0.6, 0.4], [0.6, -0.4]]}
    for policy, values in expected.items():
        assert small_model(unseen=policy).contributions(rows)[["ratio", "site"]].to_numpy().tolist() == values
    strict = small_model(unseen="error")
    assert strict.predict(rows[:1]).tolist() == ["good"]
    with pytest.raises(InputError, match=r"site has .* never saw, in row 1"):
        strict.predict(rows[:2])
    with pytest.raises(InputError, match=r"debt / income has .* never saw"):
        strict.predict_record({"debt": 1, "income": None, "site": "a"})


def test_a_first_missing_value_does_not_get_what_zero_denominators_taught():
    model, training = small_model(), applicants((1, 0, "a"), (1, 10, "b"))
    ratio = replace(model.variables[0], values=np.array([[-0.6, 0.6, 0.3]]), shares=np.array([0.4, 0.4, 0.2]))
    head = replace(model.head, variables=(ratio,))
    rows = applicants((1, 0, "a"), (None, 10, "a"))
    for seen, policy, expected in [(training, "neutral", 0), (training, "worst", 0.6), (rows, "neutral", 0.3)]:
        model = loads(dumps(replace(model, head=trained_on(head, model.read(seen)), unseen=policy)))
        assert model.contributions(rows)["ratio"].tolist() == [0.3, expected]


def test_a_new_level_inside_a_formula_is_neutral_unless_rare_levels_taught_otherwise():
    model = small_model()
    counted = f.Bins((f.Lookup((model.variables[1].cells,), np.array([2.0, 1, 0, 0]), "count"),), np.array([1.5]))
    head = replace(model.head, variables=(Variable("n", counted, np.array([[0.7, -0.7, 0]]), np.array([0.5, 0.5, 0])),))
    rows = applicants((1, 1, "b"), (1, 1, "new"))
    for sites, expected in [("aabb", 0), ("aab", 0.7)]:
        model = replace(model, head=trained_on(head, model.read(applicants(*[(1, 1, site) for site in sites]))))
        assert model.contributions(rows)["n"].tolist() == [0.7, expected]
        with pytest.raises(InputError, match="site has"):
            model.configure(unseen="error").predict(rows)


def test_a_new_combination_of_known_values_is_not_unseen():
    model = small_model()
    cross = f.Cross((model.variables[1].cells, model.variables[2].cells), np.array([[0, 0], [1, 1]]))
    variable = Variable("cross", cross, np.array([[-1.0, 1, 0]]), np.array([0.5, 0.5, 0]))
    model = replace(model, head=replace(model.head, variables=(variable,)), unseen="worst")
    assert model.contributions(applicants((20, 1, "a"), (20, 1, "new")))["cross"].tolist() == [0, 1]


def test_only_many_unseen_values_bring_a_warning():
    model, known, new = small_model(), (1, 10, "a"), (1, 10, "new")
    with pytest.warns(StrongvarWarning, match=r"neutral contribution: site \(20 of 100 rows\)"):
        model.predict(applicants(*[known] * 80, *[new] * 20))
    ids = f.Levels((f.Source((), "site"),), tuple(f"u{at}" for at in range(1000)))
    variable = Variable("site", ids, np.zeros((1, 1002)), np.r_[np.full(1000, 0.001), 0, 0])
    with warnings.catch_warnings(action="error"):
        model.predict(applicants(*[known] * 97, *[new] * 3))
        replace(model, head=replace(model.head, variables=(variable,))).predict(applicants(*[new] * 50))


@pytest.mark.parametrize("settings", [{"unseen": "zero"}, {"reference": "top"}, {"wording": {"dept": "Debt"}}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        small_model(**settings)
