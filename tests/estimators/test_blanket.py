from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.linear_model import LogisticRegression

from strongvar import InputError, MarkovBlanketSelector
from tests.selection_tables import family, linear


@pytest.fixture(scope="module")
def fitted():
    return MarkovBlanketSelector().fit(*family())


def arrows(selector):
    return {(edge.parent, edge.child) for edge in selector.network_.edges}


def test_the_three_classes(fitted):
    assert set(fitted.strong_) == set(fitted.selected_) == {"parent", "child", "spouse"}
    assert (set(fitted.weak_), fitted.irrelevant_) == ({"grandparent", "sibling"}, ["noise"])
    assert (fitted.relations_["child"], fitted.relations_["spouse"]) == ("child", "spouse")
    assert [trial.column for trial in fitted.trials_] == fitted.weak_


def test_the_network_is_acyclic_and_checked(fitted):
    network = fitted.network_
    TopologicalSorter({node: network.parents(node) for node in network.nodes}).prepare()
    assert {("y", "child"), ("spouse", "child")} < arrows(fitted)
    assert network.accepted
    assert [(edge.stability, edge.confirmed, edge.strength > 10) for edge in network.edges] == [(1, True, True)] * 5


@pytest.mark.parametrize(("test", "power"), [("chi2", None), ("g", "log-likelihood")])
def test_p_values_are_scipys(test, power):
    X, y = family(400)
    expected = chi2_contingency(pd.crosstab(X.sibling, y), correction=False, lambda_=power).pvalue
    assert MarkovBlanketSelector(form="crude", test=test).fit(X, y).p_values_["sibling"] == pytest.approx(expected)


def test_the_quick_form_adds_the_neighbours_of_strong_columns():
    X, y = family()
    X["far"] = X.sibling.where(np.arange(len(X)) % 5 > 0, "v0")
    quick = MarkovBlanketSelector(form="quick").fit(X, y)
    assert set(X) - set(quick.selected_) == {"far", "noise"}
    assert (quick.relations_["far"], quick.trials_) == ("linked", [])


def test_the_crude_form_divides_by_two_thresholds():
    crude = MarkovBlanketSelector(form="crude", thresholds=(0.1, 0.5)).fit(*family())
    assert (set(crude.selected_), set(crude.weak_)) == ({"parent", "child"}, {"grandparent", "sibling"})
    assert crude.network_ is None


def test_knowledge_binds_and_siblings_can_be_strong():
    required, forbidden = [("parent", "target"), ("parent", "sibling"), ("noise", "y")], [("spouse", "child")]
    selector = MarkovBlanketSelector(form="quick", required_edges=required, forbidden_edges=forbidden, siblings=True)
    selector.fit(*family())
    assert {("parent", "y"), ("noise", "y")} < arrows(selector)
    assert ("spouse", "child") not in arrows(selector)
    assert {"noise", "sibling"} < set(selector.strong_)


@pytest.mark.parametrize(
    ("estimator", "task"), [(None, "binary"), (None, "multiclass"), (None, "number"), (LogisticRegression(), "binary")]
)
def test_a_weak_column_is_kept_when_it_raises_accuracy(estimator, task):
    X, y = linear(task=task)
    X = X[["a", "b"]].assign(shadow=X.a + X.n1)
    barred = [("b", "target"), ("shadow", "target"), *(("target", name) for name in X)]
    selector = MarkovBlanketSelector(estimator, forbidden_edges=barred).fit(X, y)
    assert (selector.strong_, selector.selected_) == (["a"], ["a", "b"])
    assert selector.set_params(tolerance=5.0).fit(X, y).selected_ == ["a"]


def test_a_related_column_need_not_prove_its_gain_on_few_rows():
    X, y = linear(300)
    X = X[["a", "b", "n1"]]
    barred = [("b", "target"), *(("target", name) for name in X)]
    selector = MarkovBlanketSelector(forbidden_edges=barred, required_edges=[("a", "b"), ("a", "n1")])
    trials = {trial.column: trial for trial in selector.fit(X, y).trials_}
    assert selector.selected_ == ["a", "b"]
    assert 0 < trials["b"].tolerance < 0.003 * np.log(2) < trials["n1"].tolerance


