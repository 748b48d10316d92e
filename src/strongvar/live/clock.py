"""A history's own time, which follows its events and is not led astray by a wild one."""

import math
from dataclasses import dataclass, field

import numpy as np

# One event may move the clock by this share of the lateness.
_STEP = 0.5
# A longer jump takes an unbroken run of events from so many keys,
_RUN_KEYS = 5
# or of this length.
_RUN_EVENTS = 100
# This share of a table's latest events may be wild.
_WILD_SHARE = 0.01


@dataclass
class Clock:
    """`ahead` has the times and keys of the current run of events that lie far beyond `now`."""

    lateness: float
    now: float = -math.inf
    ahead: list[tuple[float, str]] = field(default_factory=list)

    @property
    def floor(self) -> float:
        """The earliest time that the state answers for."""
        return self.now - self.lateness

    def after(self, time: float, key: str) -> "Clock":
        if self.now > -math.inf and time <= self.now + _STEP * self.lateness:
            return Clock(self.lateness, max(self.now, time))
        run = [*self.ahead, (time, key)]
        if len(run) < _RUN_EVENTS and len({key for _, key in run}) < _RUN_KEYS:
            return Clock(self.lateness, self.now, run)
        return self._climbed(np.sort([time for time, _ in run]))

    def after_table(self, times: np.ndarray) -> "Clock":
        if len(times) < _RUN_KEYS:
            return self
        return self._climbed(np.sort(times)[-max(_RUN_KEYS, int(_WILD_SHARE * len(times))) :])

    def _climbed(self, times: np.ndarray) -> "Clock":
        """At the first of these times, and from there as far as single steps go."""
        jumps = np.flatnonzero(np.diff(times) > _STEP * self.lateness)
        return Clock(self.lateness, float(times[jumps[0] if len(jumps) else -1]))
