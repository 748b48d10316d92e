"""Live models in memory. The server alone changes one, in a thread of its own; workers only read its journal."""

import asyncio
import errno
import math
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from strongvar.errors import InputError, StrongvarError
from strongvar.live import Live
from strongvar.model import Model
from strongvar.service.journal import Entry, Journal
from strongvar.service.records import LiveModel, ModelVersion
from strongvar.service.refusals import NotFound, Unknown
from strongvar.service.snapshots import check_replayed, read_snapshot, replay
from strongvar.service.store import Store
from strongvar.table.scalars import BadCell, key_text
from strongvar.table.target import position_of
from strongvar.table.text import brief, nearest

T = TypeVar("T")


class Taken(NamedTuple):
    """An event or an outcome that is on the disk. It is not `new` if it is a repeat, which changes nothing."""

    new: bool
    warning: str | None = None


Answer = Taken | InputError


class Feed:
    """Events reach the journal first and memory after, so no score rests on an event that a crash could lose.

    Any thread may score. The methods that change the state are for `run`, which takes them in turn.
    """

    def __init__(self, record: LiveModel, store: Store) -> None:
        self.record, self._store = record, store
        self.journal = Journal(store.folder(record.id))
        self.snapshot_tried = record.snapshot_events
        self.snapshotting: asyncio.Task[None] | None = None
        self._live: Live | None = None
        self._untaken: list[int] = []
        self._thread = ThreadPoolExecutor(1)

    @cached_property
    def last_number(self) -> int:
        """That of the latest event in the journal."""
        return self.journal.last_number()

    @property
    def snapshot_due(self) -> bool:
        return self.last_number - self.snapshot_tried >= self.record.snapshot_every

    @property
    def live(self) -> Live:
        assert self._live is not None, "it is not ready"
        return self._live

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def ready(self) -> "Feed":
        if self._live is None:
            await self.run(self._restore)
        return self

    def restore_soon(self) -> None:
        """Should that fail, the first request tries again and tells why."""
        self._thread.submit(self._restore)

    def id_of(self, item: Any, what: str) -> str | None:
        if not isinstance(item, dict):
            raise InputError(f"{what} must map each column's name to one value, but this is {brief(item)}")
        try:
            return key_text(item.get(self.record.id_column))
        except BadCell as fault:
            raise InputError(f"the {brief(self.record.id_column)} of {what} {fault.problem}") from None

    def lacks(self, model: ModelVersion) -> list[str]:
        """Those of this version's aggregates that are not kept."""
        return [text for text in model.aggregates if text not in self.record.aggregates]

    def add_events(self, name: str, events: Sequence[Any]) -> list[Answer]:
        entries = [attempt(self._entry, name, event) for event in events]
        answers = iter(self._add([entry for entry in entries if isinstance(entry, Entry)], {}))
        return [next(answers) if isinstance(entry, Entry) else entry for entry in entries]

    def add_outcomes(self, outcomes: Sequence[Any]) -> list[Answer]:
        """An event of the same id gets the label too, where the model reads earlier outcomes."""
        answers: list[Answer] = []
        labels: dict[str, Any] = {}
        entries: list[tuple[int, Entry]] = []
        for outcome in outcomes:
            if isinstance(read := attempt(self._outcome, outcome), InputError):
                answers.append(read)
                continue
            id, label, labelled = read
            entries += [(len(answers), entry) for entry in labelled]
            answers.append(Taken(label != labels.get(id, self.journal.outcome(id))))
            labels[id] = label
        for (at, entry), added in zip(entries, self._add([entry for _, entry in entries], labels), strict=True):
            if isinstance(added, InputError) and isinstance(answer := answers[at], Taken):
                warning = f"the outcome of {brief(entry.id)} is kept, but its event did not take the label: {added}"
                answers[at] = answer._replace(warning=warning)
        return answers

    def settled(self) -> int:
        """The number of the last event, once the journal holds none that was refused or a repeat."""
        if self._untaken:
            self.journal.remove(self._untaken)
            self._untaken = []
        return self.last_number

    def switch(self, record: LiveModel, folder: Path) -> None:
        """To a snapshot under other terms, with the events that came while it was made."""
        live = read_snapshot(folder)
        check_replayed(replay(live, self.journal, record.snapshot_events, self.settled()))
        self.save(record, folder)
        self._live, self.snapshot_tried = live, record.snapshot_events

    def save(self, record: LiveModel, folder: Path) -> None:
        """The scratch folder becomes its snapshot."""
        self._store.put(record, folders={record.snapshot: folder})
        shutil.rmtree(self._store.folder(self.record.snapshot), ignore_errors=True)
        self.record = record

    def _restore(self) -> None:
        if self._live is not None:
            return
        try:
            live = read_snapshot(self._store.folder(self.record.snapshot))
        except StrongvarError as error:
            remedy = "PATCH the model's /live to make it anew"
            raise OSError(errno.EIO, f"a live model's snapshot cannot be read, so {remedy}: {error}") from None
        # A crash may have left events that were refused. They are refused again.
        self._untaken += replay(live, self.journal, self.record.snapshot_events, self.last_number)
        self._live = live

    def _add(self, entries: list[Entry], outcomes: dict[str, Any]) -> list[Answer]:
        numbers, answers = self.journal.append(entries, outcomes), list[Answer]()
        self.last_number = max([self.last_number, *numbers])
        try:
            for name, id, event in entries:
                added = attempt(self.live.add, name, event, id)
                answers.append(added if isinstance(added, InputError) else Taken(added))
        finally:
            taken = {number for number, answer in zip(numbers, answers, strict=False) if answer == Taken(True)}
            self._untaken += [number for number in numbers if number not in taken]
            with suppress(OSError):  # The others are taken all the same, and the next write tries again.
                self.settled()
        if answers and isinstance(last := answers[-1], Taken) and self.live.doubts:
            answers[-1] = last._replace(warning="; ".join(self.live.doubts))
        return answers

    def _entry(self, name: str, event: Any) -> Entry:
        """An event that comes after its outcome, as in a retry, has that outcome's label."""
        id = self.id_of(event, "an event")
        if id is not None and name in self._labelled_histories() and (label := self.journal.outcome(id)) is not None:
            event = event | {self.record.target: label}
        return Entry(name, id, event)

    def _outcome(self, outcome: Any) -> tuple[str, Any, list[Entry]]:
        """Its id, its label, and the events of that id with the label."""
        id, target = self.id_of(outcome, "an outcome"), self.record.target
        if id is None or outcome.get(target) is None:
            absent = self.record.id_column if id is None else target
            others = [name for name in outcome if name not in (self.record.id_column, target)]
            raise InputError(f"an outcome needs a value for {brief(absent)}{nearest(absent, others)}")
        label = label_of(outcome[target], self.live.model)
        events = {name: event for name in self._labelled_histories() if (event := self.journal.event(name, id))}
        if not (events or self.journal.has_scored(id)):
            raise Unknown(f"no record with the {brief(self.record.id_column)} {brief(id)} was scored live")
        return id, label, [Entry(name, id, event | {target: label}) for name, event in events.items()]

    def _labelled_histories(self) -> list[str]:
        return [known.name for known in self.live.model.histories if self.record.target in known.event_columns]


