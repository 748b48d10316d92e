"""Telling codes from quantities among columns of whole numbers."""

import numpy as np

from strongvar.table.names import names_code
from strongvar.table.target import Target


def why_codes(name: str, x: np.ndarray, target: Target | None, digits: bool) -> str:
    """Why these whole numbers are codes; empty if they are a quantity."""
    if digits:
        return "its whole numbers are stored as text"
    return "its name says so" if names_code(name) else ""
