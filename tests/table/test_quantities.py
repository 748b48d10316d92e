import numpy as np
import pytest

from strongvar.table import Column
from strongvar.table.quantities import unit_of

FEW, LARGE, SHARES = np.arange(8.0), np.arange(50.0) * 731, np.linspace(0, 1, 30)


@pytest.mark.parametrize(
    ("name", "values", "unit"),
    [
        ("annual_income", LARGE, "money"),
        ("AMTDUE", LARGE, "money"),
        ("amt_requests", FEW // 3, "count"),
        ("num_days_late", FEW, "count"),
        ("num_cards_at_high_utilisation", FEW, "count"),
        ("inquiries_last_6_months", FEW, "count"),
        ("months_since_arrears", FEW, "duration"),
        ("termdays", FEW * 15, "duration"),
        ("vehicle_age", FEW, "duration"),
        ("applicant_age", FEW + 30, "age"),
        ("loan_rate", SHARES * 20, "share"),
        ("bureau_score", LARGE, "score"),
        ("arrears", FEW - 2, "score"),
        ("floor_area", LARGE, "measure"),
        ("week_number", FEW, "date"),
        ("has_phone", FEW % 2, "flag"),
        ("x17", LARGE, "unknown"),
    ],
)
def test_a_unit_comes_from_the_name_and_the_values(name, values, unit):
    assert unit_of(Column(name, "number"), values) == unit


def test_a_written_unit_decides():
    found = [unit_of(Column("x", "number", **written), LARGE) for written in ({"unit": "$"}, {"percent": True})]
    assert found == ["money", "share"]