class Feeds:
    """One for each family of models that is live."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._feeds: dict[str, Feed] = {}

    def start(self) -> None:
        for record in self._store.all(LiveModel):
            self.open(record).restore_soon()

    def open(self, record: LiveModel) -> Feed:
        self._feeds[record.family] = feed = Feed(record, self._store)
        return feed

    def find(self, model: ModelVersion) -> Feed | None:
        return self._feeds.get(model.family)

    def get(self, model: ModelVersion) -> Feed:
        if (feed := self.find(model)) is None:
            raise NotFound(f"model {model.id} is not live: POST /models/{model.id}/live starts it")
        return feed

    def forget(self, feed: Feed) -> None:
        """Once its record is deleted."""
        del self._feeds[feed.record.family]
        feed.journal.close()

    def close(self) -> None:
        for feed in self._feeds.values():
            if feed.snapshotting:
                feed.snapshotting.cancel()
            feed.journal.close()


def attempt(function: Callable[..., T], *arguments: Any) -> T | InputError:
    try:
        return function(*arguments)
    except InputError as error:
        return error


def label_of(given: Any, model: Model) -> Any:
    """One of the model's classes, as it spells them, or a regression's number."""
    classes = model.additive.classes
    if not classes:
        if type(given) in (int, float) and abs(given) < math.inf:
            return given
        raise InputError(f"a label of this model is a number, not {brief(given)}")
    if isinstance(given, list | dict) or (at := position_of(given, classes)) is None:
        raise InputError(f"the label {brief(given)} is not among the classes {brief(list(classes))}")
    return classes[at]
