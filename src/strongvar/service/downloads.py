"""Files that a worker makes for one request."""

import re
from contextlib import ExitStack
from typing import Any, Literal, TypeAlias

from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from strongvar.service.bodies import warning_header
from strongvar.service.records import Record
from strongvar.service.state import Service

TableFormat: TypeAlias = Literal["json", "jsonl", "csv", "xlsx", "parquet"]


class _Once(FileResponse):
    """A file whose scratch folder is removed once it has been sent, or the client has left."""

    cleanup: ExitStack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.cleanup:
            await super().__call__(scope, receive, send)


async def made_file(service: Service, name: str, task: str, given: dict[str, Any]) -> FileResponse:
    """The task writes `out`, which has the ending of the download's `name`."""
    with ExitStack() as cleanup:
        out = cleanup.enter_context(service.store.scratch()) / f"made.{name.partition('.')[2]}"
        reply = await service.chores.run(task, out=out, **given)
        response = _Once(
            out, headers=warning_header(["; ".join(reply.notices)] if reply.notices else []), filename=name
        )
        response.cleanup = cleanup.pop_all()
    return response


def stem_of(record: Record) -> str:
    """Letters and digits only, which also makes an exported module importable."""
    return re.sub(r"\W+", "_", record.name.partition(".")[0]).strip("_")[:60] or record.noun
