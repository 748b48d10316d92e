"""How one server is set up."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from strongvar.errors import InputError
from strongvar.table.text import brief

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Config:
    """`names` are further host names that clients may use. `queue` bounds the jobs that wait for a worker."""

    store: Path
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    workers: int = 1
    queue: int = 16
    max_upload: int = 500 * MEGABYTE

    def __post_init__(self) -> None:
        if self.token is not None and not (self.token and all("!" <= letter <= "~" for letter in self.token)):
            raise InputError("the token must be printable ASCII, without blanks")
        if self.token is None and (exposed := [name for name in (self.host, *self.names) if not is_loopback(name)]):
            raise InputError(
                f"{brief(exposed[0])} is not a loopback address, so the service needs a token: "
                "set STRONGVAR_TOKEN or pass --token"
            )

    @property
    def max_unpacked(self) -> int:
        """The most bytes that one request may grow to, as a compressed file or a stream's answers do."""
        return 8 * self.max_upload


def address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Names are never looked up: whoever owns one decides where it points."""
    found = address(host)
    return found.is_loopback if found else host.lower() == "localhost"
