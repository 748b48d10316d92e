"""A model's reasons as a table in which a compliance officer can write their words and codes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files import FileOptions, find_column, read_table, write_batches
from strongvar.formula import Bins, Groups, Levels, Lookup, Source, walk
from strongvar.model import Model
from strongvar.model.labels import cell_labels
from strongvar.model.reasons import reason_texts
from strongvar.model.scores import Scores
from strongvar.model.wording import spans_of
from strongvar.table.scalars import spell
from strongvar.table.text import brief

_FIELDS = ("input", "reason", "code")
_MOST_LEVELS = 50


def reason_rows(model: Model) -> list[dict[str, Any]]:
    """Every reason that it can give, each followed by its bins. A bin without words gets those of its variable."""
    if "reasons" not in model.includes or model.head is None:
        raise InputError("this model gives no reasons: only a binary classifier does")
    own, keys = reason_texts(Scores(model.head, model.unseen), model.needed, model.descriptions), dict[str, None]()
    worded = dict.fromkeys([*model.wording, *model.codes])
    for text in own:
        column, bins = next((c for c in model.needed if c.name == text), None), _bins(text, model)
        if taken := spans_of(worded, text, column):
            # Words that were given under other cuts stay, and a bin that overlaps them could not have its own.
            free = [s for s in spans_of(bins, text, column) if all(s[1] <= t[0] or t[1] <= s[0] for t in taken)]
            bins = [key for _, _, key in sorted([*taken, *free])]
        keys |= dict.fromkeys([text, *bins])
    return [
        {"input": key, "reason": model.wording.get(key, own.get(key, "")), "code": model.codes.get(key, "")}
        for key in keys | worded
    ]


def _bins(reason: str, model: Model) -> list[str]:
    """A formula that is all that the model takes from its column goes by that column's name."""
    reading = [v.cells for v in model.variables if reason in v.inputs]
    own = [v.cells for v in model.variables if v.formula in (reason, Source((), reason).text())]
    for cells in own or reading[: len(reading) == 1]:
        if any(isinstance(node, Lookup) for node in walk([cells])) or (not own and len(cells.columns) > 1):
            break
        if isinstance(cells, Bins) and not cells.args[0].is_condition:
            return [f"{reason} in {label}" for label in cell_labels(cells, model)[: cells.intervals]]
        if isinstance(levels := cells.args[0] if isinstance(cells, Groups) else cells, Levels):
            named = [level for at, level in enumerate(levels.levels) if at not in levels.rare and level != "missing"]
            return [f"{reason} is {level}" for level in named if len(named) <= _MOST_LEVELS]
    return []


def write_reasons(model: Model, path: str | Path) -> None:
    write_batches(path, [pa.Table.from_pylist(reason_rows(model), pa.schema(dict.fromkeys(_FIELDS, pa.string())))])


def read_wording(given: Any) -> tuple[dict[Any, Any], dict[Any, str]]:
    """The words and the codes, from a file or from a mapping to a text, or to a `reason` and a `code`."""
    if isinstance(given, str | Path):
        given = _read(Path(given))
    if not isinstance(given := {} if given is None else given, Mapping):
        raise InputError(f"wording must map columns to the text of their reasons, or be a file, not {brief(given)}")
    entries = {key: entry if isinstance(entry, Mapping) else {"reason": entry} for key, entry in given.items()}
    for key in (key for key, entry in entries.items() if not entry.keys() <= {"reason", "code"}):
        raise InputError(f"the wording for {brief(key)} takes a reason and a code, not {brief(entries[key])}")
    return (
        {key: entry["reason"] for key, entry in entries.items() if entry.get("reason", key) != key},
        {key: spell(entry["code"]) or "" for key, entry in entries.items() if "code" in entry},
    )


def _read(path: Path) -> dict[str, dict[str, str]]:
    table = read_table(path, FileOptions(header=True))
    columns = [table[find_column(table.column_names, name, f"in {path}, the field")].to_pylist() for name in _FIELDS]
    found: dict[str, dict[str, str]] = {}
    for number, row in enumerate(zip(*columns, strict=True), 1):
        key, *cells = ((spell(cell) or "").strip() for cell in row)
        entry = {name: cell for name, cell in zip(_FIELDS[1:], cells, strict=True) if cell}
        if entry and found.setdefault(key, entry) != entry:
            raise InputError(f"{path} words {brief(key)} a second time in row {number}")
    return found
