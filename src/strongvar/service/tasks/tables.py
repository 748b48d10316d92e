"""Reading a dataset's files, and saying how their columns are understood."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from strongvar.errors import InputError, prefixed, spelled
from strongvar.files import FileOptions, find_column, read_table, split_target
from strongvar.files.joining import join_tables
from strongvar.files.target_column import without_labels
from strongvar.files.workbooks import sheet_names
from strongvar.history.given import History
from strongvar.history.logs import Log
from strongvar.history.opening import open_all
from strongvar.lending.conditions import Conditions
from strongvar.model import Model
from strongvar.model.dictionary_file import entry_fields, read_dictionary
from strongvar.model.inference import LACKING, MARKERS, inferred_shares
from strongvar.parameters.options import file_options
from strongvar.service.options import as_hints
from strongvar.table import Categories, Frame, Hints, Schema, Table, Target, conform_target, infer_schema, read_target
from strongvar.table.hints import listed
from strongvar.table.origin import Origin
from strongvar.table.quantities import Unit, misread_quantities, unit_of
from strongvar.table.scalars import BadCell, spell
from strongvar.table.schema import check_shape
from strongvar.table.text import distinct
from strongvar.training.inferred import BLANK, telltales

File = dict[str, Any]

# An X and a y for building an estimator whose settings are only to be checked.
STAND_IN = {"x": [0, 1]}, [0, 1]

_ROLES = ("target", "group_column", "time_column", "weight_column", "exposure_column", "champion")
_EXAMPLES = 4
_EXAMPLE_LENGTH = 60
# The most levels that are listed for a condition.
_LEVELS = 200


def labelled(files: Sequence[File], settings: dict[str, Any]) -> tuple[pa.Table, Any]:
    """X and y."""
    return split(joined_files(files, settings.get("categorical", ())), settings)


def joined_files(files: Sequence[File], categorical: Sequence[str] = ()) -> pa.Table:
    return join_tables(_read_all(files), categorical)


def as_at_fit(files: Sequence[File], model: Model) -> list[File]:
    """Files that could be in several encodings are in that of the training file."""
    return [file | {"encoding": model.record.spec.encoding} for file in files]


def options_of(file: File) -> FileOptions:
    return file_options(file["reading"]).assuming(file.get("encoding"))


def split(table: pa.Table, settings: dict[str, Any]) -> tuple[pa.Table, Any]:
    return split_target(
        without_labels(table, settings["target"], listed(settings.get("skip_label"))), settings["target"]
    )


def with_outcomes(table: pa.Table, settings: dict[str, Any], model: Model) -> tuple[pa.Table, Any, int]:
    """X and y of the rows that have an outcome, and the number of the others. If none has, all rows and no y."""
    try:
        target = find_column(table.column_names, settings["target"], "the target")
    except InputError:
        return table, None, 0
    classes = pa.table({target: pa.array(map(str, model.additive.classes), pa.string())})
    # A class may be spelled like a blank.
    blank = ["blank"] if len(without_labels(classes, target, ["blank"])) == len(classes) else []
    if not (known := len(without_labels(table, target, blank))):
        return table.drop_columns([target]), None, 0
    return *split(table, settings | {"skip_label": [*listed(settings.get("skip_label")), *blank]}), len(table) - known


def events(
    history: dict[str, dict[str, Any]], target: str | None = None, model: Model | None = None, ready_made: bool = False
) -> dict[str, Log]:
    """The histories, open for a fit or for a `model`. A dataset of one file may be larger than memory.

    Those whose aggregates the rows have are left out or, with `ready_made`, are the only ones.
    """
    logs, encodings = dict[str, Log](), {known.name: known.encoding for known in model.histories} if model else {}
    for name, given in history.items():
        if given.get("ready_made", False) != ready_made:
            continue
        files = [file | {"encoding": encodings.get(name)} for file in given["files"]]
        terms = {term: value for term, value in given.items() if term not in ("files", "ready_made")}
        with named(files[0]):
            table = joined_files(files) if files[1:] else files[0]["path"]
            logs |= open_all({name: History(table, **terms, options=options_of(files[0]))}, target)
    return logs


def describe(
    files: Sequence[File], settings: dict[str, Any], limit: float, uses: Sequence[dict[str, Any]] | None
) -> dict[str, Any]:
    """`uses` comes with a new last file, and has the settings and outcome that its labels must suit."""
    tables = _read_all(files, limit)
    if uses is not None:
        _check_appended(*tables[-1], uses)
    table = join_tables(tables, settings.get("categorical", ()))
    check_shape(Frame(table))
    units = {name: row["unit"] for name, row in settings.get("dictionary", {}).items() if "unit" in row}
    settings = as_hints(settings, table.column_names)
    facts = {name: column_facts(name, table.column(at)) for at, name in enumerate(table.column_names)}
    roles = {settings[role]: role for role in _ROLES if role in settings}
    for name, role in roles.items():
        facts[name]["role"] = role
    marks = facts.keys() & MARKERS
    for name in marks:
        facts[name]["left_out"] = "it tells how outcomes were inferred"
    target = None
    if "target" in settings:
        try:
            X, y = split(table, settings)
            task = settings.get("task", "regression" if "loss" in settings else "auto")
            _check_later_labels(tables, settings, task)
            target = read_target(y, X, task, settings.get("pos_label"))
        except InputError as error:
            facts[settings["target"]]["problem"] = spelled(error)
    features = [name for name in facts if name not in roles and name not in marks]
    found = _understood(X if target else table, features, settings, target, facts)
    for name, column in found.table.columns.items() if found else ():
        facts[name]["unit"] = unit_of(column, found.table.values[name])  # type: ignore[union-attr]
    if found and (retyped := _retyped(settings, units, found, facts)):
        found = _understood(X if target else table, features, retyped, target, facts)
    for name in found.table.columns if found else ():
        facts[name] |= typed_facts(found.table, name)  # type: ignore[union-attr]
    for name, reason in found.left_out.items() if found else ():
        facts[name]["left_out"] = reason
    if found and marks and (inferred := inferred_shares(frame := Frame(X if target else table))) is not None:
        lacking = dict.fromkeys(facts.keys() & listed(frame.origin.notes.get(LACKING)), BLANK)
        for name, reason in (lacking if inferred.max() < 1 else telltales(found.table, inferred)).items():
            facts[name].setdefault("left_out", reason)
    return {
        "parts": [
            {"rows": part.num_rows, "repeated": repeated, "sheets": sheet_names(Path(file["path"]))}
            for file, (_, part), repeated in zip(files, tables, _repeated(table, tables), strict=True)
        ],
        "columns": list(facts.values()),
        "outcome": target and outcome_of(target.classes, target.event),
        "notices": found.notices if found else [],
    }


def _retyped(settings: dict[str, Any], units: dict[str, Unit], found: Schema, facts: dict[str, Any]) -> dict[str, Any]:
    """The settings with the kinds that a fit takes from these units. Empty if it takes none."""
    codes = [name for name in found.table.columns if units.get(name) == "code" != facts[name]["unit"]]
    kinds = {"categorical": codes, "numeric": misread_quantities(units, found.table, found.left_out)}
    declared = {name for kind in kinds for name in settings.get(kind, ())}
    more = {kind: [*settings.get(kind, ()), *new] for kind, names in kinds.items() if (new := {*names} - declared)}
    return more and settings | more


def sheets(file: File) -> list[str]:
    """Empty unless it is a workbook that opens. Reading it says what else is wrong."""
    with suppress(InputError, CalamineError):
        return sheet_names(Path(file["path"]))
    return []


def levels(files: Sequence[File], column: str) -> dict[str, Any]:
    """The kind that a condition takes the column for and, of a category, the commonest levels with their rows."""
    table = Conditions({"column": [f"{json.dumps(column)} is missing"]}, Frame(joined_files(files))).table
    found = []
    if isinstance(values := table.values[column], Categories):
        counts = np.bincount(values.codes + 1, minlength=len(values.levels) + 1)[1:]
        found = [[values.levels[at], int(counts[at])] for at in np.argsort(-counts, kind="stable")[:_LEVELS]]
    return {"kind": table.columns[column].kind, "levels": found}


def dictionary(file: File, names: list[str]) -> dict[str, Any]:
    with named(file):
        entries = read_dictionary(file["path"], names)
    return {name: entry_fields(entry) for name, entry in entries.items()}


def outcome_of(classes: Sequence[Any], event: int) -> dict[str, Any]:
    task = "classification" if classes else "regression"
    return {"task": task, "classes": classes, "event": classes[event] if len(classes) == 2 else None}


def _examples(cells: pa.ChunkedArray) -> list[str]:
    try:
        shown = [spell(value) or "" for value in cells.drop_null()[:1000].to_pylist()]
    except (BadCell, OverflowError, ValueError):  # Lists, and dates beyond the year 9999.
        return []
    return [text[:_EXAMPLE_LENGTH] for text in dict.fromkeys(shown) if text][:_EXAMPLES]


@contextmanager
def named(file: File) -> Iterator[None]:
    """Errors name the file as its owner knows it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(file["path"], file["name"])) from None


