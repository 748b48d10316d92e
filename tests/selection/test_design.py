from dataclasses import replace

import numpy as np
import pandas as pd

from strongvar.selection.design import Matrix
from strongvar.table import Column
from tests.selection_tables import labelled


def test_missing_values_and_special_codes_stay_out_of_a_number():
    X = pd.DataFrame({"x": [1.5, 2.5, np.nan, -9, np.inf], "city": ["b", "a", None, "a", "a"]})
    rows = labelled(X, [0, 1, 0, 1, 0])
    columns = {**rows.table.columns, "x": Column("x", "number", (-9.0,))}
    rows = replace(rows, table=replace(rows.table, columns=columns))
    filled = Matrix.learn(rows, ["x", "city"])
    expected = [
        [1.5, 2.5, 2, 2, 2],
        [0, 0, 0, 1, 0],
        [0, 0, 1, 0, 1],
        [0, 1, 0, 1, 1],
        [1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0],
    ]
    np.testing.assert_allclose(filled.read(rows.table).T, expected)
    np.testing.assert_allclose(filled.typical, np.mean(expected, axis=1))
    kept = Matrix.learn(rows, ["x"], keep_missing=True).read(rows.table)
    np.testing.assert_array_equal(kept.T, [[1.5, 2.5, np.nan, np.nan, np.nan], [0, 0, 0, 1, 0]])
