"""The library's messages name the command's flags. Over HTTP the same options are parameters."""

import re

from strongvar.parameters.table import (
    FILE,
    INPUT,
)

_NAMES = (name.replace("_", "-") for name in (*FILE, *INPUT, "keep"))
_FLAG = re.compile(rf"(?<![\w'-])--({'|'.join(_NAMES)})\b")


def without_flags(message: str) -> str:
    message = message.replace("--no-header", "header=false").replace("--header", "header=true")
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_"), message)
