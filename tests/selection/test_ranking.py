import json
import subprocess
import sys

import pytest

from strongvar import InputError
from strongvar.selection.ranking import Group, Metrics, choose_groups

GROUPS = [Group("lucky", ["lucky"]), Group("pair", ["a", "b", "a2"], {"a2": "a"}), Group("id", ["id"], usable=False)]
WITHOUT = {"auc": [[0.7, 0.8, 0.8, 0.8], [0.6] * 4, [0.8] * 4, [0.79] * 4]}
METRICS = Metrics([*GROUPS, Group("small", ["small"])], {"auc": [0.8] * 4}, WITHOUT, WITHOUT)


@pytest.mark.parametrize(
    ("rule", "selected"),
    [
        ({}, ["a", "b", "small"]),
        ({"k": 2}, ["a", "b", "lucky"]),
        ({"k": 9}, ["a", "b", "lucky", "small"]),
        ({"threshold": 0.02}, ["a", "b", "lucky"]),
        ({"k": 3, "threshold": 0.1}, ["a", "b"]),
    ],
)
def test_rules(rule, selected):
    assert choose_groups(METRICS, **rule).selected == selected


def test_any_fall_keeps_a_group_that_is_related_to_the_target():
    groups = [Group("weak", ["weak"], related=True), Group("lucky", ["lucky"]), Group("idle", ["idle"], related=True)]
    without = {"auc": [[0.78, 0.81, 0.79, 0.81]] * 2 + [[0.8] * 4]}
    assert choose_groups(Metrics(groups, {"auc": [0.8] * 4}, without, without)).selected == ["weak"]


def test_a_group_that_adds_to_the_others_goes_only_if_it_clearly_harms_or_no_model_reads_it():
    groups = [Group(name, [name], related=True, adds=name != "echo") for name in ("unlucky", "echo", "harmful", "idle")]
    without = {"auc": [[0.83, 0.83, 0.81, 0.78]] * 2 + [[0.83, 0.82, 0.83, 0.81], [0.8] * 4]}
    assert choose_groups(Metrics(groups, {"auc": [0.8] * 4}, without, without)).selected == ["unlucky"]


def test_a_harm_within_its_error_drops_only_a_group_that_is_unrelated():
    groups = [Group(name, [name], related=name == "related") for name in ("related", "noise")]
    without = {"auc": [[0.83, 0.83, 0.8, 0.76]] * 2}
    assert choose_groups(Metrics(groups, {"auc": [0.8] * 4}, without, without)).selected == ["related"]


def test_metrics_survive_json():
    assert Metrics.from_json(json.loads(json.dumps(METRICS.to_json()))) == METRICS


@pytest.mark.parametrize("rule", [{"k": 0}, {"k": 1.5}, {"threshold": "mean"}, {"metric": "r2"}])
def test_bad_rules_are_named(rule):
    with pytest.raises(InputError, match=next(iter(rule))):
        choose_groups(METRICS, **rule)


def test_choosing_needs_no_heavy_library():
    code = "import sys, strongvar.selection.ranking; assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
