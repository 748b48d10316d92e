"""Edited models, and those of texts, places and each loss, on every engine."""

from functools import cache

import pandas as pd
import pyarrow as pa
import pytest

from strongvar import Scorecard, StrongClassifier, StrongRegressor
from tests.applicants import applicants
from tests.policies import LOSSES, homes, policies, purposes
from tests.random_models import assert_same_outputs

KINDS = ["edited card", "edited", "texts", "places", "spellings", "dates", *LOSSES]
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@cache
def case(kind):
    """The model, and rows to score."""
    if kind.startswith("edited"):
        (X, y), rows = applicants(3000), applicants(200, 1)[0]
        model = (Scorecard if kind == "edited card" else StrongClassifier)(special={"score": [-9]}).fit(X, y)
        model.edit(X, y, drop=["age"], add=["age / 10"], blanks="neutral", points={"score": {"at most": 1}})
        words = {
            "score": {"reason": "Low", "code": "07"},
            "score in [-inf, 550)": "It's low",
            "region is coast": {"code": "C"},
        }
        model.reword(words | {"debt / income in [0.5, inf)": "Much debt"}).choose_cutoff(X, y, approval_rate=0.6)
    elif kind == "texts":
        model, rows = StrongClassifier().fit(*purposes()[:2]), purposes(40, 1)[0]
        rows.loc[:5, "purpose"] = [None, " ", "007", "GAMBLING", "_wedding_%'", "school  fees\u3000装修赌博"]
    elif kind == "spellings":
        X, y = applicants(3000)
        spellings = ["Süd", "Süd", "SÜD", "Ｓüd", "Su\u0308d"]
        X = X[["age"]].assign(side=[spellings[at % 5] if bad else "North" for at, bad in enumerate(y)])
        model, rows = StrongClassifier().fit(X, y), X[:8].assign(side=[*spellings, "süd", "NORTH", "new"])
    elif kind == "dates":
        X, y = applicants(3000)
        days = [f"{1995 + at % 20 + 8 * bad}-03-01" if at % 9 else "9999-12-31" for at, bad in enumerate(y)]
        model = StrongClassifier(numeric=["closed"]).fit(X[["age"]].assign(closed=days), y)
        days = ["9999-12-31", "2999-01-01", "1900-01-01", "1970-01-01", "1971-01-01", "2040-01-01", None]
        rows = X[["age"]][:7].assign(closed=pd.Series(days, dtype="datetime64[us]"))
    elif kind == "places":
        model, rows = StrongRegressor().fit(*homes(20_000)[:2]), homes(40, 1)[0]
        rows.loc[:3, "lat"] = [float("nan"), 0.0, 1e300, -91.0]
    else:
        model = StrongRegressor(loss=kind, exposure_column="years").fit(*policies(kind)[:2])
        rows = policies(kind, 40, 1)[0]
    return model.model_, pa.Table.from_pandas(rows)


@pytest.mark.parametrize("kind", KINDS)
def test_every_engine_gives_the_librarys_scores(engine, kind):
    model, rows = case(kind)
    assert_same_outputs(engine.score(model, rows), model.predict_columns(rows, model.includes))


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_a_single_record(kind):
    model, rows = case(kind)
    records = [model.predict_record(record, model.includes) for record in rows.to_pylist()]
    assert_same_outputs(
        {name: [r[name] for r in records] for name in records[0]}, model.predict_columns(rows, model.includes)
    )


def test_a_scorecards_lines_add_up_to_its_points(engine):
    model, rows = case("edited card")
    got = engine.score(model, rows, include=["margin", "points", "card"])
    lines = [got[name] for name in ("base_points", *(f"points_{v.name}" for v in model.variables))]
    assert [sum(line) for line in zip(*lines, strict=True)] == list(got["points"]) == model.points(rows).tolist()
