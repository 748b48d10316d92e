"""A latitude and a longitude, as a map and as distances."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

from strongvar import InputError, Scorecard, StrongClassifier, StrongRegressor, fit_job, make_report
from strongvar.formula import Constant, Distance, Source, Tiles, walk
from strongvar.model import dumps, loads
from tests.policies import homes

(X, y, _), (X_NEW, y_new, truth) = homes(), homes(seed=1)


def error(model, rows=X_NEW):
    return np.sqrt(np.mean((model.predict(rows) - truth) ** 2))


@pytest.fixture(scope="module")
def fitted():
    return StrongRegressor().fit(X, y)


def test_a_pair_is_recognised_and_becomes_a_map(fitted):
    on_place = [v for v in fitted.variables_ if {"lat", "lon"} & {*v.columns}]
    assert on_place[0].formula == "place(lat, lon)" and all(
        v.formula.startswith(("place", "distance")) for v in on_place
    )
    assert error(loads(dumps(fitted.model_))) < 0.11 and "it is highest near 52." in on_place[0].sentence
    assert len(on_place[0].plot().collections[0].get_paths()) > 300
    assert "atlas" in next(v for v in make_report(fitted, X, y).summary["variables"] if v["name"] == "place(lat, lon)")


def test_tiles_cover_the_map_and_are_small_where_rows_are_dense(fitted):
    (tiles,) = {node for node in walk(fitted.model_.formulas) if isinstance(node, Tiles)}
    south, west, north, east = tiles.rectangles.T
    areas, cells = (north - south) * (east - west), tiles.compute(X.lat.to_numpy(), X.lon.to_numpy())
    assert areas.sum() == pytest.approx(tiles.height * tiles.width)
    assert ((south[cells] <= X.lat) & (X.lat < north[cells]) & (west[cells] <= X.lon) & (X.lon < east[cells])).all()
    assert areas[cells[(X.lat - 52.5).abs().idxmax()]] > 8 * np.median(areas)


def test_an_unknown_place_has_a_line_of_its_own():
    rows = X.copy()
    rows.loc[:15, ["lat", "lon"]], rows.loc[16:200, "lat"] = 0.0, np.nan
    model = StrongRegressor().fit(rows, y)
    assert error(model) < 0.12
    assert len({*model.contributions(rows[:201])["place(lat, lon)"]}) == 1


def test_the_job_and_a_refit_learn_the_map_again_without_flattering_it(fitted, tmp_path):
    again = StrongRegressor().refit(X, y, model=loads(dumps(fitted.model_)))
    assert max(error(again), error(fit_job(StrongRegressor(), X, y, tmp_path).model)) < error(fitted) + 0.01


@pytest.mark.parametrize("seed", range(3))
def test_places_that_mean_nothing_are_not_used(seed):
    rows = X.assign(**homes(seed=seed + 5)[0][["lat", "lon"]])
    assert [variable.formula for variable in StrongRegressor().fit(rows, y).variables_] == ["rooms"]


def test_distances_are_great_circles_and_are_found_between_two_pairs():
    rng = np.random.default_rng(0)
    points = rng.uniform([-90, -180] * 2, [90, 180] * 2, (200, 4))
    expected = haversine_distances(*np.split(np.radians(points), 2, axis=1)).diagonal() * 6371.0088
    np.testing.assert_allclose(Distance(()).compute(*points.T), expected, 1e-9)
    trips = pd.concat([X[["lat", "lon"]].add_prefix("home_"), X_NEW[["lat", "lon"]].add_prefix("shop_")], axis=1)
    far = rng.logistic(size=len(X)) < Distance(()).compute(*trips.to_numpy().T) / 5 - 5
    for estimator in (StrongClassifier(), Scorecard()):
        assert [v.formula for v in estimator.fit(trips, far).variables_] == [
            "distance(home_lat, home_lon, shop_lat, shop_lon)"
        ]
    assert estimator.reasons(trips).reason_1.dropna().str.startswith("distance(").all()


def test_other_names_can_be_declared_and_a_wrong_pair_is_refused():
    rows, new = (frame.set_axis(["y", "x", "rooms"], axis=1) for frame in (X, X_NEW))
    assert error(StrongRegressor(places=[("y", "x")]).fit(rows, y), new) < 0.11
    forced = StrongClassifier(formulas=["place(y, x)", "distance(y, x, 52.5, 13.4)"], max_variables=2).fit(rows, y > 2)
    assert "place(y, x)" in set(forced.reasons(new).reason_1)
    with pytest.raises(InputError, match="is no place"):
        StrongRegressor(places=[("y", "x")]).fit(rows.assign(y=rows.y * 1000), y)


@pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
@pytest.mark.parametrize("names", [("lat", "lon"), ("north", "east")])
def test_a_failed_geocoding_is_a_missing_place(names):
    rows = X.rename(columns=dict(zip(("lat", "lon"), names, strict=True)))
    model = StrongRegressor(places=[names], formulas=[f"distance({', '.join(names)}, 52, 13)"], max_rounds=1)
    model = model.fit(rows, y).model_
    zero, blank = (rows[:5].assign(**dict.fromkeys(names, x)) for x in (0.0, np.nan))
    assert model.margin(zero).tolist() == model.margin(blank).tolist()
    assert model.predict_record(zero.iloc[0].to_dict()) == model.predict_record(blank.iloc[0].to_dict())


def test_zero_is_a_place_as_a_constant_on_one_side_and_in_older_models():
    north, east, zero = Source((), "north"), Source((), "east"), Constant((), 0.0)
    values = np.array([[0.0, 0], [0, 1], [0, 0], [0, 0]])
    assert np.isnan(Distance((north, east, zero, zero)).compute(*values)).tolist() == [True, False]
    assert Distance((north, east, zero, zero), zero_missing=False).compute(*values)[0] == 0
