import numpy as np
import pytest
from scipy.optimize import minimize

from strongvar import StrongClassifier, StrongRegressor
from strongvar.gam.additive import Additive
from strongvar.gam.families import family_for
from strongvar.gam.objective import Objective
from strongvar.gam.terms import Term
from strongvar.preprocessing.binning import learn_cells
from tests.planted import noise, target
from tests.source_of_shards import StatelessShards
from tests.states import training_of


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_passes_reach_the_penalised_optimum_of_correlated_terms(task):
    rng = np.random.default_rng(0)
    X = noise(rng, 1500, 2, 1).assign(near=lambda X: X.n0 + 0.3 * rng.normal(size=1500))
    estimator = StrongRegressor() if task == "regression" else StrongClassifier()
    training = training_of(estimator, X, target(task, (X.n0 + X.near - X.n1).to_numpy()))
    rows, loss = training.rows, family_for(len(training.target.classes))
    cells = [learn_cells(column, rows.table.values[name], None, 5, 10) for name, column in rows.table.columns.items()]
    terms = [
        Term(c, np.zeros((loss.margins, c.size)), lambda_=2.0, trend_variances=np.ones(loss.margins)) for c in cells
    ]
    objective, codes = Objective.on(rows, loss), [rows.evaluator()(c) for c in cells]

    def penalised(flat):
        intercept, *tables = np.split(flat.reshape(loss.margins, -1), np.cumsum([1, *(c.size for c in cells[:-1])]), 1)
        margins = intercept + sum(table[:, code] for table, code in zip(tables, codes, strict=True))
        penalties = (term.penalty(table.copy())[0] for term, table in zip(terms, tables, strict=True))
        return objective.values(rows, margins).sum() + sum(penalties)

    model = Additive(StatelessShards(rows, 2), objective, terms, np.zeros(loss.margins))
    model.converge(40)
    found = np.hstack([model.intercept[:, None], *(term.values for term in terms)]).ravel()
    assert penalised(found) - minimize(penalised, found, method="L-BFGS-B").fun < 0.3
