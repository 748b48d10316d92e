"""Every reason is true: another value of what it names improves the score, or it says that the value is absent."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier
from strongvar import formula as f
from strongvar.model import Head, Model, Variable, dumps, loads
from strongvar.model.cutoff import with_marginal
from strongvar.model.reasons_file import reason_rows
from strongvar.model.scores import Scores
from strongvar.table import Categories, Column, Table
from tests.applicants import applicants
from tests.planted import events, mixed, target
from tests.random_models import random_model, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def around(bins):
    """Numbers on and between all their cuts, and far beyond them."""
    cuts = np.unique(np.concatenate([[0.0, 1.0], *(node.cuts for node in bins)]))
    own = np.unique(np.concatenate([[], *(node.cuts for node in bins)]))
    beyond = [cuts[0] - 1, cuts[-1] + 1, cuts[0] * 3 - 9, cuts[-1] * 3 + 9, *(own[:1] / 2), *(own[-1:] * 1.5)]
    steps = [own[0] - (own[1] - own[0]) / 2, own[-1] + (own[-1] - own[-2]) / 2] if len(own) > 1 else own / 2
    return np.concatenate([cuts, own[:-1] / 2 + own[1:] / 2, beyond, steps])


def margins_with(model, table, row, subject):
    """The row's margin at each of many ordinary values of a column, or of a formula while its columns stay."""
    nodes, by_name = f.walk(model.formulas), {column.name: column for column in model.columns}
    text = f.Source((), subject).text() if subject in by_name else subject
    levels = sorted({x for node in nodes if isinstance(node, f.Levels) and node.text() == text for x in node.levels})
    numbers = around([node for node in nodes if isinstance(node, f.Bins) and node.text() == text])
    if any(node.op == "subscore" and subject in node.columns for node in nodes):
        numbers = np.append(numbers, [-1e9, 1e9])
    numbers = numbers[~np.isin(numbers, by_name[subject].special)] if subject in by_name else numbers
    values = Categories(np.arange(len(levels)), levels) if levels else numbers
    copies = table.take(np.full(len(values), row))
    if subject in by_name:
        return model.margins(Table(copies.columns, {**copies.values, subject: values}, len(values)))[0]
    evaluate = f.Evaluator(copies)
    evaluate.known |= {node: values for node in nodes if node.gives == "number" and node.text() == text}
    # An ordinary value of the formula comes from ordinary values of its columns, so none of those is unseen any more.
    columns, scores = next(node.columns for node in evaluate.known), Scores(model.head, model.unseen)
    for flags in (own for v, own in scores.unseen.items() if {*f.walk([v.cells])} & {*evaluate.known}):
        others = [flag for flag in flags if flag.ratio and flag.ratio.text() != text and text not in flag.text]
        flags[:] = [flag for flag in flags if flag in others or set(flag.axis.columns).isdisjoint(columns)]
    return evaluate(scores.margins[0])


def denial(condition):
    if isinstance(condition, f.IsMissing):
        return replace(condition, negated=not condition.negated).text()
    return f"not ({condition.text()})"


def assert_true_reasons(model, rows):
    table, reasons = model.read(rows), model.predict_columns(rows, ["margin", "reasons"])
    said = np.column_stack([reasons[f"reason_{rank}"] for rank in (1, 2, 3, 4)])
    nodes, evaluate = f.walk(model.formulas), f.Evaluator(table)
    binned = [node.args[0] for node in nodes if isinstance(node, f.Bins)]
    conditions = {node.text(): (node, 1) for node in binned if node.is_condition}
    conditions |= {denial(node): (node, 0) for node, _ in conditions.values() if denial(node) not in conditions}
    subscores = {f"sub-score of {len(node.args)} columns": node.text() for node in nodes if node.op == "subscore"}
    for row, texts in enumerate(said):
        texts = [text for text in texts if text is not None]
        assert len(set(texts)) == len(texts)
        for text in texts:
            name, _, code = text.removesuffix(" is missing").partition(" has the special code ")
            if name in table.columns:
                value = table.values[name][np.array([row])]
                blank = value.codes[0] < 0 if isinstance(value, Categories) else np.isnan(value[0])
                special = not isinstance(value, Categories) and value[0] in table.columns[name].special
                assert (blank, special) == (text.endswith(" is missing"), bool(code)), text
                assert not code or value[0] == float(code)
            if name == text:
                for short, whole in subscores.items():
                    name = name.replace(short, whole)
                if name in conditions:
                    node, value = conditions[name]
                    assert evaluate(node)[row] == value, (row, text)
                    name = node.text()
                assert margins_with(model, table, row, name).min() < reasons["margin"][row] - 1e-10, (row, text)
    return said


