"""JSON in and out, for the routes that have no fixed fields."""

import json
from typing import Any

from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException


def parse(text: bytes, what: str = "the body") -> Any:
    try:
        return from_json(text.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        raise HTTPException(400, f"{what} is not valid JSON: {error}") from None


def json_line(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null") + b"\n"


def warning_header(notices: list[str]) -> dict[str, str]:
    """The first notice as a JSON string, which keeps any column's name within one line of ASCII."""
    return {"Strongvar-Warning": json.dumps(notices[0][:500])} if notices else {}


def accepts(schemas: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The OpenAPI description of a body that its route reads itself, from a schema for each media type."""
    return {"requestBody": {"required": True, "content": {kind: {"schema": s} for kind, s in schemas.items()}}}


RECORD = {"type": "object", "description": "Each column's name and its value, with null for missing."}
RECORDS = {"type": "array", "items": RECORD}
