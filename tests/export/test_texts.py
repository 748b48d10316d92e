"""What the exports say and refuse, apart from their scores."""

import ast
import sqlite3
import sys
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pytest

from strongvar import InputError
from strongvar import formula as f
from strongvar.export.dialects import DIALECTS
from strongvar.formula import scalar
from strongvar.model import Model, Output, dumps, loads
from strongvar.table import Column
from tests.export.test_fitted import case
from tests.random_models import random_model

X = f.Source((), "x")


def encoder(formula, kind="number"):
    return Model(("x",), (Column("x", kind),), None, (Output("y", formula),))


@pytest.fixture
def operators():
    """Forgets the operators that a test defines."""
    before = dict(f.OPERATORS)
    yield
    f.OPERATORS.clear()
    f.OPERATORS.update(before)


def test_one_class_makes_an_operator_that_is_saved_and_exported(operators):
    @dataclass(frozen=True, eq=False)
    class Capped(f.Formula):
        cap: float
        op = "capped"

        def compute(self, x):
            return np.where(x > self.cap, self.cap, x)

        def scalar(self, x):
            return scalar.case([(x > self.cap, self.cap)], x)

    model, module = loads(dumps(encoder(Capped((X,), 2.0)))), {}
    exec(model.to_python(), module)
    assert model.predict_record({"x": 5}) == module["predict_record"]({"x": 5}) == {"y": 2}
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 5 AS x")
    assert database.execute(model.to_sql("t", "sqlite")).fetchall() == [(2,)]


@pytest.mark.parametrize("export", [Model.to_pmml, Model.to_python, lambda model: model.to_sql("t")])
def test_an_operator_without_a_portable_form_is_refused_by_name(operators, export):
    class Network(f.Formula):
        op = "network"

    with pytest.raises(InputError, match="operator 'network'"):
        export(encoder(Network((X,))))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_header_lists_each_input_with_its_type(dialect):
    model = case("edited card")[0]
    header = model.to_sql("t", dialect).split("\nWITH ")[0].splitlines()
    assert all(line.startswith("-- ") for line in header)
    assert header.index("-- Outputs:") - header.index("-- Inputs:") - 1 == len(model.needed)
    assert f'--   "region" {DIALECTS[dialect].declared["category"]}' in header


def test_spark_finds_no_variable_to_replace_but_the_unset_one():
    assert "${" not in random_model(1).to_sql("${t}", "spark").replace("$${strongvar.unset}{", "")


def test_the_python_file_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(random_model(0).to_python())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names


def test_the_python_file_names_a_bad_input():
    module = {}
    exec(encoder(X).to_python(), module)
    for record, message in [({"x": "much"}, "column 'x': 'much' is no number"), ({}, "column 'x' is missing")]:
        with pytest.raises(ValueError, match=message):
            module["predict_record"](record)


def test_pmml_fields_have_distinct_names_and_are_defined_before_use():
    defined = []
    for element in ElementTree.fromstring(random_model(0, "multiclass").to_pmml()).iter():
        if element.tag.endswith(("DataField", "DerivedField", "OutputField")):
            defined.append(element.get("name"))
        assert element.get("field") in (None, *defined)
    assert len(set(defined)) == len(defined)


def test_text_that_a_format_cannot_hold_is_refused():
    model = encoder(f.Lookup((f.Levels((X,), ("a\0b",)),), np.zeros(3)), "category")
    with pytest.raises(InputError, match="NUL"):
        model.to_sql("t", "postgresql")
    with pytest.raises(InputError, match="XML cannot hold"):
        model.to_pmml()


def test_columns_that_an_engine_cannot_tell_apart_are_refused():
    with pytest.raises(InputError, match="cannot tell the columns 'x' and 'X' apart"):
        encoder(X).to_sql("t", "duckdb", keep=["X"])


def test_more_outputs_than_an_engine_allows_are_refused():
    model = replace(encoder(X), outputs=tuple(Output(f"y{at}", X) for at in range(1700)))
    with pytest.raises(InputError, match="postgresql allows 1,664"):
        model.to_sql("t", "postgresql")
