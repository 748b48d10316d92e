"""Leave-one-feature-out selection, in three parts: making the groups, measuring them, and choosing."""

from strongvar.selection.lofo.aggregator import Counts, Report
from strongvar.selection.lofo.groups import make_groups
from strongvar.selection.lofo.metrics import LofoSettings, measure_groups
from strongvar.selection.ranking import Choice, Group, Metrics, Ranked, choose_groups

__all__ = [
    "Choice",
    "Counts",
    "Group",
    "LofoSettings",
    "Metrics",
    "Ranked",
    "Report",
    "choose_groups",
    "make_groups",
    "measure_groups",
]
