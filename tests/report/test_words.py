import numpy as np

from strongvar.formula import Bins, Cross, Levels, Lookup, Source, Statistic
from strongvar.model import Model
from strongvar.model.labels import cell_labels
from strongvar.report.words import glossary
from strongvar.table import Column

COLUMNS = (Column("x", "number"), Column("day", "date"), Column("job", "category"))
JOBS = Levels((Source((), "job"),), ("clerk", "nurse", "pilot"))
MODEL = Model(("x", "day", "job"), COLUMNS)


def test_a_cut_is_written_exactly_and_on_its_own_side():
    bins = Bins((Source((), "x"),), np.array([0.1 + 0.2, 20000.0]), (-9.0,))
    cut = "0.30000000000000004"
    assert cell_labels(bins, MODEL) == [f"[-inf, {cut})", f"[{cut}, 20000)", "[20000, inf)", "= -9", "missing"]


def test_a_dates_cuts_are_dates():
    bins = Bins((Source((), "day"),), np.array([1704067200.0, 1704110400.0]))
    assert cell_labels(bins, MODEL)[1] == "[2024-01-01, 2024-01-01T12:00)"


def test_an_ordered_axis_names_its_levels():
    order = Bins(
        (Lookup((JOBS,), np.array([0.5, -1.0, 0.7, -2.0, np.nan]), statistic=Statistic("order")),), np.array([0.0])
    )
    cross = Cross((order, Bins((Source((), "x"),), np.array([1.0]))), np.array([[0, 0], [1, 1], [2, 1]]))
    assert cell_labels(cross, MODEL) == [
        "nurse, missing & [-inf, 1)",
        "clerk, pilot & [1, inf)",
        "new level & [1, inf)",
        "other",
    ]


def test_an_encodings_missing_bin_is_a_new_level():
    bins = Bins(
        (Lookup((JOBS,), np.array([3.0, 1.0, 9.0, np.nan, np.nan]), statistic=Statistic("count")),), np.array([2.0])
    )
    assert cell_labels(bins, MODEL)[-1] == "new level"
    assert glossary(bins, MODEL)[0].startswith("count(…) is the number of training rows")
