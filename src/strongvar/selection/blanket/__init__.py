"""Markov-blanket selection: a Bayesian network tells strong columns from weak and irrelevant ones."""

from strongvar.selection.blanket.method import select_by_blanket
from strongvar.selection.blanket.settings import BlanketSettings

__all__ = ["BlanketSettings", "select_by_blanket"]
