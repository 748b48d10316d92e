"""What it takes to make a model again: the data's hash, the settings and the versions."""

import hashlib
import platform
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

import strongvar
from strongvar.model import Model, dumps
from strongvar.training.folds import value_keys
from strongvar.training.rows import Rows

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pyarrow")


def hash_of(parts: Iterable[Rows]) -> str:
    """SHA-256 over the usable columns' names and typed values, the target, weights, times and offsets, in row order."""
    digest = hashlib.sha256()
    for rows in parts:
        names = sorted(rows.table.columns)
        digest.update(ascii(names).encode())
        for values in (
            *(rows.table.values[name] for name in names),
            rows.y,
            rows.weight,
            rows.time,
            rows.offset,
            rows.exposure,
        ):
            digest.update(b"" if values is None else value_keys(values).astype("<u8").tobytes())
    return digest.hexdigest()


def model_hash(model: Model) -> str:
    return hashlib.sha256(dumps(model).encode()).hexdigest()


def settings_text(settings: Mapping[str, Any]) -> dict[str, str]:
    """Without the objects' addresses, which differ from run to run."""
    return {name: re.sub(r" at 0x[0-9a-fA-F]+>", ">", repr(value)) for name, value in settings.items()}


def versions() -> dict[str, str]:
    own = {"strongvar": strongvar.__version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
