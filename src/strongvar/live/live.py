"""A model with the state of its histories."""

import json
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

from strongvar.errors import InputError, ModelFileError
from strongvar.history.checks import warn
from strongvar.history.given import History, checked_delay, named_histories
from strongvar.history.logs import about
from strongvar.history.relationship import Relationship
from strongvar.history.stamps import DAY
from strongvar.live import storage
from strongvar.live.book import Book, Entry
from strongvar.live.layout import Layout
from strongvar.live.loading import load_events
from strongvar.live.watch import Watch
from strongvar.model.model import Include, Model
from strongvar.table import write_text
from strongvar.table.text import brief, nearest

MAX_EVENTS = 1_000_000
# The least lateness that dates get by default.
_LATENESS = 7 * DAY
_ID_COLUMNS = ("id", "event_id")


class Live:
    """Scores records from a bounded state of each key, and takes events as they come. Threads may share one.

    Parameters
    ----------
    model
        A fitted estimator, or a `Model`.
    history
        The earlier events of any of its histories, as `predict` takes them.
    lateness
        How far an event or a record may lie behind the latest events, such as "1d", or a number where times are
        numbers. An event's lateness counts from its `known_at`, or from the end of the label delay. By default it is
        a week, or the label delay if that is longer.
    max_events
        The most events that one key of one history may hold.

    Examples
    --------
    >>> rows = {"card": range(200), "day": [30 + n % 7 for n in range(200)]}
    >>> late = {"card": range(0, 200, 2), "day": [n % 20 for n in range(100)]}
    >>> history = {"late": History(late, key="card", time="day")}
    >>> model = StrongClassifier(time_column="day", formulas=["count(late)"], max_variables=1)
    >>> model = model.fit(rows, [n % 2 == 0 for n in range(200)], history=history)
    >>> live = Live(model, history)
    >>> live.add("late", {"card": 3, "day": 18})
    True
    >>> [live.score({"card": card, "day": 31})["label"] for card in (3, 5)]
    [True, False]
    """

    def __init__(
        self,
        model: Any,
        history: Mapping[str, Any] | None = None,
        *,
        lateness: str | timedelta | float | None = None,
        max_events: int = MAX_EVENTS,
    ) -> None:
        self.model = _model_of(model)
        if isinstance(max_events, bool) or not isinstance(max_events, Integral) or max_events < 1:
            raise InputError(f"`max_events` must be a whole number above 0, not {brief(max_events)}")
        try:
            span = History(None, "key", "time", lateness).span if lateness is not None else None
        except InputError:
            raise InputError(f'`lateness` is a length of time such as "1d", not {brief(lateness)}') from None
        self.lateness: str | None = None if span is None else str(span)
        self.max_events: int = int(max_events)
        keys = {name for known in self.model.histories for pair in known.keys for name in pair}
        ids = [name for name in _ID_COLUMNS if name not in keys]
        self._books: dict[str, Book] = {}
        for known in self.model.histories:
            ticks = checked_delay(span, known.time, "`lateness`").ticks if span and known.time else _lateness(known)
            self._books[known.name] = Book(Layout(known, ids), ticks, self.max_events)
        self._watches: dict[Book, Watch] = {book: Watch(book.layout.known) for book in self._books.values()}
        self._lock: threading.Lock = threading.Lock()
        given = named_histories(history)
        # As in `predict`, a history that the model turned out not to need is passed over.
        if self._books and given and not given.keys() & self._books.keys():
            self._book(next(iter(given)))
        for name in given.keys() & self._books.keys():
            load_events(self._books[name], given[name])

    @property
    def histories(self) -> tuple[str, ...]:
        """The names of the histories that the model reads."""
        return tuple(self._books)

    @property
    def doubts(self) -> list[str]:
        """What is amiss in the events that were last checked, such as a blank column. `add` warns when that begins."""
        return [doubt for watch in self._watches.values() for doubt in watch.doubts]

    def score(self, record: Mapping[str, Any], include: Include = None) -> dict[str, Any]:
        """What `predict_record` gives with all the events of the record's keys. The record is not added."""
        found = self.aggregates(record)
        return self.model.predict_record(dict(record) | found, include)

    def aggregates(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """The record's value of each aggregate that the model reads."""
        if not hasattr(record, "keys"):
            raise InputError(f"a record must map each column's name to one value, but this is {brief(record)}")
        found: dict[str, Any] = {}
        with self._lock:
            for book in self._books.values():
                found |= _on(book, book.aggregates, record)
        return found

    def add(self, name: str | Sequence[str], event: Mapping[str, Any], id: Any = None) -> bool:
        """Take an event into one history, or into all or none of several. False for a repeat.

        An event with the id, key and time of an earlier one replaces it. The id is `id`, or else the event's own `id`
        or `event_id`. An event that is refused changes nothing.
        """
        doubts: list[str] = []
        with self._lock:
            entries = self._entries(name, event, id)
            for book, entry in entries:
                book.take(entry)
                doubts += self._watches[book].see(entry.key, entry.event.time, event)
        warn(doubts)
        return bool(entries)

    def check(self, name: str | Sequence[str], event: Mapping[str, Any], id: Any = None) -> bool:
        """Answer or raise as `add` would, and change nothing."""
        with self._lock:
            return bool(self._entries(name, event, id))

    def sizes(self) -> dict[str, dict[str, int]]:
        """For each history, how many `keys` it holds, and how many `events` and remembered values."""
        with self._lock:
            return {
                name: {"keys": len(book.ledgers), "events": sum(ledger.size for ledger in book.ledgers.values())}
                for name, book in self._books.items()
            }

    def state(self) -> dict[str, Any]:
        """All that it holds beside the model, as data for JSON."""
        head = {"format": storage.FORMAT, "version": storage.VERSION, "model": self._fingerprint}
        with self._lock:
            books = {name: storage.plain_book(book) for name, book in self._books.items()}
        return head | {"lateness": self.lateness, "max_events": self.max_events, "histories": books}

    @classmethod
    def from_state(cls, model: Any, state: Mapping[str, Any]) -> "Live":
        """As it was when it gave this `state`."""
        if not isinstance(state, Mapping) or state.get("format") != storage.FORMAT:
            raise ModelFileError("this is not the state of a Live")
        if state.get("version") != storage.VERSION:
            version = brief(state.get("version"))
            raise ModelFileError(f"the state has format version {version}, and this release reads {storage.VERSION}")
        if state.get("model") != storage.fingerprint(_model_of(model)):
            raise InputError("the state is another model's: start this one from the events, as in Live(model, history)")
        try:
            live = cls(model, lateness=state["lateness"], max_events=state["max_events"])
            for name, book in live._books.items():
                storage.restore_book(book, state["histories"][name])
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ModelFileError(f"the state is damaged: {error!r}") from None
        return live

    def save(self, path: str | Path) -> None:
        """Write the state as JSON, whole or not at all."""
        write_text(path, json.dumps(self.state(), allow_nan=False, separators=(",", ":")))

    @classmethod
    def load(cls, path: str | Path, model: Any) -> "Live":
        """From a file that `save` wrote for this model."""
        try:
            state = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise ModelFileError(f"cannot read the state {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise ModelFileError(f"{path} is damaged or not a state: it is not valid JSON ({error})") from None
        return cls.from_state(model, state)

    def __repr__(self) -> str:
        keys = ", ".join(f"{len(book.ledgers):,} keys of {name}" for name, book in self._books.items())
        return f"<Live with {keys or 'no history'}>"

    @cached_property
    def _fingerprint(self) -> str:
        return storage.fingerprint(self.model)

    def _entries(self, names: str | Sequence[str], event: Any, id: Any) -> list[tuple[Book, Entry]]:
        entries = []
        books = [*dict.fromkeys(map(self._book, names if isinstance(names, list | tuple) else [names]))]
        past = [book for book in books if books[1:] and _on(book, book.is_past, event, id)]
        if past and any(_on(book, book.holds, event, id) for book in books):
            # A late label is not too late for the histories that have no use for it.
            books = [book for book in books if book not in past]
        for book in books:
            if entry := _on(book, book.entry, event, id):
                entries.append((book, entry))
        return entries

    def _book(self, name: Any) -> Book:
        if not isinstance(name, str) or name not in self._books:
            reads = ", ".join(map(brief, self._books)) or "none"
            raise InputError(
                f"the model reads no history {brief(name)}{nearest(str(name), self._books)}; it reads {reads}"
            )
        return self._books[name]


def _on(book: Book, method: Callable[..., Any], *arguments: Any) -> Any:
    """Errors name the history. Entering `about` only then spares every other call its cost."""
    try:
        return method(*arguments)
    except InputError:
        with about(book.layout.known.name):
            raise


def _model_of(given: Any) -> Model:
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise InputError(f"Live needs a fitted estimator or a Model, not {brief(given)}")
    return model


def _lateness(known: Relationship) -> float:
    """Plain numbers have no week, so the model's own lengths of time stand in for it."""
    if known.dated:
        return max(_LATENESS, known.longest_lag)
    lengths = [known.longest_lag, known.patience, *(a.window.ticks for a in known.aggregates if a.window)]
    return max(length for length in lengths if length < math.inf) or math.inf
