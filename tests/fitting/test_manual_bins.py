import tomllib

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, StrongFeatures, StrongRegressor, StrongvarWarning, load
from tests.applicants import applicants, named

X, y = applicants(3000)
CORNER = [{"visits": [-np.inf, 6]}, {"visits": [6, np.inf], "calls": [-np.inf, 600]}]
CORNER += [{"visits": [6, np.inf], "calls": [600, np.inf]}]
BINS = {
    # Cuts that the data do not call for, which simplifying would merge or turn into a curve.
    "noise": [-1, 0, 1],
    "score": [550, 575, 600, 625, 650],
    "debt / income": [0.3, 0.5],
    "region": [["north", "coast"], ["east"]],
    "cross(visits, calls)": CORNER,
}


@pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
@pytest.mark.parametrize("make", [Scorecard, StrongClassifier, StrongRegressor, StrongFeatures])
def test_bins_are_obeyed_exactly(make, tmp_path):
    estimator = make(bins=BINS, special={"score": [-9]}, monotone={"noise": 0}).fit(X, y)
    for _ in range(2):
        for name in ("noise", "score", "debt / income"):
            assert named(estimator, name).cells.cuts.tolist() == BINS[name]
            assert named(estimator, name).origin is None
        assert named(estimator, "region").cells.labels()[:3] == ["coast, north", "east", "hills, south, west"]
        parts = estimator.contributions(X)
        corner = (X.visits >= 6) * (1 + (X.calls >= 600))
        assert parts["cross(visits, calls)"].groupby(corner).nunique().tolist() == [1, 1, 1]
        for name in ("noise", "score", "region"):
            assert sum(name in variable.columns for variable in estimator.variables_) == 1
        estimator.refit(*applicants(2000, seed=1))
    estimator.save(tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").margin(X), estimator.margin(X))


def test_many_manual_bins_stay_steps_when_the_search_sees_only_a_sample():
    cuts = list(range(20, 80, 3))
    model = StrongClassifier(bins={"age": cuts, "region": [["north"]]}, search_rows=500, max_rounds=1).fit(X, y)
    assert named(model, "age").cells.cuts.tolist() == cuts and named(model, "age").origin is None
    assert named(model, "region").cells.count == 2


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
def test_bins_for_every_column(make):
    assert named(make(bins={0: [600]}).fit(X[["score"]].to_numpy(), y), "x0").cells.cuts.tolist() == [600]


def test_an_unedited_file_gives_the_same_card_and_an_edited_one_is_obeyed(tmp_path):
    table = X.rename(columns={"score": 'sc"ore\\ 分', "visits": "my visits"}).replace({"north": 'n"\n#\x7f'})
    card, path = Scorecard().fit(table, y), tmp_path / "bins.toml"
    card.write_bins(path)
    assert Scorecard(bins=path).fit(table, y).card() == card.card()
    lines = [line for line in path.read_text().splitlines() if not line.startswith('"sc')]
    path.write_text("\n".join(lines))
    assert len(Scorecard(bins=path).fit(table, y).variables_) == len(card.variables_) - 1
    path.write_text("\n".join([*lines, "'sc\"ore\\ 分' = [580, 620]"]).replace("only = true", "only = false"))
    assert named(Scorecard(bins=str(path)).fit(table, y), 'sc"ore\\ 分').cells.cuts.tolist() == [580, 620]


def test_another_models_file_starts_as_comments(tmp_path):
    model, path = StrongClassifier(max_rounds=1).fit(X, y), tmp_path / "bins.toml"
    model.write_bins(path)
    assert tomllib.loads(path.read_text()) == {"bins": {}}
    head, entries = path.read_text().split("\n[bins]\n")
    path.write_text(head + "\n[bins]\n" + entries.replace("# ", ""))
    again = StrongClassifier(bins=path, max_rounds=1).fit(X, y)
    assert np.array_equal(named(again, "score").cells.cuts, named(model, "score").cells.cuts)


def test_a_card_says_which_of_its_rules_manual_bins_break():
    with pytest.warns(StrongvarWarning) as caught:
        card = Scorecard(bins={"age": [19, 25, 30, 35, 40, 45, 50, 55, 60]}, max_variables=1).fit(X, y)
    said = [str(warning.message) for warning in caught]
    for breach in ("10 bins, more than max_bins", "below min_bin_share or min_bin_events: [-inf, 19)", "not monotone"):
        assert any(breach in sentence for sentence in said)
    assert set(said) <= set(card.trace_.notices)


def test_a_card_refuses_bins_against_a_constraint():
    with pytest.raises(InputError, match=r"refused: the event rate is .* against the monotone constraint"):
        Scorecard(bins={"age": [30, 65]}, monotone={"age": -1}).fit(X, y)


def test_levels_are_read_as_the_column_reads_them():
    table = pd.DataFrame({"grade": X.region.astype("category").cat.codes})
    card = Scorecard(categorical=["grade"], bins={"grade": [[0, "2"], [1.0]]}).fit(table, y)
    assert card.variables_[0].cells.labels()[:3] == ["0, 2", "1", "3, 4, 5"]


@pytest.mark.parametrize(
    ("bins", "reason"),
    [
        ({"age": [40, 30]}, "cuts must rise, but 30 follows 40"),
        ({"age": [40, 40]}, "cuts must rise"),
        ({"age": [40, "old"]}, "a cut must be a number, not 'old'"),
        ({"age": [np.nan]}, "a cut must be a number"),
        ({"age": 40}, "a number takes a list of cuts"),
        ({"age": [40, 200]}, r"no training row falls in \[200, inf\)"),
        ({"age": np.linspace(20, 70, 200)}, "at most 150 bins"),
        ({"agee": [40]}, "'agee' is no column; the nearest name is 'age'"),
        ({"region": ["north", "south"]}, "takes a list of groups"),
        ({"region": [["north"], ["north", "east"]]}, "'north' is in two groups"),
        ({"region": [["nort"]]}, "no training row has 'nort' in 'region'; the nearest name is 'north'"),
        ({"region": [[None]]}, "missing values have a bin of their own"),
        ({"region": [[]]}, "group 1 is empty"),
        ({"count(region)": [10]}, "manual bins are for a column"),
        ({"cross(visits, calls)": CORNER[:2]}, r"no rectangle holds \[6, inf\) with \[600, inf\)"),
        ({"cross(visits, calls)": [*CORNER, {"calls": [0, 5]}]}, "more than one rectangle holds"),
        ({"cross(visits, calls)": [{"age": [0, 5]}]}, "each rectangle maps 'visits' and 'calls'"),
        ({"cross(visits, calls)": [{"calls": [5]}]}, r"side is \[from, below\]"),
        ({"cross(age, region)": [{"region": ["north"]}]}, "no rectangle holds"),
        ("no such file.toml", "cannot read the bins file"),
        ([40], "bins must map"),
    ],
)
def test_refusals_give_the_reason(bins, reason):
    with pytest.raises(InputError, match=reason):
        StrongClassifier(bins=bins).fit(X[:600], y[:600])


@pytest.mark.parametrize(
    ("text", "reason"),
    [("[bins]\nage = [1,,2]", "line 2"), ("age = [30]", "has 'age' outside it"), ("only = true", "lists no variable")],
)
def test_a_damaged_file_is_refused(text, reason, tmp_path):
    (tmp_path / "bins.toml").write_text(text)
    with pytest.raises(InputError, match=reason):
        Scorecard(bins=tmp_path / "bins.toml").fit(X[:600], y[:600])
