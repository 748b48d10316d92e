"""A stream's events, checked a few hundred at a time as a batch's are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.history.checks import stamp_doubts, stream_doubts
from strongvar.history.logs import Events
from strongvar.history.relationship import Relationship
from strongvar.table import Frame
from strongvar.table.text import brief

_CHECKED_TOGETHER = 500
# The events of one check may all be of one month, so it also takes so many times from the checks before.
_EARLIER_TIMES = 12


class Watch:
    """`doubts` are those of the latest check."""

    def __init__(self, known: Relationship) -> None:
        self.known = known
        self.doubts: list[str] = []
        self._names = [column.name for column in known.columns if column.name not in known.outcomes]
        self._waiting: list[tuple[str, float, list[Any]]] = []
        self._keyless, self._times = 0, np.empty(0)

    def see(self, key: str | None, time: float, event: Mapping[str, Any]) -> list[str]:
        """Any doubts, if this event completes a check and the one before had none."""
        if key is None:
            self._keyless += 1
        else:
            self._waiting.append((key, time, [event.get(name) for name in self._names]))
        if len(self._waiting) + self._keyless < _CHECKED_TOGETHER:
            return []
        told, self.doubts = bool(self.doubts), self._checked()
        self._waiting, self._keyless = [], 0
        return [] if told else self.doubts

    def _checked(self) -> list[str]:
        history = f"history {brief(self.known.name)}"
        if not self._waiting:
            return [f"{history}: none of the last {_CHECKED_TOGETHER} events has a key, so they count for nobody"]
        keys, times, rows = zip(*sorted(self._waiting, key=lambda entry: entry[:2]), strict=True)
        doubts = stamp_doubts(self.known, ticks := np.append(self._times, times), many=True)
        self._times = np.unique(ticks)[-_EARLIER_TIMES:]
        if not self._names:
            return doubts
        frame = Frame([dict(zip(self._names, row, strict=True)) for row in rows])
        events = Events(np.unique(keys, return_inverse=True)[1], np.array(times), frame)
        try:
            return doubts + stream_doubts(self.known, events)
        except InputError as error:  # Each event could be read on its own, and has been taken.
            return [f"{history}: {error}"]
