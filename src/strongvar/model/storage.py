"""The model file: versioned JSON that a person can read, and that is checked in full before it scores."""

import json
import marshal
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from strongvar.errors import ModelFileError, StrongvarError
from strongvar.formula import OPERATORS, Formula, walk
from strongvar.model.fields import build, expect, plain_fields
from strongvar.model.migrations import migrate
from strongvar.model.model import Model
from strongvar.model.validation import check_model, check_nodes
from strongvar.table import write_text
from strongvar.table.text import brief

FORMAT = "strongvar"
VERSION = 3
LARGEST_FILE = 256 * 2**20

_WIDTH = 120


def save(model: Model, path: str | Path) -> None:
    text = dumps(model)
    # A file that could not be read back must never replace one that can.
    loads(text, f"the model for {path}")
    write_text(path, text)


def load(path: str | Path) -> Model:
    """Read a model file. This runs no code from it, and needs neither numba nor scikit-learn."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ModelFileError(f"cannot read the model file {path}: {error.strerror}") from error
    return loads(content, str(path))


def dumps(model: Model) -> str:
    return _text(_document(model))


def as_saved(model: Model) -> Model:
    """As it would be after a save and a load, so that a later step gives the same by every route."""
    return _model(_document(model))


def next_version(model: Model) -> Model:
    """The same as the start of its next version."""
    document = _document(model)
    parent = sha256(_text(document).encode()).hexdigest()
    return _model(document).recording(version=model.record.version + 1, parent=parent, review={})


def _text(document: dict[str, Any]) -> str:
    return _layout({"format": FORMAT, "version": VERSION} | document, "") + "\n"


def _document(model: Model) -> dict[str, Any]:
    numbers: dict[Formula, int] = {}
    known: dict[bytes, int] = {}
    nodes: list[dict[str, Any]] = []
    measuring = model.record.split.head.variables if model.record.split else ()
    for node in walk([*model.formulas, *(variable.cells for variable in measuring)]):
        entry = {"op": node.op, **plain_fields(node, numbers)}
        numbers[node] = known.setdefault(marshal.dumps(entry, 2), len(nodes))  # Version 2 depends on the values alone.
        if numbers[node] == len(nodes):
            nodes.append({"id": len(nodes), **entry})
    body = plain_fields(model, numbers)
    if model.head:
        body["head"]["variables"] = _with_text(body["head"]["variables"], [v.cells for v in model.variables])
    body["outputs"] = _with_text(body["outputs"], [output.formula for output in model.outputs])
    return {"head": None, "outputs": None} | body | {"nodes": nodes}


def _with_text(entries: list[dict[str, Any]], formulas: list[Formula]) -> list[dict[str, Any]]:
    return [{"name": e["name"], "text": f.text(), **e} for e, f in zip(entries, formulas, strict=True)]


def _layout(value: Any, indent: str) -> str:
    """JSON with a line per field, except that a list of numbers or names, or anything short, stays on one line."""
    inner = indent + "  "
    if isinstance(value, dict):
        brackets, parts = "{}", [f"{_layout(key, inner)}: {_layout(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        brackets, parts = "[]", [_layout(item, inner) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    if len(indent) + sum(len(part) + 2 for part in parts) <= _WIDTH:
        return brackets[0] + ", ".join(parts) + brackets[1]
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{brackets[1]}"


def loads(content: str | bytes, name: str = "the model") -> Model:
    """A model from a model file's content. Errors call it `name`."""
    if len(content.encode() if isinstance(content, str) else content) > LARGEST_FILE:
        raise ModelFileError(f"{name} is larger than {LARGEST_FILE >> 20} MB, the limit for a model file")
    try:
        document = json.loads(content, parse_constant=_refuse_constant)
        # JSON's escapes can spell half a character, and its numbers infinity; neither could be written again.
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise ModelFileError(f"{name} is damaged or not a model file: it is not valid JSON ({error})") from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ModelFileError(f"{name} is not a strongvar model file")
    version = document.pop("version", None)
    if type(version) is int and version > VERSION:
        raise ModelFileError(
            f"{name} has format version {brief(version)}, from a newer strongvar than this (up to {VERSION}): upgrade"
        )
    try:
        if type(version) is not int or version < 1:
            raise ModelFileError("its format version is not a positive whole number")
        migrate(document, version)
        with np.errstate(all="ignore"):
            return _model(document)
    except (StrongvarError, OverflowError) as error:
        raise ModelFileError(f"{name} is damaged: {error}") from error


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"it holds {word}")


def _model(document: dict[str, Any]) -> Model:
    nodes: list[Formula] = []
    for number, entry in enumerate(expect(document.pop("nodes", None), list, "nodes")):
        where = f"nodes[{number}]"
        op = expect(expect(entry, dict, where).pop("op", None), str, f"{where}.op")
        if op not in OPERATORS:
            raise ModelFileError(f"{where} has the operator {op[:40]!r}, which this release does not know")
        if entry.pop("id", None) != number:
            raise ModelFileError(f"{where}.id must be {number}")
        nodes.append(build(OPERATORS[op], entry, nodes, where))
    head = document.get("head")
    for entries in (document.get("outputs"), head.get("variables") if isinstance(head, dict) else None):
        for entry in entries if isinstance(entries, list) else ():
            # The text is for people; it is derived from the nodes.
            expect(entry, dict, "each variable and output").pop("text", None)
    model: Model = build(Model, document, nodes, "model")
    check_nodes(nodes, {column.name: column for column in model.columns})
    check_model(model)
    return model
