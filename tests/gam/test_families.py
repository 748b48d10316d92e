import numpy as np
import pytest

from strongvar.fitting.pipeline import finish, search
from strongvar.gam.families import Family, family_for
from strongvar.model.links import LINKS
from strongvar.search.settings import Settings
from strongvar.training.passes import MemorySource
from strongvar.training.threads import Threads
from tests.planted import noise
from tests.states import rows_of


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_derivatives_are_those_of_the_loss_and_the_residual_is_the_links(classes):
    rng, family = np.random.default_rng(0), family_for(classes)
    y, margins = rng.integers(0, classes or 9, 50).astype(float), rng.normal(size=(family.margins, 50))
    residual, curvature = family.derivatives(y, margins)
    for k, step in enumerate(1e-4 * np.eye(family.margins)):
        below, at, above = (family.values(y, margins + side * step[:, None]) for side in (-1, 0, 1))
        assert residual[k] == pytest.approx((below - above) / 2e-4, abs=1e-6)
        assert curvature[k] == pytest.approx((below + above - 2 * at) / 1e-8, abs=1e-4)
    observed = y == np.arange(classes)[:, None] if classes > 2 else y
    assert residual == pytest.approx(observed - LINKS[family.link].mean(margins))


class Poisson(Family):
    def start(self, y, weight):
        return np.log([np.average(y, weights=weight)])

    def derivatives(self, y, margins):
        return y - np.exp(margins), np.exp(margins)

    def values(self, y, margins):
        return np.exp(margins[0]) - y * margins[0] + y * np.log(y.clip(1)) - y


def test_one_class_is_all_that_the_search_and_the_solvers_need_of_a_new_family():
    rng = np.random.default_rng(0)
    X = noise(rng, 8000).assign(site=[f"s{at}" for at in rng.integers(0, 200, 8000)])
    effects = dict(zip(X.site.unique(), rng.normal(0, 0.5, 200), strict=True))
    truth = 0.5 * X.n0 + 0.4 * np.sign(X.n1 * X.n2) + X.site.map(effects)
    (rows, _), settings, threads = rows_of(X, rng.poisson(np.exp(truth)), "regression"), Settings(), Threads(1)
    model = finish(search(rows, Poisson(), settings, threads), rows, MemorySource(rows, threads), settings)
    assert {name for term in model.terms[:3] for name in term.cells.columns} >= {"n0", "n1", "n2", "site"}
    assert np.abs(model.request().margins(rows)[0] - truth).mean() < 0.15
