"""What it takes to make a model again: the hashes and the versions."""

import hashlib
import platform
from importlib.metadata import version

import strongvar
from strongvar.model import Model, dumps
from strongvar.training.folds import value_keys
from strongvar.training.rows import Rows

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pyarrow")


def hash_of(rows: Rows) -> str:
    """SHA-256 over the usable columns' names and typed values, the target, weights, times and offsets, in row order."""
    names = sorted(rows.table.columns)
    digest = hashlib.sha256(ascii(names).encode())
    for values in (*map(rows.table.values.get, names), rows.y, rows.weight, rows.time, rows.offset, rows.exposure):
        digest.update(b"" if values is None else value_keys(values).astype("<u8").tobytes())
    return digest.hexdigest()


def model_hash(model: Model) -> str:
    return hashlib.sha256(dumps(model).encode()).hexdigest()


def versions() -> dict[str, str]:
    own = {"strongvar": strongvar.__version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