@pytest.mark.parametrize("seed", range(16))
def test_random_models_give_only_true_reasons(seed):
    model = random_model(seed, ("binary", "scorecard")[seed // 8])
    model = replace(model, head=replace(model.head, offset=None), wording={})  # A fit's offset is no feature.
    said = assert_true_reasons(model, random_rows(seed, 25, model, extreme=0.08))
    assert (said[:, 0] != None).mean() > 0.9  # noqa: E711


@pytest.mark.parametrize("reference", ["average", "best"])
@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
def test_fitted_models_give_only_true_reasons(make, reference):
    X, y = applicants()
    model = make(special={"score": [-9]}, reference=reference).fit(X, y).model_
    declined = X[model.margin(X) > 0]
    said = assert_true_reasons(model, declined[:60])
    assert {"debt / income", "score is missing", "score has the special code -9"} <= set(
        model.reasons(declined).stack()
    )
    assert None not in said[:, 0]


def test_encodings_of_many_levels_give_only_true_reasons():
    X, margin = mixed()
    model = StrongClassifier(formulas=["woe(site, c0)", "woe(site) * woe(c0)"]).fit(X, target("binary", margin)).model_
    assert "site" in assert_true_reasons(model, X[:40])


def two_by_two(table):
    axes = tuple(f.Bins((f.Source((), name),), np.array([0.5])) for name in ("inquiries", "debt"))
    cross = f.Cross(axes, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
    variable = Variable("cross", cross, np.array([[*table, 0.0]]), np.array([0.25] * 4 + [0]))
    columns = (Column("inquiries", "number"), Column("debt", "number"))
    return Model(("inquiries", "debt"), columns, Head("logit", np.zeros(1), (variable,), (0, 1)))


def test_a_crosss_shortfall_goes_to_the_columns_that_cause_it_in_that_cell():
    rows = pd.DataFrame({"inquiries": [0, 1, 1], "debt": [1, 1, 0]})
    said = two_by_two([-1, 0.5, -1, 1.5]).reasons(rows)
    assert [row.dropna().tolist() for _, row in said.iterrows()] == [["debt"], ["debt", "inquiries"], []]


def test_no_one_is_told_of_the_best_value_that_a_blank_would_beat():
    cells = f.Bins((f.Source((), "inquiries"),), np.array([0.5]))
    variable = Variable("inquiries", cells, np.array([[0.2, 0.6, -0.8]]), np.full(3, 1 / 3))
    model = Model(("inquiries",), (Column("inquiries", "number"),), Head("logit", np.zeros(1), (variable,), (0, 1)))
    for reference in ("average", "best"):
        said = model.configure(reference=reference).predict_columns({"inquiries": [0, 3, None]}, ["reasons"])
        assert said["reason_1"].tolist() == [None, "inquiries", None]


def test_a_blank_that_empties_a_ratio_is_the_reason_and_takes_its_own_wording():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.lognormal(8, 1, 4000), "income": rng.lognormal(8, 1, 4000)})
    X.loc[:500, "income"] = np.nan
    y = events(rng, np.log(X.debt / X.income).fillna(2))
    wording = {"income": "Low income", "income is missing": "No proof of income", "debt / income": "High debt burden"}
    card = Scorecard(1, formulas=["debt / income"], wording=wording).fit(X, y)
    rows = pd.DataFrame({"debt": 9000.0, "income": [np.nan, 100]})
    assert card.reasons(rows)["reason_1"].tolist() == ["No proof of income", "High debt burden"]
    with pytest.raises(InputError, match="'salary is missing'"):
        card.model_.configure(wording={"salary is missing": "No proof"})


def test_blanks_with_one_wording_are_one_reason():
    X, y = applicants()
    X = X.assign(age=X.age.where(X.score.notna()))
    wording = {"score is missing": "No file", "age is missing": "No file"}
    said = StrongClassifier(force=["score", "age"], wording=wording).fit(X, y).reasons(X[X.score.isna()])
    counts = (said == "No file").sum(axis=1)
    assert counts.max() == 1 and counts.mean() > 0.9


def assert_declines_have_reasons(model, rows):
    found = model.predict_columns(rows, ["margin", "reasons"])
    declined = found["margin"] > model.head.cutoff
    assert declined.any() and None not in found["reason_1"][declined]
    return found["reason_1"]


@pytest.mark.parametrize("reference", ["average", "best"])
@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
def test_under_a_cutoff_every_decline_has_a_true_reason(make, reference):
    X, y = applicants()
    fit = make(special={"score": [-9]}, reference=reference).fit(X, y)
    for rate in (0.02, 0.25, 0.9):
        chosen = fit.choose_cutoff(X, y, approval_rate=rate).model_
        estimated = chosen.configure(cutoff=chosen.cutoff)
        assert estimated.head.marginal == pytest.approx(chosen.head.marginal, abs=0.3)
        for model in (loads(dumps(chosen)), estimated):
            said = assert_declines_have_reasons(model, X)
            closest = np.argsort(np.where(model.predict(X) == 1, model.margin(X), np.inf))[:10]
            assert_true_reasons(model, X.iloc[closest])
            records = X.iloc[closest].to_dict("records")
            assert [model.predict_record(row, ["reasons"])["reason_1"] for row in records] == said[closest].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_random_models_give_every_decline_a_reason(seed):
    model = random_model(seed)
    for cutoff in (1e-30, 0.01):
        assert_declines_have_reasons(model.configure(cutoff=cutoff), random_rows(seed, 200, model))


def steps(offset=None, **tables):
    """Each column has the values 0 and 1, and then blanks."""
    variables = tuple(
        Variable(name, f.Bins((f.Source((), name),), np.array([0.5])), np.array([table]), np.full(3, 1 / 3))
        for name, table in tables.items()
    )
    names = (*tables, "prior")
    head = Head("logit", np.zeros(1), variables, (0, 1), offset=offset)
    return Model(names, tuple(Column(name, "number") for name in names), head)


def test_shortfalls_are_measured_from_the_applicants_just_above_the_cutoff():
    model, row = steps(late=[-2.0, 0.5, 1.5], debt=[-1.0, 1.0, 0.0]), {"late": 1, "debt": 1}
    applicants_ = np.array([[-2, -2, 0.5, 0.5], [-1, 1, -1, 1]])
    head = with_marginal(replace(model.head, cutoff=-0.8), applicants_)
    assert head.marginal == {"late": -2, "debt": 1} and not with_marginal(replace(head, cutoff=None)).marginal
    said = [replace(model, head=own).predict_record(row, ["reasons"]) for own in (replace(head, marginal={}), head)]
    assert [(found["reason_1"], found["reason_2"]) for found in said] == [("debt", "late"), ("late", None)]


def test_a_decline_that_no_single_change_would_help_names_what_costs_it_most():
    cross = two_by_two([-3, 1, 1, 1]).configure(cutoff=0.5)
    assert cross.predict_record({"inquiries": 1, "debt": 1}, ["reasons"])["reason_1"] == "inquiries"
    blank = steps(debt=[-0.1, 0.1, 0.0], late=[0.5, 1.5, -2.0]).configure(cutoff=0.3)
    assert blank.predict_record({"debt": 0, "late": 0}, ["reasons"])["reason_1"] == "late"
    offset = steps(f.Source((), "prior"), debt=[-1.0, 1.0, 0.0]).configure(cutoff=0.4)
    said = offset.predict_columns({"debt": [0, 0, 1], "prior": [0, 3, 3]}, ["reasons"])["reason_1"]
    assert said.tolist() == [None, "prior", "debt"]


def test_the_table_of_reasons_lists_every_bin_that_can_have_words():
    cells = f.Bins((f.Source((), "age"),), np.array([25.0, 40.0, 60.0]))
    variable = Variable("age", cells, np.array([[0.6, 0.2, -0.2, -0.6, 0]]), np.full(5, 0.2))
    model = Model(("age",), (Column("age", "number"),), Head("logit", np.zeros(1), (variable,), (0, 1)))

    def listed(wording):
        return [(row["input"], row["reason"]) for row in reason_rows(model.configure(wording=wording))]

    whole, first, second, third, last, missing = listed({})
    assert missing[0] == "age is missing"
    assert listed({second[0]: "Young"}) == [whole, first, (second[0], "Young"), third, last, missing]
    assert listed({"age in [30, 60)": "Midlife"}) == [whole, first, ("age in [30, 60)", "Midlife"), last, missing]
