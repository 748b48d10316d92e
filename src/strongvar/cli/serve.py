"""`strongvar serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from strongvar.errors import InputError
from strongvar.service.config import MEGABYTE, Config


def serve(
    store: Annotated[Path, typer.Option(metavar="DIR", help="Keeps the data and models.")] = Path("strongvar-store"),
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = Config.port,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = Config.host,
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", envvar="STRONGVAR_TOKEN", help="What clients must send as a bearer.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients reach this server by. Needs a token.")
    ] = None,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="Jobs that run at once.")] = Config.workers,
    queue: Annotated[int, typer.Option(metavar="N", min=0, help="Jobs that may wait.")] = Config.queue,
    max_upload: Annotated[
        float, typer.Option(metavar="MB", min=0.001, max=1e9, help="The largest upload or stream, in megabytes.")
    ] = Config.max_upload // MEGABYTE,
) -> None:
    """Fit, select and score over HTTP, with a web page."""
    config = Config(store, host, port, token, tuple(allow_host or ()), workers, queue, round(max_upload * MEGABYTE))
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise InputError("the service needs its extra: in strongvar's folder, run pip install '.[serve]'")
    from strongvar.service.server import run

    run(config, lambda url: typer.echo(f"Serving {store} at {url}"))
