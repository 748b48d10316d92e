"""Scoring records by their keys alone, and keeping those that have an id for their outcomes."""

from collections.abc import Sequence
from typing import Any

from strongvar.errors import InputError, prefixed
from strongvar.model.model import Include
from strongvar.service.feeds import Feed, attempt
from strongvar.service.records import ModelVersion
from strongvar.service.scoring import Scorer


class LiveScorer:
    """A scorer for one request, whose records get their aggregates from the feed. `keep` comes before the answer.

    A record that brings its events, or its aggregates ready made, is scored by those.
    """

    def __init__(self, scorer: Scorer, feed: Feed, version: ModelVersion) -> None:
        self._scorer, self._feed, self._version, self._lacking = scorer, feed, version, feed.lacks(version)
        self.unkept: dict[str, dict[str, Any]] = {}

    def one(self, record: Any, include: Include, counted: bool, doubts: list[str]) -> dict[str, Any]:
        row = self.joined(record, doubts)
        outputs = self._scorer.one(row, include, counted, doubts)
        self._note([row], counted)
        return outputs

    def batch(self, records: list[Any], include: Include, counted: bool) -> tuple[list[dict[str, Any]], list[str]]:
        rows, doubts = [], list[str]()
        for number, record in enumerate(records, 1):
            with prefixed(f"record {number}:"):
                rows.append(self.joined(record, doubts))
        outputs, notices = self._scorer.batch(rows, include, counted)
        self._note(rows, counted)
        return outputs, [*notices, *doubts]

    def each(self, records: list[Any], include: Include, counted: bool) -> Sequence[dict[str, Any] | InputError]:
        found = [attempt(self.joined, record, []) for record in records]
        rows = [row for row in found if not isinstance(row, InputError)]
        outputs = self._scorer.each(rows, include, counted)
        self._note([row for row, own in zip(rows, outputs, strict=True) if not isinstance(own, InputError)], counted)
        rest = iter(outputs)
        return [row if isinstance(row, InputError) else next(rest) for row in found]

    def keep(self) -> None:
        rows, self.unkept = self.unkept, {}
        self._feed.journal.keep(rows)

    def joined(self, record: Any, doubts: list[str]) -> dict[str, Any]:
        """With its aggregates, and without lists of events."""
        self._feed.id_of(record, "a record")
        model = self._scorer.model
        listed = [known.name for known in model.histories if isinstance(record.get(known.name), list)]
        if any(known.name not in listed and not {*known.formulas} <= record.keys() for known in model.histories):
            record = self._aggregates({name: x for name, x in record.items() if not isinstance(x, list)}) | record
        if listed:
            record = model.joined_record(record, None, doubts.extend)
        return {name: value for name, value in record.items() if name not in listed}

    def _aggregates(self, record: dict[str, Any]) -> dict[str, Any]:
        if self._lacking:
            raise InputError(
                f"this version reads {self._lacking[0]}, which the live model does not keep: "
                "PATCH this version's /live, and it will"
            )
        live, own = self._feed.live, {name for needs in self._version.events.values() for name in needs["record"]}
        if absent := {name for known in live.model.histories for name in known.row_columns} - own - record.keys():
            # Only aggregates that this version has dropped read these columns.
            found = live.aggregates(dict.fromkeys(absent) | record)
            return {text: found[text] for text in self._version.aggregates}
        return live.aggregates(record)

    def _note(self, rows: list[dict[str, Any]], counted: bool) -> None:
        if counted:
            self.unkept |= {id: row for row in rows if (id := self._feed.id_of(row, "a record")) is not None}
