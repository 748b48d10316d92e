import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from strongvar import InputError, LofoSelector, StrongRegressor, fit_job
from strongvar.datasets.streaming import ParquetDataset
from strongvar.training.outliers import Fence

RNG = np.random.default_rng(0)
X = RNG.normal(size=(6000, 6))
Y = X[:, :3] @ [1, 0.8, -0.6] + RNG.normal(size=6000) + 10


def spoiled(*values):
    y = Y[:3000].copy()
    y[7 : 7 + len(values)] = values
    return y


@pytest.mark.parametrize("values", [[9999], [-1e200], [9999, 1e7, -500], [9999] * 12])
def test_the_variables_are_still_found_and_the_row_is_named(values):
    fit = StrongRegressor().fit(X[:3000], spoiled(*values))
    assert fit.score(X[3000:], Y[3000:]) > 0.63
    assert f"{values[0]:.10g} in row 7" in fit.notices_[0]


def test_so_it_is_in_a_job_a_refit_and_a_selector(tmp_path):
    outcome = fit_job(StrongRegressor(), X[:3000], spoiled(*[9999] * 10), tmp_path)
    assert outcome.metrics["held-out"]["R²"] > 0.45 and "9999 in row 7" in outcome.notices[0]
    again = StrongRegressor().refit(X[:3000], spoiled(9999), model=outcome.model)
    assert again.score(X[3000:], Y[3000:]) > 0.63 and "9999 in row 7" in again.notices_[0]
    assert LofoSelector().fit(X[:3000], spoiled(9999)).selected_ == ["x0", "x1", "x2"]


def test_so_it_is_in_a_row_that_the_sample_lacks(tmp_path):
    pq.write_table(pa.table({"a": X[:3000, 0], "b": X[:3000, 1], "y": spoiled(1e9)}), tmp_path / "rows.parquet")
    fit = StrongRegressor(search_rows=200).fit(ParquetDataset(tmp_path / "rows.parquet"), "y")
    assert fit.score({"a": X[3000:, 0], "b": X[3000:, 1]}, Y[3000:]) > 0.5
    assert "1000000000 in data row 8" in fit.notices_[0]


def test_a_heavy_tail_or_a_few_claims_among_zeros_are_no_outliers():
    rng = np.random.default_rng(0)
    claims = [rng.lognormal(0, 1.5, 5000) * (rng.random(5000) < share) for share in [1, 0.05, 0.002] * 30]
    assert sum(Fence.around(y).outside(y).any() for y in claims) <= 2


def test_a_target_too_large_to_square_is_refused_by_its_row():
    assert StrongRegressor().fit(X, Y * 1e130).score(X, Y * 1e130) > 0.63
    with pytest.raises(InputError, match=r"in row \d+, beyond 1e\+140: use a larger unit"):
        StrongRegressor().fit(X, Y * 1e200)
