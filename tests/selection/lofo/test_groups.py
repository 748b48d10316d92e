import numpy as np
import pandas as pd
import pytest

from strongvar import InputError
from strongvar.selection.lofo import make_groups
from tests.selection_tables import labelled, linear


def test_near_duplicates_of_any_kind_are_grouped():
    rng = np.random.default_rng(0)
    x, grade = rng.normal(size=1000), rng.integers(0, 8, 1000)
    X = pd.DataFrame({"x": x, "loose": x + rng.normal(size=1000), "falling": -np.exp(x + 0.05 * rng.normal(size=1000))})
    X["grade"], X["school"] = grade + 0.5, np.array(list("qwertyui"))[np.where(rng.random(1000) < 0.01, 0, grade)]
    X["user"], X["device"] = (np.char.add("u", rng.integers(0, 700, 1000).astype(str)) for _ in range(2))
    groups = make_groups(labelled(X, x > 0))
    assert [group.name for group in groups] == ["x & falling", "loose", "grade & school", "user", "device"]


def test_the_columns_of_an_identity_are_grouped():
    X, y = linear(500)
    X = X.assign(total=(X.a + X.c + 7).round(3)).join(pd.get_dummies(np.arange(500) % 3, prefix="is"))
    X.loc[0, ["b", "n1", "n2"]] = 1e9
    X.loc[1:50, ["a", "total"]] = np.nan
    groups = make_groups(labelled(X, y))
    assert [group.name for group in groups] == ["a & c & total", "b", "n1", "n2", "is_0 & is_1 & is_2"]


def test_a_named_group_takes_in_its_near_duplicates():
    X, y = linear(300)
    groups = make_groups(labelled(X.assign(twice=2 * X.a), y), named={"ab": ["a", "b"]})
    assert (groups[0].name, groups[0].columns, len(groups)) == ("ab", ["a", "b", "twice"], 4)


@pytest.mark.parametrize(
    ("named", "message"), [({"g": []}, "no columns"), ({"g": ["z"]}, "'z'"), ({"g": ["a"], "h": ["a"]}, "two groups")]
)
def test_bad_groups_are_named(named, message):
    with pytest.raises(InputError, match=message):
        make_groups(labelled(*linear(50)), named=named)


def test_a_group_is_related_where_its_relevance_is_beyond_chance():
    assert [group.name for group in make_groups(labelled(*linear())) if group.related] == ["a", "b", "c"]


def test_a_noisy_copy_is_related_but_adds_nothing():
    X, y = linear()
    groups = make_groups(labelled(X.assign(echo=X.a + X.n1)[["echo", "a", "b", "c", "n2"]], y))
    assert [(group.name, group.adds) for group in groups if group.related] == [
        ("echo", False),
        *((name, True) for name in "abc"),
    ]
