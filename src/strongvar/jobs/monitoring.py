"""A file's rows through a monitor, for the command and the service."""

from collections.abc import Mapping
from pathlib import Path

from strongvar.files import FileOptions, find_column, read_batches, split_target
from strongvar.history.logs import Log
from strongvar.report import Monitor


def monitor_file(
    watcher: Monitor,
    path: str | Path,
    reading: FileOptions,
    logs: Mapping[str, Log],
    target: str | None,
    weight_column: str | None,
    time_column: str | None,
) -> None:
    """Only the columns that are needed are read, a batch at a time."""
    model = watcher.drift.model
    roles = target, weight_column, time_column or model.about.get("settings", {}).get("time_column")
    for batch in read_batches(path, reading, {*model.inputs(logs), *filter(None, roles)}):
        y = split_target(batch, target)[1] if target else None
        weight = batch[find_column(batch.column_names, weight_column, "`weight_column`")] if weight_column else None
        watcher.add(batch, y, weight, history=logs)
