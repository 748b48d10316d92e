import numpy as np
import pandas as pd
import pytest

from strongvar import Scorecard, StrongClassifier, fit_job, make_report, monitor
from strongvar.table import Hints, infer_schema
from tests.inputs.loans import ESTIMATORS, make, used
from tests.planted import events

RNG = np.random.default_rng(0)
WHO = RNG.integers(0, 200, 2000)
DIGITS = [str(number) for number in RNG.integers(10**14, 10**15, 200)]


def card(digits):
    """With its check digit."""
    doubled = sum(sum(divmod(2 * int(d), 10)) for d in f"4{digits[:14]}"[::2]) + sum(map(int, digits[:14:2]))
    return f"4{digits[:14]}{-doubled % 10}"


PERSONAL = {
    "mail": ("contact", lambda d: f"p{d[:5]}@mail.test"),
    "mail with a name": ("sender", lambda d: f"Jo <Jo.{d[:5]}@Mail.Test>"),
    "mail among words": ("channel", lambda d: f"p{d[:5]}@mail.test" if d[-1] == "0" else "branch"),
    "international phone": ("a", lambda d: f"+44 20 {d[:4]} {d[4:8]}"),
    "compact phone": ("a", lambda d: f"+86{d[:11]}"),
    "american phone": ("a", lambda d: f"({d[:3]}) {d[3:6]}-{d[6:10]}"),
    "phone as a number": ("mobile_no", lambda d: int(d[:10])),
    "card": ("a", card),
    "card as a number": ("a", lambda d: int(card(d))),
    "card in groups": ("a", lambda d: " ".join(card(d)[at : at + 4] for at in (0, 4, 8, 12))),
    "iban": ("a", lambda d: f"DE44{d}123"),
    "social security": ("a", lambda d: f"{d[:3]}-{d[3:5]}-{d[5:9]}"),
    "social security as a number": ("SSN", lambda d: int(d[:9])),
    "national id": ("nationalId", lambda d: f"X{d[:8]}"),
    "resident id": ("a", lambda d: f"11010519{d[0]}00101{d[1:4]}X"),
}
ORDINARY = {
    "amount": ("a", lambda d: int(d[:10])),
    "spend on phones": ("mobile_spend", lambda d: int(d[:7])),
    "data used": ("mobile_data", lambda d: int(d[: 7 + int(d[-1]) % 5])),
    "flag": ("FLAG_PHONE", lambda d: int(d[0]) % 2),
    "days": ("DAYS_LAST_PHONE_CHANGE", lambda d: -int(d[:4])),
    "product code": ("a", lambda d: f"{d[:4]}-{d[4:7]}"),
    "postcode": ("a", lambda d: f"0{d[:4]}"),
    "date": ("a", lambda d: f"201{d[0]}-0{d[1].replace('0', '1')}-1{d[2]}"),
    "spaced amount": ("a", lambda d: f"{d[:3]} {d[3:6]} {d[6:9]}"),
    "signed amount": ("a", lambda d: f"+{d[:7]}.{d[7:9]}"),
    "hash": ("a", lambda d: f"{int(d):x}"[:8] + "f"),
    "handle": ("a", lambda d: f"@shop{d[:3]}"),
    "milliseconds": ("a", lambda d: int(f"16{d[:11]}")),
}


def column(spelling):
    name, spell = spelling
    return pd.DataFrame({name: [spell(DIGITS[k]) for k in WHO]})


@pytest.mark.parametrize("kind", PERSONAL)
def test_identifiers_are_left_out_unless_declared(kind):
    X = column(PERSONAL[kind])
    for frame in (X, X.astype("category"), X.astype(object)):
        assert infer_schema(frame, Hints()).left_out[X.columns[0]].startswith("personal data")
    assert not infer_schema(X, Hints(categorical=list(X))).left_out


@pytest.mark.parametrize("kind", ORDINARY)
def test_their_likes_are_kept(kind):
    assert not infer_schema(column(ORDINARY[kind]), Hints()).left_out


def customers():
    rng = np.random.default_rng(1)
    X = column(PERSONAL["mail"]).assign(x=rng.normal(size=2000))
    return X, events(rng, X.x + rng.normal(size=200)[WHO])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_estimator_reads_them(name):
    assert used(make(name).fit(*customers())) == {"x"}


def test_no_output_holds_an_address(tmp_path):
    outcome = fit_job(StrongClassifier(), *customers(), tmp_path, segments=["contact"])
    texts = [outcome.model.to_sql("t"), outcome.model.to_python(), *(path.read_text() for path in outcome.files)]
    assert not any("@mail.test" in text for text in texts)
    assert any("holds mail addresses" in notice for notice in outcome.notices)


@pytest.mark.parametrize("formula", ["surname", "woe(surname)", "cross(surname, x)", None])
def test_no_report_names_a_level_of_fewer_than_ten_rows(formula, tmp_path):
    rng = np.random.default_rng(0)
    names = np.array(["Smith", "Jones", "Brown"] * 600 + [f"Zq{k}" for k in range(40)] * 5)
    X = pd.DataFrame({"surname": names, "x": rng.normal(size=2000)})
    y = events(rng, 2 * (names == "Smith") * (1 + (X.x > 0)) - 2)
    estimator = StrongClassifier(formulas=[formula]) if formula else Scorecard(force=["surname"])
    outcome = fit_job(estimator, X, y, tmp_path, segments=["surname"])
    for report in (outcome.report, make_report(outcome.model, X, y), monitor(outcome.model, X)):
        assert "Zq" not in report.html + repr(report.summary)
    assert "Smith" in outcome.report.html
