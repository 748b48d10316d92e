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
    optional: bool = False,
) -> None:
    """Only the columns that are needed are read, a batch at a time. If `optional`, it may lack labels or weights."""
    model = watcher.drift.model
    roles = target, weight_column, time_column or model.record.spec.time_column
    for batch in read_batches(path, reading, {*model.inputs(logs), *filter(None, roles)}):
        present = {name.strip().casefold() for name in batch.column_names}
        labels, weights = (n if n and (not optional or n.casefold() in present) else None for n in roles[:2])
        y = split_target(batch, labels)[1] if labels else None
        weight = batch[find_column(batch.column_names, weights, "`weight_column`")] if weights else None
        watcher.add(batch, y, weight, history=logs)
