"""Running the application on a socket."""

import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from strongvar.errors import InputError
from strongvar.service.app import create_app
from strongvar.service.config import Config
from strongvar.service.store import Store

_SHUTDOWN_SECONDS = 5
_KEEP_ALIVE_SECONDS = 75


def run(config: Config, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address, once connections are taken."""
    with _listener(config) as listener, closing(Store(config.store)) as store:
        settings = uvicorn.Config(
            create_app(config, store),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        host = f"[{config.host}]" if ":" in config.host else config.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        uvicorn.Server(settings).run([listener])


def _listener(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {config.host}, port {config.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
