"""Files that are made from a model on request."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.batches import scored
from strongvar.files import read_batches, write_batches
from strongvar.jobs.proving import write_checks
from strongvar.model import load
from strongvar.model.model import Include
from strongvar.parameters.options import file_options
from strongvar.service.tasks.tables import File, events, joined_files, named
from strongvar.table import write_text


def export(
    folder: str,
    out: str,
    format: str,
    dialect: str,
    table: str,
    keep: list[str],
    include: Include,
    history: dict[str, Any],
    title: str,
) -> None:
    model = load(Path(folder, "model.json"))
    model = replace(model, about=model.about | {"title": title}) if title else model
    if format == "excel":
        from strongvar.scorecard.workbook import write_workbook

        write_workbook(model, out)
    elif format == "reasons":
        from strongvar.model.reasons_file import write_reasons

        write_reasons(model, out)
    elif format == "sql":
        write_text(out, model.to_sql(table, dialect, keep, include, history=history))
    else:
        write_text(out, {"python": model.to_python, "c": model.to_c, "pmml": model.to_pmml}[format](include))


def checked_export(out: str, files: Sequence[File], ending: str, **given: Any) -> None:
    """The export with its test cases, in one archive."""
    (folder := Path(out).with_suffix("")).mkdir()
    export(out=str(path := folder / f"score{ending}"), **given)
    model, dialect = load(Path(given["folder"], "model.json")), given["dialect"] if given["format"] == "sql" else None
    said = write_checks(model, joined_files(files), path, dialect, given["include"])
    write_text(folder / "about.txt", "\n".join([*said, ""]).replace(f"Wrote {folder}/", ""))
    shutil.make_archive(str(folder), "zip", folder)


def scores(
    folder: str, out: str, files: Sequence[File], keep: list[str], include: Include, history: dict[str, Any]
) -> None:
    model = load(Path(folder, "model.json"))

    def batches() -> Iterator[pa.Table]:
        for file in files:
            with named(file):
                yield from read_batches(file["path"], file_options(file["reading"]))

    def alike(table: pa.Table) -> pa.Table:
        """A kept column may be of another type in each file, and text suits them all."""
        for at in range(table.num_columns - len(model.named_outputs(include))):
            table = table.set_column(at, table.column_names[at], table.column(at).cast(pa.string()))
        return table

    tables = scored(batches(), partial(model.predict_frame, include=include, history=events(history)), keep)
    with named({"path": out, "name": "the scores"}):
        write_batches(out, map(alike, tables) if files[1:] else tables)
