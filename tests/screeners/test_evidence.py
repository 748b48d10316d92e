from dataclasses import replace

import numpy as np
import pytest

from strongvar import StrongClassifier
from strongvar.screeners import Evidence
from strongvar.search.stage import Stage


class Stale:
    """Proposes `a` in place of two variables that are not in the model, as a candidate of an earlier round may."""

    def __init__(self, with_company):
        self.with_company = with_company

    def propose(self, state):
        a, b, c, d = map(state.column, "abcd")
        gone = replace(c, parts=(b, c)), d
        return [replace(a, replaces=gone, company=(b,) if self.with_company else ())]


@pytest.mark.parametrize("with_company", [False, True])
def test_a_candidate_whose_rivals_have_left_is_judged_on_its_own(with_company):
    rng = np.random.default_rng(0)
    X = dict(zip("abcd", rng.normal(size=(4, 1000)), strict=True))
    y = 2 * X["a"] + rng.logistic(size=1000) > 0
    model = StrongClassifier(stages=[Stage(Stale(with_company), Evidence())]).fit(X, y)
    assert [variable.formula for variable in model.variables_] == ["a"]
