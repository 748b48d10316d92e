"""Taking a file from a request. What the client calls it is a label, and never becomes a path."""

import asyncio
import re
import shutil
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request

from strongvar.errors import InputError
from strongvar.parameters.table import (
    FILE,
)
from strongvar.service.bodies import RECORDS, accepts, json_line, parse
from strongvar.service.guards import MAX_JSON
from strongvar.service.options import reading_options
from strongvar.service.records import Part
from strongvar.service.refusals import TooLarge
from strongvar.service.streaming import JSON_LINES

_LONGEST_NAME = 200
# The reader knows every other format by its content.
_JSON_NAME = re.compile(r"\.(jsonl|ndjson|json)(\.gz)?$", re.IGNORECASE)
_FILE = {"type": "string", "format": "binary"}
_TYPES: dict[type | None, str] = {str: "string", int: "integer", bool: "boolean", list: "array"}

OPENAPI: dict[str, Any] = {
    "parameters": [
        {"name": "name", "in": "query", "description": "A label; by default the file's.", "schema": {"type": "string"}},
        *(
            {"name": name, "in": "query", "description": option.help, "schema": {"type": _TYPES[option.kind]}}
            for name, option in FILE.items()
        ),
    ]
} | accepts(
    {
        "multipart/form-data": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]},
        "application/octet-stream": _FILE,
        "application/json": RECORDS,
    }
)


async def receive_part(request: Request, folder: Path, *others: str) -> Part:
    """The body is the file itself, a form that holds it, or a JSON list of records. `others` are no file options."""
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    given = [pair for pair in request.query_params.multi_items() if pair[0] not in others]
    if media == "multipart/form-data":
        async with request.form(max_files=1) as form:
            file = next((value for value in form.values() if isinstance(value, UploadFile)), None)
            if file is None:
                raise InputError("the form holds no file")
            given += [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
            part = _part(given, file.filename or "", as_json=False)
            with (folder / part.file).open("wb") as copy:
                await asyncio.to_thread(shutil.copyfileobj, file.file, copy)
        return part
    part = _part(given, "", as_json=media in ("application/json", "application/jsonl", JSON_LINES))
    with (folder / part.file).open("wb") as copy:
        async for chunk in request.stream():
            copy.write(chunk)
            if media == "application/json" and copy.tell() > MAX_JSON:
                raise TooLarge("the list", MAX_JSON, f"send JSON lines, as {JSON_LINES}")
    if media == "application/json":
        await asyncio.to_thread(_as_lines, folder / part.file)
    return part


def _part(given: list[tuple[str, str]], file_name: str, as_json: bool) -> Part:
    name = dict(given).get("name") or file_name or "upload"
    reading = reading_options([(key, value) for key, value in given if key != "name"])
    as_json = as_json or bool(_JSON_NAME.search(file_name or name))
    return Part(name=label(name), file="data.jsonl" if as_json else "data", reading=reading)


def label(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable())[:_LONGEST_NAME]


def _as_lines(path: Path) -> None:
    records = parse(path.read_bytes())
    if not (isinstance(records, list) and all(isinstance(record, dict) for record in records)):
        raise InputError("a JSON body must be a list of records")
    path.write_bytes(b"".join(map(json_line, records)))
