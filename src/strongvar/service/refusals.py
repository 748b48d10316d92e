"""The errors that have an HTTP status of their own. Any other StrongvarError is a 422."""

import errno
from typing import Literal, TypeAlias

from starlette.exceptions import HTTPException

from strongvar.errors import InputError, StrongvarError, spelled

Cause: TypeAlias = Literal["late", "size", "unknown", "malformed"]


def failure(error: Exception) -> tuple[int, str]:
    """The status of any other error, and one line that names its cause."""
    if isinstance(error, OSError):
        cause = spelled(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return 507, f"the store's disk is full, or over its limit: {cause}"
        return 500, f"the store failed: {cause}"
    return 422 if isinstance(error, StrongvarError) else 500, spelled(error)


def cause_of(error: InputError) -> Cause:
    """Why an event or an outcome was refused. An error about a limit names its setting."""
    named: list[str] = []

    def note(setting: str) -> str:
        named.append(setting)
        return setting

    spelled(error, note)
    if {"lateness", "max_events"} & {*named}:
        return "size" if "max_events" in named else "late"
    return "unknown" if isinstance(error, Unknown) else "malformed"


class Unknown(InputError):
    """An outcome of no record that was scored."""


class NotFound(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(404, message)


class Conflict(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(409, message)


class TooLarge(HTTPException):
    def __init__(self, what: str, limit: int, remedy: str) -> None:
        super().__init__(413, f"{what} is larger than the limit of {limit:,} bytes: {remedy}")