def test_an_edge_that_later_rows_contradict_is_revised():
    X, y = family()
    late = np.arange(len(X)) >= 0.8 * len(X)
    X = X[["noise"]].assign(fading=(y ^ late ^ (np.arange(len(X)) % 7 == 0)), day=np.arange(len(X)))
    selector = MarkovBlanketSelector(form="quick", time_column="day").fit(X, y)
    assert ([set(edge) for edge in selector.network_.revised], selector.strong_) == ([{"fading", "y"}], [])
    selector.set_params(max_revisions=0).fit(X, y)
    assert (selector.network_.accepted, selector.strong_) == (False, ["fading"])


@pytest.mark.parametrize("numeric", [False, True])
def test_a_chain_of_numbers_is_cut_at_the_parent(numeric):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(5000, 4)), columns=["grandparent", "parent", "other", "noise"])
    X["parent"] += X.grandparent
    y = X.parent + X.other + rng.normal(size=5000)
    X.loc[::20, "other"] = np.nan
    selector = MarkovBlanketSelector(form="quick").fit(X, y if numeric else y > 0)
    assert (selector.strong_, selector.weak_, selector.irrelevant_) == (["parent", "other"], ["grandparent"], ["noise"])


def test_a_wide_table_gives_up_a_pair_that_matters_only_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 120))
    selector = MarkovBlanketSelector(form="quick").fit(X, (X[:, 7] * X[:, 90] > 0) ^ (rng.random(2000) < 0.1))
    assert (set(selector.strong_), selector.weak_) == ({"x7", "x90"}, [])


def test_rows_of_one_customer_are_not_independent_evidence():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 6)).repeat(30, axis=0)).add_prefix("c")
    X["customer"], y = np.arange(100).repeat(30), (rng.random(100) < 0.5).repeat(30)
    assert MarkovBlanketSelector(form="quick", group_column="customer").fit(X, y).strong_ == []


def test_counts_stand_for_rows():
    X, y = family(6000)
    table = X.drop(columns="noise").assign(y=y).value_counts().reset_index()
    selector = MarkovBlanketSelector(form="quick", weight_column="count", weight_kind="count")
    assert set(selector.fit(table.drop(columns="y"), table.y).strong_) == {"parent", "child", "spouse"}


def test_names_stay_text_in_drawings(tmp_path):
    X, y = family(800)
    selector = MarkovBlanketSelector(form="quick").fit(X.rename(columns={"parent": r'$\x$ "p"'}), y)
    axes = selector.plot()
    axes.figure.savefig(tmp_path / "network.png")
    assert {"y", r'$\x$ "p"'} < {text.get_text() for text in axes.texts}
    assert r'[label="$\\x$ \"p\""]' in selector.network_.to_dot()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"required_edges": [("parent", "y"), ("y", "child"), ("child", "parent")]}, "cycle"),
        (
            {"required_edges": [("parent", "y")], "forbidden_edges": [("parent", "target")]},
            "both required and forbidden",
        ),
        ({"required_edges": [("parnt", "y")]}, "'parnt'.*'parent'"),
        ({"required_edges": ("parent", "y")}, "pairs"),
        ({"required_edges": [("noise", "y")], "exclude": ["noise"]}, "left out: excluded"),
        ({"split": (0.5, 0.5, 0.5)}, "split"),
        ({"thresholds": (0.5, 0.1)}, "thresholds"),
        ({"tolerance": "some"}, "tolerance"),
        ({"form": "fast"}, "form"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        MarkovBlanketSelector(**settings).fit(*family(100))


@pytest.mark.parametrize(("rows", "search_rows"), [(2000, 20_000), (20_000, 20_000), (60_000, 5000)])
def test_noise_is_joined_to_nothing_however_many_the_rows(rows, search_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=["a", "b", *"wxyz"])
    X["z"] = rng.integers(0, 20, rows).astype(str)
    selector = MarkovBlanketSelector(form="quick", search_rows=search_rows)
    selector.fit(X, X.a + X.b + rng.logistic(size=rows) > 0)
    assert sorted(selector.irrelevant_) == [*"wxyz"]
    assert {node for edge in arrows(selector) for node in edge} == {"a", "b", "target"}


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize(("rows", "search_rows"), [(5000, 20_000), (30_000, 5000)])
def test_colliders_of_numbers_point_the_right_way(rows, search_rows, numeric):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["p", "q", "s", "c"])
    y = X.p + X.q + rng.logistic(size=rows)
    y = y / 2 if numeric else y > 0
    X["c"] = 1.5 * y + X.s + 0.7 * X.c
    selector = MarkovBlanketSelector(form="quick", search_rows=search_rows).fit(X, y)
    assert selector.relations_ == {"p": "parent", "q": "parent", "c": "child", "s": "spouse"}
