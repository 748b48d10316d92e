"""Any table of rows, in memory or not, with its aggregates beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from strongvar.datasets.stores import Batch, Dataset, Store
from strongvar.history import joining
from strongvar.history.logs import Log
from strongvar.history.opening import open_for
from strongvar.history.relationship import Relationship


def joined(X: Any, relationships: Sequence[Relationship], history: Any) -> Any:
    if isinstance(X, Dataset) and relationships:
        return JoinedDataset(X, relationships, open_for(relationships, history))
    return joining.joined(X, relationships, history)


class JoinedDataset(Dataset):
    """Each batch gets its aggregates once, and goes to disk with them."""

    def __init__(self, rows: Dataset, relationships: Sequence[Relationship], logs: Mapping[str, Log]) -> None:
        joining.check_given_or_made(relationships, logs, rows.names)
        self.rows, self.logs, self.memory = rows, logs, rows.memory
        self.relationships = [known for known in relationships if known.name in logs]
        self.names = tuple(dict.fromkeys([*rows.names, *(text for known in relationships for text in known.formulas)]))

    def batches(self, columns: Sequence[str], n_jobs: int | None) -> Store:
        needed = {*columns, *(name for known in self.relationships for name in known.row_columns)}
        own = self.rows.batches([name for name in self.rows.names if name in needed], n_jobs)
        return own.derive(partial(beside, [known.only(columns) for known in self.relationships], self.logs))


def beside(relationships: Sequence[Relationship], logs: Mapping[str, Log], batch: Batch) -> Batch:
    table, frame = batch.table, batch.frame()
    for known in (known for known in relationships if known.formulas):
        for text, values in joining.aggregates(known, logs[known.name], frame).items():
            table = table.drop_columns([text] * (text in table.column_names))
            table = table.append_column(text, pa.array(values, pa.string() if values.dtype == object else None))
    return replace(batch, table=table)
