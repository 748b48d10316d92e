"""Batches of rows through a model, as the commands and the service score files."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa

from strongvar.errors import StrongvarWarning
from strongvar.parameters.readers import columns


def scored(
    batches: Iterable[pa.Table], compute: Callable[[pa.Table], pa.Table], keep: Sequence[str] | None
) -> Iterator[pa.Table]:
    """One row out for each row in, in order. All the batches' warnings become one, at the end."""
    rows, doubts = 0, list[str]()
    for batch in batches:
        kept = columns(keep, "`keep`", batch.column_names)
        with warnings.catch_warnings(record=True, action="always", category=StrongvarWarning) as caught:
            outputs = compute(batch)
        if said := "; ".join(dict.fromkeys(str(doubt.message) for doubt in caught)):
            doubts.append(f"data rows {rows + 1:,} to {rows + batch.num_rows:,}: {said}")
        rows += batch.num_rows
        yield with_kept(batch, kept, outputs)
    if doubts:
        more = f" (and {len(doubts) - 1} more like it)" if doubts[1:] else ""
        warnings.warn(doubts[0] + more, StrongvarWarning, stacklevel=2)


def with_kept(table: pa.Table, kept: Sequence[str], outputs: pa.Table) -> pa.Table:
    """The kept columns as they were, then the outputs. One that is named like an output gives way to it."""
    taken, names = set(outputs.column_names), []
    for name in kept:
        renamed = name
        while renamed in taken or (renamed != name and renamed in kept):
            renamed += "_input"
        names.append(renamed)
    return pa.table([*(table[name] for name in kept), *outputs.columns], names=[*names, *outputs.column_names])
