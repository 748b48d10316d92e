"""The long work of a live model: making a snapshot, and joining the rows that it scored to their outcomes."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError, prefixed
from strongvar.formula.aggregates import Span
from strongvar.history.given import checked_delay
from strongvar.history.moments import read_ticks
from strongvar.history.relationship import Relationship
from strongvar.live import Live
from strongvar.model import Model, load
from strongvar.service.bodies import json_line
from strongvar.service.feeds import label_of
from strongvar.service.journal import Journal
from strongvar.service.snapshots import check_replayed, read_snapshot, replay, write_snapshot
from strongvar.service.tasks.tables import File, joined_files
from strongvar.table import Frame
from strongvar.table.text import brief


def build(
    folder: str, journal: str, upto: int, seed: dict[str, Sequence[File]], id_column: str, out: str, **limits: Any
) -> None:
    """A snapshot for the model in `folder`, from the seed and the journal's events."""
    model = load(Path(folder, "model.json"))
    tables = {known.name: _seed(known, seed[known.name], id_column) for known in model.histories if known.name in seed}
    live = Live(model, tables, **limits)
    with closing(Journal(Path(journal))) as posted:
        check_replayed(replay(live, posted, 0, upto))
    write_snapshot(Path(out), Path(folder), live)


def _seed(known: Relationship, files: Sequence[File], id_column: str) -> pa.Table:
    """With the events' ids where `Live` looks for them."""
    table = joined_files([file | {"encoding": known.encoding} for file in files])
    if id_column not in table.column_names:
        return table
    others = [name for name in ("id", "event_id") if name in table.column_names and name not in known.event_columns]
    return table.drop_columns(others).append_column("event_id", table[id_column])


def advance(folder: str, journal: str, after: int, upto: int, out: str) -> None:
    """The snapshot in `folder`, with further events."""
    live = read_snapshot(Path(folder))
    with closing(Journal(Path(journal))) as posted:
        check_replayed(replay(live, posted, after, upto))
    write_snapshot(Path(out), Path(folder), live)


def labelled_rows(
    folder: str, journal: str, target: str, out: str, assume: Any, label_delay: Any, since: Any, as_of: Any
) -> list[str]:
    """Writes JSON lines, and says which rows were left out or given the label to `assume`."""
    model = load(Path(folder, "model.json"))
    with prefixed("`assume`:"):
        assume = None if assume is None else label_of(assume, model)
    with closing(Journal(Path(journal))) as posted:
        pairs = list(posted.scored())
    if not pairs:
        raise InputError("no record with an id has been scored live yet")
    rows, labels = zip(*pairs, strict=True)
    needed = {column.name for column in model.needed}
    delay = model.record.spec.label_delay if label_delay is None else str(label_delay)
    if assume is not None and delay is None:
        raise InputError("the model has no `label_delay`: give one, to say when a row without an outcome is settled")
    chosen, young = _periods(model, rows, delay, since, as_of)
    blank, notices = np.array([label is None for label in labels]), []

    def tell(marks: np.ndarray, words: str) -> None:
        if count := int((chosen & marks).sum()):
            notices.append(f"{count:,} scored row(s) {words}")

    lacking = np.array([not needed <= row.keys() for row in rows])
    tell(lacking, "lack a column that this version reads, and are left out")
    chosen &= ~lacking
    if assume is None:
        tell(blank, "have no outcome, and are left out: `assume` gives them a label after the `label_delay`")
        chosen &= ~blank
        tell(young, f"are within the label delay of {delay}, where outcomes that come early are too common")
    else:
        # Those with an outcome go too, or the latest period would hold nothing but early reports.
        tell(young, f"are within the label delay of {delay}, and are left out")
        chosen &= ~young
        tell(blank, f"have no outcome after {delay}, and count as {brief(assume)}")
    if not chosen.any():
        raise InputError(f"no row is left: {'; '.join(notices) or 'none was scored in that period'}")
    with Path(out).open("wb") as file:
        for at in np.flatnonzero(chosen):
            file.write(json_line(rows[at] | {target: assume if blank[at] else labels[at]}))
    return notices


def _periods(
    model: Model, rows: Sequence[dict[str, Any]], delay: str | None, since: Any, as_of: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Marks on the rows of the period, and on those whose outcome may still come. A row without a time is such."""
    spec, every = model.record.spec, np.ones(len(rows), bool)
    if not (time := next((column for column in spec.role_columns if column.name == spec.time_column), None)):
        if since is not None or as_of is not None or (delay and Span.read(delay).count):
            raise InputError("the model has no `time_column`, so it takes no `since` or `as_of`, and no delay but 0")
        return every, ~every

    def moment(name: str, given: Any) -> float:
        with prefixed(f"`{name}`:"):
            if np.isnan(tick := read_ticks(time, Frame([{time.name: given}]))[0]):
                raise InputError(f"{brief(given)} is no time")
        return float(tick)

    ticks = read_ticks(time, Frame([{time.name: row.get(time.name)} for row in rows]))
    now = np.fmax.reduce(ticks) if as_of is None else moment("as_of", as_of)
    chosen = ~(ticks > now) & (every if since is None else ticks >= moment("since", since))
    span = checked_delay(None if delay is None else Span.read(delay), time, "`label_delay`")
    return chosen, ~(ticks + span.ticks <= now) if span.count else ~every
