"""The model: pure data that scores without numba, scikit-learn or the training rows."""

from strongvar.model.head import Head, Variable
from strongvar.model.model import Model, Output
from strongvar.model.storage import load

__all__ = ["Head", "Model", "Output", "Variable", "load"]
