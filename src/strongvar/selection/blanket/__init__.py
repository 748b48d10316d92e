"""Markov-blanket selection: a Bayesian network tells strong columns from weak and irrelevant ones."""

from strongvar.selection.blanket.method import Blanket, select_by_blanket
from strongvar.selection.blanket.network import Edge, Network
from strongvar.selection.blanket.settings import BlanketSettings
from strongvar.selection.blanket.trial import Trial

__all__ = ["Blanket", "BlanketSettings", "Edge", "Network", "Trial", "select_by_blanket"]
