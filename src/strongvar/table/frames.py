"""Frames of any library in, and the same kind out."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np


def frame_like(X: Any, outputs: Mapping[str, np.ndarray], rows: int) -> Any:
    """The outputs as a frame of X's library, with X's index; as a matrix where X is no frame."""
    if not nw.dependencies.is_into_dataframe(X):
        return np.column_stack(list(outputs.values())) if outputs else np.empty((rows, 0))
    if nw.dependencies.is_pandas_dataframe(X):
        return nw.get_native_namespace(nw.from_native(X)).DataFrame(dict(outputs), index=X.index)
    return nw.from_dict(dict(outputs), backend=nw.get_native_namespace(nw.from_native(X))).to_native()
