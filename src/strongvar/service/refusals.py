"""The errors that have an HTTP status of their own. Any other StrongvarError is a 422."""

import errno

from starlette.exceptions import HTTPException

from strongvar.errors import StrongvarError, spelled


def failure(error: Exception) -> tuple[int, str]:
    """The status of any other error, and one line that names its cause."""
    if isinstance(error, OSError):
        cause = spelled(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return 507, f"the store's disk is full, or over its limit: {cause}"
        return 500, f"the store failed: {cause}"
    return 422 if isinstance(error, StrongvarError) else 500, spelled(error)


class NotFound(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(404, message)


class Conflict(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(409, message)


class TooLarge(HTTPException):
    def __init__(self, what: str, limit: int, remedy: str) -> None:
        super().__init__(413, f"{what} is larger than the limit of {limit:,} bytes: {remedy}")
