"""Answering a stream of JSON lines while it is still arriving."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from strongvar.errors import InputError
from strongvar.service.bodies import json_line, parse
from strongvar.service.guards import MAX_JSON
from strongvar.service.refusals import TooLarge, failure
from strongvar.service.state import Service

JSON_LINES = "application/x-ndjson"

_CHUNK = 1 << 18


def line_answers(lines: list[bytes], first: int, answer: Callable[[list[Any]], Sequence[Any]]) -> list[tuple[int, Any]]:
    """The number of each line that is not blank, with what `answer` makes of its value, or why it is no JSON."""
    values: dict[int, Any] = {}
    answers: dict[int, Any] = {}
    for number, line in enumerate(lines, first):
        try:
            if line.strip():
                values[number] = parse(line, "the line")
        except HTTPException as refusal:
            answers[number] = InputError(refusal.detail)
    answers |= zip(values, answer(list(values.values())), strict=True)
    return sorted(answers.items())


class Backlog:
    """Answers that the client has not read yet, on disk.

    Most clients read nothing until they have sent everything. Waiting for them to read would leave both sides stuck.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._start, self._end = file.fileno(), 0, 0
        self._more = asyncio.Event()
        self._closed = False

    def __len__(self) -> int:
        return self._end - self._start

    def add(self, data: bytes) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._file, data[done:], self._end + done)
        self._end += done  # Only now, so that a full disk leaves no half line to send.
        self._more.set()

    def close(self) -> None:
        self._closed = True
        self._more.set()

    async def chunks(self) -> AsyncIterator[bytes]:
        while len(self) or not self._closed:
            if len(self):
                chunk = os.pread(self._file, min(len(self), _CHUNK), self._start)
                self._start += len(chunk)
                yield chunk
            else:
                self._start = self._end = 0
                self._more.clear()
                await self._more.wait()


class LineByLine(Response):
    """`answer` takes some of the request's lines and the number of the first, and gives their answers."""

    def __init__(
        self, answer: Callable[[list[bytes], int], Awaitable[bytes]], service: Service, headers: dict[str, str]
    ) -> None:
        self.answer, self.service = answer, service
        self.status_code, self.media_type, self.background = 200, JSON_LINES, None
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.service.store.scratch() as folder, tempfile.TemporaryFile(dir=folder) as file:
            backlog = Backlog(file)
            async with asyncio.TaskGroup() as tasks:
                reading = tasks.create_task(self._read(Request(scope, receive), backlog))
                # Reading comes first: a client that sent "Expect: 100-continue" must hear that before the status.
                await asyncio.sleep(0)
                await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                async for chunk in backlog.chunks():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body", "body": reading.result()})

    async def _read(self, request: Request, backlog: Backlog) -> bytes:
        """Gives the line that says why the stream ends early, if it does. The disk may have no room for that."""
        number, rest, most = 1, b"", self.service.config.max_unpacked
        try:
            with suppress(ClientDisconnect):
                async for chunk in request.stream():
                    *lines, rest = (rest + chunk).split(b"\n")
                    backlog.add(await self.answer(lines, number))
                    number += len(lines)
                    if len(rest) > MAX_JSON:
                        raise TooLarge("the line", MAX_JSON, "put each record on a line of its own")
                    if len(backlog) > most:
                        raise TooLarge("the unread part of the answer", most, "read it while sending")
                backlog.add(await self.answer([rest], number))
        except (HTTPException, OSError) as error:
            cause = error.detail if isinstance(error, HTTPException) else failure(error)[1]
            return json_line({"error": f"the stream ends here, as {cause}", "line": number})
        finally:
            backlog.close()
        return b""
