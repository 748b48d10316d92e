"""The errors that have an HTTP status of their own. Any other StrongvarError is a 422."""

from starlette.exceptions import HTTPException


class NotFound(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(404, message)


class Conflict(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(409, message)


class TooLarge(HTTPException):
    def __init__(self, what: str, limit: int, remedy: str) -> None:
        super().__init__(413, f"{what} is larger than the limit of {limit:,} bytes: {remedy}")
