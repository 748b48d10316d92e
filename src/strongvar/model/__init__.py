"""The model: pure data that scores without numba, scikit-learn or the training rows."""

from strongvar.model.head import Head, Variable
from strongvar.model.model import Model
from strongvar.model.outputs import Output
from strongvar.model.points import Scale
from strongvar.model.storage import dumps, load, loads

__all__ = ["Head", "Model", "Output", "Scale", "Variable", "dumps", "load", "loads"]
