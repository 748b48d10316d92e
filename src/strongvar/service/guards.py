"""What every request must pass before any route sees it, and the headers that every response gets."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from strongvar.service.config import MEGABYTE, Config, address, is_loopback
from strongvar.service.refusals import TooLarge
from strongvar.table.text import brief

# JSON is parsed whole, in memory. Files and streams go to disk, and may be larger.
MAX_JSON = 16 * MEGABYTE

_TO_DISK = re.compile(r"/datasets(/[^/]+/rows)?|/models/[^/]+/(predict|live/events|live/outcomes)/stream")
_PUBLIC = re.compile(r"/|/page/[\w.]+|/health")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; frame-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guards:
    def __init__(self, app: ASGIApp, config: Config) -> None:
        self.app, self.config = app, config
        self.names = {name.lower() for name in (config.host, *config.names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        try:
            self._check_host(headers)
            if not _PUBLIC.fullmatch(path):
                self._check_origin(headers)
                self._check_token(headers)
            receive = self._limited(receive, headers, path)
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send_with_headers)
        return await self.app(scope, receive, send_with_headers)

    def _check_host(self, headers: Headers) -> None:
        """Another site can point its own name at this machine. It cannot do that with a bare address."""
        name = _host_name(host := headers.get("host", ""))
        if not (name and (name in self.names or is_loopback(name) or (self.config.token and address(name)))):
            raise HTTPException(400, f"the Host {brief(host)} is not one of this server's: see --allow-host")

    def _check_origin(self, headers: Headers) -> None:
        """A browser names the page behind a request in Origin, or for links and images in Sec-Fetch-Site."""
        if (origin := headers.get("origin")) is not None:
            if origin.lower().partition("://")[2] != headers["host"].lower():
                raise HTTPException(403, f"the Origin {brief(origin)} is another site, which may not use this service")
        elif headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HTTPException(403, "the request comes from a page of another Origin, which may not use this service")

    def _check_token(self, headers: Headers) -> None:
        if self.config.token is None:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self.config.token.encode()):
            fault = "wrong" if given else "missing"
            message = f"the token is {fault}: send the header 'Authorization: Bearer TOKEN'"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _limited(self, receive: Receive, headers: Headers, path: str) -> Receive:
        """Counts the bytes as they come, since a client need not declare their number."""
        limit, remedy = self.config.max_upload, "see --max-upload"
        if limit > MAX_JSON and not _TO_DISK.fullmatch(path):
            limit, remedy = MAX_JSON, "send fewer records, or a stream of JSON lines"
        if int(headers.get("content-length", 0)) > limit:
            raise TooLarge("the request", limit, remedy)
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise TooLarge("the request", limit, remedy)
            return message

        return counting


def _host_name(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else None
