import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import chi2_contingency

from strongvar.kernels.families import count_families, pair_statistics, score_families

RNG = np.random.default_rng(0)
STATES = RNG.integers(0, [[3], [4], [2], [2]], (4, 500)).astype(np.uint8)
SIZES, WEIGHT = np.array([3, 4, 2, 2]), RNG.random(500) + 0.5


def table_of(*nodes):
    table = np.zeros(SIZES[list(nodes)])
    np.add.at(table, tuple(STATES[list(nodes)]), WEIGHT)
    return table


def test_tables_equal_a_plain_count():
    maps, sizes = np.tile(np.arange(256, dtype=np.uint8), (2, 4, 1)), np.tile(SIZES, (2, 1))
    counts = np.zeros(2 * 8 * 3)
    count_families(STATES, WEIGHT, maps, sizes, 0, np.array([1]), np.array([2, 3]), np.array([[8, 8]]), counts)
    np.testing.assert_allclose(counts, np.concatenate([table_of(2, 1, 0), table_of(3, 1, 0)], axis=None))


def test_a_score_is_the_best_dirichlet_evidence():
    table, shares, scores = np.array([[30.0, 5], [2, 20], [0, 0], [9, 9]]), np.array([0.55, 0.45]), np.array([-np.inf])
    score_families(table.ravel(), np.array([[4]]), shares, scores)
    evidence = [
        (gammaln(a) - gammaln(a + table.sum(axis=1))).sum() + (gammaln(a * shares + table) - gammaln(a * shares)).sum()
        for a in 2.0 ** np.arange(-3, 13)
    ]
    assert scores[0] == pytest.approx(max(evidence), abs=1e-3)


@pytest.mark.parametrize("pearson", [True, False])
def test_pair_statistics_equal_scipys(pearson):
    def scipys(table, pearson):
        return chi2_contingency(table, correction=False, lambda_=None if pearson else "log-likelihood").statistic

    found = pair_statistics(STATES, SIZES, STATES[3], WEIGHT, 1, pearson)[:, 0]
    synergy = sum(scipys(table, False) for table in table_of(3, 1, 0)) - scipys(table_of(1, 0), False)
    np.testing.assert_allclose(found, [scipys(table_of(1, 0), pearson), 6, synergy, 6])
