import pytest

from strongvar.formula.identity import identity_of
from strongvar.table import Column

COLUMNS = {name: Column(name, "number") for name in "abc"}
COLUMNS |= {"job": Column("job", "category"), "at": Column("at", "date"), "net pay": Column("net pay", "number")}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a + b", "b+a"),
        ("a - b - c", "a - (c + b)"),
        ("(a + b) / c", "(b + a) / c"),
        ("a * b / c", "b / c * a"),
        ("a < 3 and b >= 2", "2 <= b and a < 3.0"),
        ("1 <= a < 2", "a < 2 and a >= 1"),
        ('job in ("x", "y") and a is missing', 'a is missing and job in ("y", "x")'),
        ('job = "x"', 'job in ("x")'),
        ("cross(a, job)", "cross(job, a)"),
        ("subscore(a, b, c)", "subscore(c, a, b)"),
        ("abs(max(a, b))", "abs(max(b, a))"),
        ("net pay", '"net pay"'),
    ],
)
def test_the_order_of_writing_makes_no_other_formula(one, other):
    assert identity_of(one, COLUMNS) == identity_of(other, COLUMNS)


def test_other_formulas_of_the_same_parts_differ():
    texts = ["a - b", "b - a", "a / b", "b / a", "a + b", "a + b + b", "(a + b) * c", "a + b * c", "a < b", "b < a"]
    texts += ["a < 3 and b > 2", "a < 2 and b > 3", "a < 4 and b > 2", "a <= 3 and b > 2", "0.5 * a", "0.7 * a"]
    texts += ["trend(a, b, c)", "trend(c, b, a)", "coalesce(a, b)", "coalesce(b, a)", "month(at)", "hour(at)"]
    texts += ["count_above(0, a, b)", "count_above(1, a, b)", "min(a, b)", "max(a, b)", "woe(job)", "count(job)"]
    texts += ['job = "x"', 'job != "x"', 'job = "y"', "a is missing", "a is not missing", "job is missing", "a", "job"]
    assert len({identity_of(text, COLUMNS) for text in texts}) == len(texts)