def _read_all(files: Sequence[File], limit: float = math.inf) -> list[tuple[str, pa.Table]]:
    """Each file's name and table. Later files follow the code page of an earlier one."""
    tables, earlier = [], FileOptions()
    for file in files:
        with named(file):
            options = options_of(file)
            table = read_table(file["path"], options.assuming(options.usual_encoding or earlier.usual_encoding), limit)
        earlier = earlier.assuming(Origin.of(table.schema).encoding)
        tables.append((file["name"], table))
    return tables


def _check_appended(file: str, table: pa.Table, uses: Sequence[dict[str, Any]]) -> None:
    with prefixed(f"{file}:"):
        if not table.num_rows:
            raise InputError("it has no rows")
        for use in uses:
            X, y = split(table, use["settings"])
            conform_target(y, X, tuple(use["outcome"]["classes"]))


def _check_later_labels(tables: Sequence[tuple[str, pa.Table]], settings: dict[str, Any], task: Any) -> None:
    """Files may have been appended before there was a target. Where the first has two classes, so must they."""
    if tables[1:]:
        classes: Sequence[Any] = ()
        with suppress(InputError):  # The first may have one class, and a later one the other.
            X, y = split(tables[0][1], settings)
            classes = read_target(y, X, task, None).classes
        if len(classes) == 2:
            for later in tables[1:]:
                _check_appended(*later, [{"settings": settings, "outcome": {"classes": classes}}])


