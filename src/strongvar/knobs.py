"""Constants of the default recipe that are still being measured."""

import json
import os
from typing import Any

_K = json.loads(os.environ.get("KNOBS", "{}"))


def K(name: str, default: Any) -> Any:
    return _K.get(name, default)
