"""Leave-one-feature-out selection, in three parts: making the groups, measuring them, and choosing."""

from strongvar.selection.lofo.groups import make_groups
from strongvar.selection.lofo.metrics import LofoSettings, measure_groups
from strongvar.selection.ranking import Group, Metrics, choose_groups

__all__ = ["Group", "LofoSettings", "Metrics", "choose_groups", "make_groups", "measure_groups"]
