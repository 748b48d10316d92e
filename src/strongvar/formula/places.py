"""Operators on a latitude and a longitude, in degrees."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.arithmetic import Constant
from strongvar.formula.cells import Cells
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term

# A map is so many steps wide and high, in bits.
BITS = 16
STEPS = float(1 << BITS)
# The Earth's mean diameter, in kilometres.
_DIAMETER = 12_742.0176
_RADIAN = math.pi / 180


def interleaved(north: Any, east: Any, floor: Callable[[Any], Any]) -> Any:
    """The Morton code of two whole numbers, which takes their bits in turn. Plain arithmetic serves every engine."""

    def spaced(x: Any) -> Any:
        return sum((floor(x / 2.0**bit) * (4.0**bit / 2) for bit in range(1, BITS)), x)

    return spaced(north) * 2.0 + spaced(east)


def are_places(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    return np.asarray((np.abs(_found(north, east)) <= 90) & (np.abs(east) <= 360))


def _found(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """The latitude, or NaN at (0, 0), which is what a failed geocoding gives."""
    return np.where((north == 0) & (east == 0), np.nan, north)


def _found_term(north: Term, east: Term) -> Term:
    return scalar.case([(scalar.equal(north, 0.0), scalar.case([(scalar.equal(east, 0.0), math.nan)], north))], north)


@dataclass(frozen=True, eq=False)
class Tiles(Cells):
    """The cells of a map, then one for a place that is missing or off it.

    The map is halved again and again, across and along in turn. So each tile is a run of Morton codes, from its start.
    With `zero_missing`, the place (0, 0) is missing.
    """

    south: float
    west: float
    height: float
    width: float
    starts: np.ndarray = field(metadata={"array": (int, 1)})
    zero_missing: bool = True

    op = "tiles"

    @property
    def size(self) -> int:
        return len(self.starts) + 1

    @property
    def rectangles(self) -> np.ndarray:
        """A row per tile: its south, west, north and east."""
        ends = np.append(self.starts[1:], 1 << 2 * BITS) - 1
        steps = [
            sum((code >> 2 * bit + odd & 1) << bit for bit in range(BITS))
            for code in (self.starts, ends)
            for odd in (1, 0)
        ]
        shares = (np.column_stack(steps) + np.array([0, 0, 1, 1])) / STEPS
        return np.asarray(shares * np.tile([self.height, self.width], 2) + np.tile([self.south, self.west], 2))

    def codes(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """Each place's Morton code, or NaN."""
        latitude = _found(latitude, longitude) if self.zero_missing else latitude
        with np.errstate(all="ignore"):
            north, east = (
                np.floor((x - start) * (STEPS / span)) for x, start, span in self._sides(latitude, longitude)
            )
            inside = (north >= 0) & (north < STEPS) & (east >= 0) & (east < STEPS)
            return np.where(inside, interleaved(north, east, np.floor), np.nan)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        codes = self.codes(*values)
        return np.where(np.isnan(codes), self.size - 1, self.starts[1:].searchsorted(codes, side="right"))

    def scalar(self, *terms: Term) -> Term:
        steps, (north, east) = [], terms
        for x, start, span in self._sides(_found_term(north, east) if self.zero_missing else north, east):
            step = scalar.floor((_within(x, 720.0) - float(start)) * (STEPS / span))
            steps.append(scalar.case([(step < 0.0, math.nan), (step < STEPS, step)], math.nan))
        code = interleaved(steps[0], steps[1], scalar.floor)
        return scalar.case(
            [(scalar.missing(code), self.size - 1)], scalar.interval(code, self.starts[1:].astype(float).tolist())
        )

    def _sides(self, latitude: Any, longitude: Any) -> tuple[tuple[Any, float, float], ...]:
        return (latitude, self.south, self.height), (longitude, self.west, self.width)

    def takes(self) -> tuple[Kind, ...]:
        return ("number", "number")

    def fault(self) -> str | None:
        if not all(abs(start) <= 720 and 1e-9 <= span <= 720 - start for _, start, span in self._sides(0, 0)):
            return "its map must lie on the globe"
        rising = len(self.starts) and self.starts[0] == 0 and (np.diff(self.starts, append=1 << 2 * BITS) > 0).all()
        return None if rising else "its tiles must start at 0, and rise"

    def labels(self) -> list[str]:
        middles = self.rectangles.reshape(-1, 2, 2).mean(axis=1)
        digits = max(2, 3 - math.floor(math.log10(self.height)))
        return [
            *(f"{north:.{digits}f}, {east:.{digits}f}" for north, east in middles.tolist()),
            "missing or off the map",
        ]

    def text(self) -> str:
        return ", ".join(arg.text() for arg in self.args)


def _within(x: Term, limit: float) -> Term:
    return scalar.case([(scalar.call("abs", x) > limit, math.nan)], x)


@dataclass(frozen=True, eq=False)
class Distance(Formula):
    """The kilometres along the globe from one latitude and longitude to another. Missing for one that is none.

    With `zero_missing`, (0, 0) is none, unless it is a constant.
    """

    zero_missing: bool = True

    op = "distance"

    def _places(self, values: Sequence[Any], found: Callable[[Any, Any], Any]) -> list[Any]:
        sides = list(values)
        for at in (at for at in range(0, len(self.args), 2) if self.zero_missing):
            if not isinstance(self.args[at], Constant):
                sides[at] = found(sides[at], sides[at + 1])
        return sides

    def compute(self, *values: np.ndarray) -> np.ndarray:
        sides = self._places(values, _found)
        a, b, c, d = (np.where(np.abs(x) > limit, np.nan, x) for x, limit in zip(sides, (90, 360) * 2, strict=True))
        north, east = np.sin((c - a) * (_RADIAN / 2)), np.sin((d - b) * (_RADIAN / 2))
        share = north * north + east * east * (np.cos(a * _RADIAN) * np.cos(c * _RADIAN))
        return np.asarray(np.arcsin(np.sqrt(np.minimum(share, 1.0))) * _DIAMETER)

    def scalar(self, *terms: Term) -> Term:
        def times(x: Term, y: Term | float) -> Term:
            return scalar.call("multiply", x, y)

        sides = self._places(terms, _found_term)
        a, b, c, d = (_within(x, limit) for x, limit in zip(sides, (90.0, 360.0) * 2, strict=True))
        north, east = (scalar.call("sin", times(gap, _RADIAN / 2)) for gap in (c - a, d - b))
        cosines = scalar.call("cos", times(a, _RADIAN)) * scalar.call("cos", times(c, _RADIAN))
        share = times(north, north) + times(times(east, east), cosines)
        return scalar.call("asin", scalar.call("sqrt", scalar.case([(share > 1.0, 1.0)], share))) * _DIAMETER

    def takes(self) -> tuple[Kind, ...]:
        return ("number",) * 4
