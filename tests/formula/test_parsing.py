import numpy as np
import pandas as pd
import pytest

from strongvar import InputError
from strongvar import formula as f
from strongvar.formula.parsing import parse
from strongvar.table import Column, conform
from tests.random_models import COLUMNS, random_model, random_rows

KNOWN = {name: Column(name, "number", (-9.0,)) for name in ("a", "b", "net pay", "2024", "a-b", "by")}
KNOWN |= {"site": Column("site", "category"), "start": Column("start", "date"), "end": Column("end", "date")}


def read(text):
    return parse(text, KNOWN, {"secret": "excluded"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - 1", 1),
        ("a - (b - 1)", 3),
        ("a + b * 2", 14),
        ("a / b / 2", 0.75),
        ("-a * -2e-1", 1.2),
        ("12/(a-b)", 6),
        ("a * (1 + 1 / 2)", 9),
        ('"net pay" / "2024"', 5),
        ('"a-b" + by', 7),
        ("a-b", 3),
        ("signed_log(b - a)", -np.log(3)),
        ("days(end - start) / 7", 2),
        ("weekday(start)", 1),
        ("a / (b - 4)", np.nan),
        ('a > 5 and b <= 4 and site = "x"', 1),
        ("a > 5 and a / (b - 4) > -1", 0),
        ("(a > 5 and b > 3) * 3 + (a>5 and (b>4 and b<9))", 3),
        ('site in ("y", "x")', 1),
        ('site not in ("y", "x")', 0),
        ("a is missing", 0),
        ("a / (b - 4) is missing and site is not missing", 1),
        ("4 <= b < 5", 1),
        ("4 < b < 5", 0),
    ],
)
def test_values(text, expected):
    row = {"a": 6, "b": 4, "net pay": 10, "2024": 2, "a-b": 3, "by": 4, "site": "x"}
    table = conform(pd.DataFrame([row | {"start": "2024-01-01", "end": "2024-01-15"}]), list(KNOWN.values()))
    for formula in (read(text), read(read(text).text())):
        assert f.Evaluator(table)(formula) == pytest.approx([expected], nan_ok=True)


def test_rules_print_as_they_are_written():
    for text in ('a < 35 and "net pay" >= -2 and site not in ("x", "y, \\"z\\"")', "b is not missing"):
        assert read(text).text() == text
    assert read("18 <= a < 25 and b > 1").text() == "a >= 18 and a < 25 and b > 1"


def test_a_sub_score_may_list_a_thousand_columns():
    columns = {f"x{at}": Column(f"x{at}", "number") for at in range(1000)}
    found = parse(f"subscore({', '.join(columns)})", columns, {})
    assert (found.function, found.columns) == ("subscore", tuple(columns))


def test_special_codes_never_enter_arithmetic():
    assert np.isnan(f.Evaluator(conform(pd.DataFrame({"a": [-9]}), [KNOWN["a"]]))(read("a + 1")))


@pytest.mark.parametrize("seed", range(4))
def test_printed_formulas_read_back_under_hostile_names(seed):
    evaluate = f.Evaluator(conform(random_rows(seed, extreme=0), COLUMNS))
    kinds = (f.Add, f.Subtract, f.Multiply, f.Divide, f.Log, f.DatePart, f.Days)
    plain = (*kinds, f.Source, f.Ordinary, f.Constant)
    nodes = [n for n in f.walk(random_model(seed).formulas) if all(isinstance(part, plain) for part in f.walk([n]))]
    # What a ratio gives over zero is learned from rows, and is no part of its text.
    nodes = [n for n in nodes if not any(getattr(part, "over_zero", None) for part in f.walk([n]))]
    assert {type(node) for node in nodes} >= set(kinds)
    for node in (node for node in nodes if isinstance(node, kinds)):
        again = parse(node.text(), {column.name: column for column in COLUMNS}, {})
        assert again.text() == node.text()
        np.testing.assert_array_equal(evaluate(again), evaluate(node))


@pytest.mark.parametrize(
    ("text", "way"), [("2 * a - b", 1), ("a / -2", -1), ("1 - signed_log(a)", -1), ("a / b", 0), ("1 / a", 0)]
)
def test_directions(text, way):
    assert read(text).direction("a") == way


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a / bb", "'bb' is no column; the nearest name is 'b"),
        ("a / net pay", 'write "net pay" with its quotes'),
        ("a / secret", r"'secret' is left out \(excluded\)"),
        ("a + site", "site is a category"),
        ("cross(a, b) + 1", "is a cross"),
        ("a b", "an operator is missing before 'b'"),
        ("(a + b", "'\\)' is missing at its end"),
        ("a ** 2", "a column is missing before '\\*'"),
        ("", "missing at its end"),
        ('a + "b', "a quote is not closed"),
        ("1 + 2", "reads no column"),
        ("a / 0", "divides by zero"),
        ("a * 1e999", "too large"),
        ("month(a)", r"the form is month\(date\)"),
        ("a > 1 and b", "'and' joins conditions, such as age < 35, and b is none"),
        ("a is known", "'missing' is missing before 'known'"),
        ('a in ("x")', "'in' lists the levels of a category"),
        ("site in (x)", 'as in site in \\("a", "b"\\)'),
        ("subscore(a, b)", "3 or more different number columns"),
        ("subscore(a, b, a)", "3 or more different number columns"),
        ("subscore(a, b, site)", "3 or more different number columns"),
        ("cross(a)", "the form is cross"),
        ("log(a)", "'log' is no function; there are signed_log"),
        ("print('hello')", "'print' is no function"),
        ("(" * 5000 + "a" + ")" * 5000, "at most 100"),
        (3, "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
