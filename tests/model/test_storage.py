import copy
import json
import pickle
import random
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from strongvar import InputError, ModelFileError, Scorecard, StrongClassifier, load, make_report
from strongvar import formula as f
from strongvar.model import Model, Output, dumps, loads, storage
from strongvar.table import Column
from tests.planted import mixed, target
from tests.random_models import CLASSES, KINDS, assert_same_outputs, random_model, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

SAVED = Path(__file__).parent / "saved"


def encoder(*formulas):
    return Model(("x",), (Column("x", "number"),), None, tuple(Output(f"o{at}", x) for at, x in enumerate(formulas)))


@pytest.mark.parametrize("kind", KINDS)
def test_saving_changes_neither_scores_nor_text(kind, tmp_path):
    model, rows = random_model(1, kind), random_rows(1)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert dumps(loaded) == dumps(model) == (tmp_path / "model.json").read_text(encoding="utf-8")
    after = loaded.predict_columns(rows, ["variables"])
    for name, before in model.predict_columns(rows, ["variables"]).items():
        np.testing.assert_array_equal(after[name], before)


def test_a_version_1_file_still_gives_its_scores():
    model = load(SAVED / "version_1.json")
    stored = json.loads((SAVED / "version_1_scores.json").read_text(encoding="utf-8"))
    assert {node.op for node in f.walk(model.formulas)} >= set(stored["operators"])
    got = model.predict_columns(stored["records"], ["margin"])
    assert_same_outputs({name: x for name, x in stored["outputs"].items() if not name.startswith("reason")}, got)


def test_the_file_is_strict_readable_json():
    model = random_model(0)
    text = dumps(model)
    document = json.loads(text, parse_constant=pytest.fail)
    assert [entry["text"] for entry in document["head"]["variables"]] == [v.formula for v in model.variables]
    assert "年收入" in text
    assert not any(line.strip(" ,").lstrip("-")[0].isdigit() for line in text.splitlines())


@pytest.mark.parametrize("seed", range(len(CLASSES["binary"])))
def test_labels_keep_their_type(seed):
    classes = loads(dumps(random_model(seed))).head.classes
    assert [(type(label), label) for label in classes] == [(type(label), label) for label in CLASSES["binary"][seed]]


def test_equal_nodes_are_stored_once():
    first, second = (f.Log((f.Source((), "x"),)) for _ in range(2))
    loaded = loads(dumps(encoder(first, second)))
    assert loaded.outputs[0].formula is loaded.outputs[1].formula


