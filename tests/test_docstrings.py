"""`help()` on a public class lists its parameters and attributes, and its example runs."""

import doctest
import inspect
from dataclasses import fields

import pandas as pd
import pytest

import strongvar
from strongvar import constructors, screeners
from strongvar.datasets.streaming import ParquetDataset
from strongvar.formula import OPERATORS, Formula
from strongvar.report import Monitor
from strongvar.report.drift import Drift
from strongvar.selection.lofo import Metrics
from tests.inputs.loans import ESTIMATORS, fitted

PUBLIC = {name: getattr(module, name) for module in (strongvar, constructors, screeners) for name in module.__all__}
PUBLIC |= {kind.__name__: kind for kind in (Drift, Formula, Metrics, Monitor, ParquetDataset)}
CLASSES = [name for name, found in PUBLIC.items() if inspect.isclass(found) and not issubclass(found, Exception)]


@pytest.mark.parametrize("name", CLASSES)
def test_every_parameter_is_listed_and_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(PUBLIC[name])
    assert [given for given in inspect.signature(PUBLIC[name]).parameters if given not in text] == []
    X = pd.DataFrame([[debt, income] for debt in range(1, 31) for income in range(1, 31)], columns=["debt", "income"])
    known = PUBLIC | {kind.__name__: kind for kind in OPERATORS.values()} | {"X": X, "y": X.debt > X.income}
    example = doctest.DocTestParser().get_doctest(text, known, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_fitted_attribute_is_listed(name):
    listed = PUBLIC[name].__doc__.partition("Attributes\n")[2].partition("Examples\n")[0]
    attributes = [found for found in vars(fitted(name)) if found.endswith("_") and found != "spec_"]
    assert attributes and [found for found in attributes if found not in listed] == []


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_default_passes_its_own_check(name):
    estimator = PUBLIC[name]()
    assert all(estimator._parameters[field.name].accepts(getattr(estimator, field.name)) for field in fields(estimator))


def test_dir_lists_the_estimators():
    assert set(strongvar.__all__) <= set(dir(strongvar))
