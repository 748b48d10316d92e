"""Screeners pick among candidates, given the residual."""

from strongvar.screeners.evidence import Evidence
from strongvar.screeners.lasso import Lasso
from strongvar.screeners.significance import Significance
from strongvar.screeners.stepwise import Stepwise

__all__ = ["Evidence", "Lasso", "Significance", "Stepwise"]