def test_infinite_cuts_and_missing_values_survive():
    bins = f.Bins((f.Source((), "x"),), np.array([0, np.inf]), (-np.inf,))
    loaded = loads(dumps(encoder(f.Lookup((bins,), np.array([1, 2, 3, 4, np.nan])))))
    got = loaded.transform(np.array([[-1], [1], [np.inf], [-np.inf], [np.nan]]))
    np.testing.assert_array_equal(got[:, 0], [1, 2, 3, 4, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b"\x80\x04pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"format": "strongvar", "version": 1, "about": NaN}', "holds NaN"),
        (b'{"format": "strongvar", "version": 1, "about": "\\ud800"}', "not valid JSON"),
        (b"[1]", "not a strongvar model"),
        (b'{"format": "strongvar", "version": 4}', "version 4, from a newer strongvar"),
        (b'{"format": "strongvar", "version": "1"}', "format version"),
        (b'{"format": "strongvar", "version": 1, "columns": [], "nodes": [{"op": "exec"}]}', "operator 'exec'"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_a_clear_error(content, message, tmp_path):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(ModelFileError, match=f"bad.json.*{message}"):
        load(tmp_path / "bad.json")


def test_an_absent_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(ModelFileError, match="No such file"):
        load(tmp_path / "none.json")
    monkeypatch.setattr(storage, "LARGEST_FILE", 1000)
    with pytest.raises(ModelFileError, match="limit for a model file"):
        load(SAVED / "version_1.json")


@pytest.mark.parametrize(("op", "arity", "message"), [("log", 1, "nested more than 64"), ("add", 2, "100,000 parts")])
def test_deep_and_exploding_formulas_are_refused(op, arity, message):
    document = json.loads(dumps(encoder(f.Source((), "x"))))
    document["nodes"] += [{"id": at + 1, "op": op, "args": [at] * arity} for at in range(5000)]
    document["outputs"][0]["formula"] = 5000
    with pytest.raises(ModelFileError, match=message):
        loads(json.dumps(document))


def test_a_model_that_could_not_be_loaded_leaves_the_earlier_file(tmp_path):
    model, path = random_model(0), tmp_path / "model.json"
    model.save(path)
    with pytest.raises(ModelFileError, match="finite intercepts"):
        replace(model, head=replace(model.head, intercept=np.array([np.nan]))).save(path)
    assert path.read_text(encoding="utf-8") == dumps(model)
    assert list(tmp_path.iterdir()) == [path]


def mutate(document, rng):
    parent = document
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if parent is document and rng.random() < 0.7:
            key = rng.choice(["nodes", "head"])
        if not isinstance(parent[key], dict | list) or not parent[key] or rng.random() < 0.1:
            break
        parent = parent[key]
        if "variables" in parent and rng.random() < 0.7:
            parent = parent["variables"]
    junk = [None, True, -1, 0, 1, 3, 10**30, 10**400, 0.5, 1e308, "", "inf", "debt", [], [0], [[]], {}, [None]]
    if rng.random() < 0.15:
        del parent[key]
    elif isinstance(parent, list) and rng.random() < 0.3:
        parent.insert(key, parent[key])
    elif key == "op":
        parent[key] = rng.choice(sorted(f.OPERATORS))
    else:
        parent[key] = rng.randrange(40) if type(parent[key]) is int and rng.random() < 0.7 else rng.choice(junk)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_mutated_file_gives_a_clear_error_or_a_model_that_scores(kind):
    text, rows, rng, refused = dumps(random_model(3, kind)), random_rows(3, 40), random.Random(kind), []
    for _ in range(80):
        document = json.loads(text)
        mutate(document, rng)
        try:
            model = loads(json.dumps(document))
        except ModelFileError as error:
            refused.append(str(error))
            continue
        try:
            outputs = model.predict_columns(rows)
        except InputError:
            continue  # A column's changed type may not suit these rows.
        assert model.head is None or np.isfinite(next(iter(outputs.values()))).all()
    assert 20 < len(refused) < 80
    assert all("\n" not in message and len(message) < 300 for message in refused)


def test_a_model_pickles_and_copies_after_scoring():
    model, rows = random_model(2, "scorecard"), random_rows(2, 20)
    fresh = len(pickle.dumps(model))
    expected, record = model.predict_columns(rows), rows.to_pylist()[0]
    answer = model.predict_record(record)
    assert len(pickle.dumps(model)) == fresh
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_same_outputs(twin.predict_columns(rows), expected)
        assert twin.predict_record(record) == answer


def test_loading_and_scoring_import_no_fitting_library():
    script = """
import json, sys, strongvar
model = strongvar.load(sys.argv[1] + "/version_1.json")
records = json.load(open(sys.argv[1] + "/version_1_scores.json", encoding="utf-8"))["records"]
model.predict_proba(records), model.predict_record(records[0])
print([name for name in ("numba", "sklearn", "lightgbm", "scipy") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", script, SAVED], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


@pytest.mark.parametrize("name", ["classifier", "scorecard"])
def test_a_fitted_version_1_model_keeps_its_scores_and_can_be_refitted(name):
    stored = json.loads((SAVED / "version_1_fitted_scores.json").read_text(encoding="utf-8"))
    model = load(SAVED / f"version_1_{name}.json")
    for policy, expected in stored[name].items():
        for opened in (model, loads(dumps(model))):
            with warnings.catch_warnings(action="ignore"):
                assert_same_outputs(
                    expected, opened.configure(unseen=policy).predict_columns(stored["records"], ["margin"])
                )
    kinds = {node.kind for node in f.walk(model.formulas) if isinstance(node, f.Lookup)}
    assert kinds == ({"woe", "count", "mean", "order"} if name == "classifier" else set())
    X, margin = mixed(3000, seed=5)
    again = (Scorecard if name == "scorecard" else StrongClassifier)().refit(X, target("binary", margin), model=model)
    X, margin = mixed(3000, seed=6)
    assert np.corrcoef(again.margin(X), margin)[0, 1] > np.corrcoef(model.margin(X), margin)[0, 1] - 0.005
    assert "s17" not in make_report(model, X[:300], target("binary", margin)[:300]).html


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["about"].update(form=3),
        lambda model: model["about"].update(rows="many"),
        lambda model: model["about"].update(edits=7),
        lambda model: model["about"].update(baseline=[]),
        lambda model: model["about"]["baseline"].pop("new"),
        lambda model: model["about"]["baseline"]["new"]["scores"][0].pop(),
        lambda model: model["about"]["baseline"].update(metrics={"held-out": 1}),
        lambda model: model["head"]["variables"][0]["smoothing"].update(direction="up"),
        lambda model: model["head"]["variables"][0]["smoothing"].update(rises=[[0, 99]]),
        lambda model: model["head"]["variables"][0]["smoothing"].pop("woe"),
    ],
)
def test_damaged_facts_about_the_fit_are_refused_at_load(damage):
    document = json.loads((SAVED / "version_1_scorecard.json").read_text(encoding="utf-8"))
    damage(document)
    with pytest.raises(ModelFileError, match=r"damaged: .*(about|record|card|direction)"):
        loads(json.dumps(document))