def _repeated(joined: pa.Table, tables: Sequence[tuple[str, pa.Table]]) -> list[int]:
    """For each file, how many of its rows an earlier file has too."""
    if not tables[1:]:
        return [0]
    kinds = np.zeros(joined.num_rows, np.int64)
    for column in (column for column in joined.columns if not pa.types.is_nested(column.type)):
        codes = distinct(column.combine_chunks())[0].astype(np.int64) + 1
        kinds = np.unique(kinds * (codes.max() + 1) + codes, return_inverse=True)[1]
    first = np.unique(kinds, return_index=True)[1][kinds]
    ends = np.cumsum([0, *(part.num_rows for _, part in tables)])
    return [int((first[start:end] < start).sum()) for start, end in pairwise(ends)]


def typed_facts(table: Table, name: str) -> dict[str, Any]:
    """What shows only once a column is read as its kind."""
    column, values = table.columns[name], table.values[name]
    facts = {"kind": column.kind, "special": column.special, "prose": bool(column.prose)}
    if isinstance(values, Categories):
        return facts | {"missing": int((values.codes < 0).sum())}
    usual = values[np.isfinite(values) & ~np.isin(values, column.special)]
    return facts | {"missing": int(np.isnan(values).sum()), "range": (usual.min(), usual.max()) if len(usual) else None}


def column_facts(name: str, cells: pa.ChunkedArray) -> dict[str, Any]:
    cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
    cells = cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells
    try:
        distinct = pc.count_distinct(cells).as_py()
    except pa.ArrowNotImplementedError:
        distinct = 0
    missing = pc.sum(pc.is_null(cells, nan_is_null=True)).as_py()
    return {"name": name, "missing": missing, "distinct": distinct, "examples": _examples(cells)}


def _understood(
    table: pa.Table, names: list[str], settings: dict[str, Any], target: Target | None, facts: dict[str, Any]
) -> Schema | None:
    """Of the columns that can be read. Each of the others gets its `problem`, so that all can be corrected at once."""

    def of(chosen: list[str]) -> Schema | None:
        given: dict[str, Any] = {
            hint: [name for name in settings.get(hint, ()) if name in chosen]
            for hint in ("categorical", "numeric", "exclude", "text")
        }
        special = settings.get("special", ())
        given["special"] = {n: c for n, c in special.items() if n in chosen} if isinstance(special, dict) else special
        return infer_schema(table.select(chosen), Hints(**given), target) if chosen else None

    try:
        return of(names)
    except InputError:
        for name in names:
            try:
                of([name])
            except InputError as error:
                facts[name]["problem"] = spelled(error)
        return of([name for name in names if "problem" not in facts[name]])
