"""The errors and warnings that users are meant to read.

A message names a setting in backticks, as in "pass `date_order` dmy" or "pass `header=false`". So the name survives
when one message quotes another, and each front end can spell it in its own way.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Text in quotes is the user's own, and is passed over.
_SETTING = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)|`([a-z_]+(?:=true|=false)?)`""")


def spelled(message: object, spell: Callable[[str], str] = str) -> str:
    """On one line, with each setting as `spell` gives it: by default, its bare name."""
    return _SETTING.sub(lambda found: spell(found[2]) if found[2] else found[0], " ".join(str(message).splitlines()))


class StrongvarError(ValueError):
    """A fault whose one-line message names its cause."""


class InputError(StrongvarError):
    """Data or settings that cannot be used as given."""


class ModelFileError(StrongvarError):
    """A model file that is damaged, too large, or from a newer release."""


class StrongvarWarning(UserWarning):
    """Something in the data that deserves a look, though the result is defined."""


@contextmanager
def prefixed(words: str) -> Iterator[None]:
    """An InputError of the block starts with these words, which say where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{words} {error}") from None
