"""Which number columns belong together, by their names, their units and their correlation."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from strongvar import tuning
from strongvar.constructors.coordinates import coordinates
from strongvar.constructors.singles import singles
from strongvar.formula import Bins, Source
from strongvar.search.state import State
from strongvar.table.names import coordinate, names_nothing, words_of

# So many columns are compared, on so many rows.
_COLUMNS, _ROWS = 1200, 6000
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PERIOD = re.compile(
    r"\d+(?:(?:st|nd|rd|th)(?![a-z]))?|(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)

Group = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Likeness:
    """`places` numbers the columns, in the table's order. `correlation` is of their ranks. `sizes` has how far each
    one's values typically lie from their middle, `middles` those, and `flags` marks the columns of two values.
    """

    places: dict[str, int]
    correlation: np.ndarray
    sizes: np.ndarray
    middles: np.ndarray
    flags: np.ndarray
    rows: int

    @classmethod
    def of(cls, state: State) -> "Likeness":
        return state.remember("likeness", lambda: cls._measured(state))

    @classmethod
    def _measured(cls, state: State) -> "Likeness":
        own = [c for c in singles(state) if isinstance(c.formula, Source) and is_amount(c.formula.name, state)]
        # Aggregates are summaries already, and a summary of them is past explaining.
        own = [c for c in own if c.columns[0] not in state.settings.aggregates]
        by_name = {c.columns[0]: c for c in own[:_COLUMNS]}
        names = [name for name in state.rows.table.columns if name in by_name]
        ranks = np.zeros((len(names), min(len(state.rows), _ROWS)), np.float32)
        sizes, middles, flags = np.zeros(len(names)), np.zeros(len(names)), np.zeros(len(names), bool)
        for at, name in enumerate(names):
            bins, codes = by_name[name].cells, by_name[name].codes[:_ROWS]
            assert isinstance(bins, Bins)
            mass = np.bincount(codes, minlength=bins.size) * (np.arange(bins.size) < bins.intervals)
            rank = (mass.cumsum() - mass / 2 - mass.sum() / 2) * (mass > 0)
            ranks[at], flags[at] = (rank / (np.sqrt(mass @ rank**2) or 1)).take(codes), bins.intervals <= 2
            sizes[at], middles[at] = _size_and_middle(bins.cuts, mass[: bins.intervals])
        return cls({name: at for at, name in enumerate(names)}, ranks @ ranks.T, sizes, middles, flags, ranks.shape[1])

    def between(self, first: str, second: str) -> float:
        """The correlation of their ranks, or 0 if one of them was not compared."""
        known = first in self.places and second in self.places
        return float(self.correlation[self.places[first], self.places[second]]) if known else 0.0

    def related(self, first: str, second: str) -> bool:
        """Whether they share a word of their names, or move together."""
        if first not in self.places or second not in self.places:
            return False
        shared = {word for word in words_of(first) if len(word) > 2} & {*words_of(second)}
        return bool(shared) or abs(self.between(first, second)) >= tuning.RELATED

    def closest(self, name: str) -> list[str]:
        """The others whose ranks correlate with its own enough to be related, the most first."""
        closeness, names = (
            np.abs(self.correlation[self.places[name]]) if name in self.places else np.zeros(0),
            [*self.places],
        )
        order = np.argsort(-closeness, kind="stable")[: np.count_nonzero(closeness >= tuning.RELATED)]
        return [names[at] for at in order.tolist() if names[at] != name]

    def near_copy(self, name: str, others: Collection[str]) -> str | None:
        """The one of the others that moves most closely with it, if that is close."""
        if name not in self.places or not (others := [other for other in others if other in self.places]):
            return None
        closeness = np.abs(self.correlation[self.places[name], [self.places[other] for other in others]])
        return others[closeness.argmax()] if closeness.max() >= tuning.NEAR_COPIES else None

    def runs(self) -> list[Group]:
        """Columns whose names differ by a number or a month alone, in that order. Mere numbering needs correlation."""
        runs: dict[str, list[str]] = defaultdict(list)
        for name in self.places:
            runs[_PERIOD.sub("#", name.lower())].append(name)
        ordered = (tuple(sorted(run, key=_periods)) for run in runs.values() if len(run) > 1)
        return [run for run in ordered if not names_nothing(run[0]) or self.agreement(run) >= tuning.ALIKE]

    def namesakes(self) -> list[Group]:
        """Columns whose names start or end with the same words."""
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in self.places:
            if len(words := words_of(name)) > 1:
                for key in {(words[0], ""), ("", words[-1]), (*words[:2], "")}:
                    groups[key].append(name)
        return list(dict.fromkeys(tuple(group) for _, group in sorted(groups.items()) if len(group) > 1))

    def clusters(self, least: float) -> list[Group]:
        """Columns whose correlations with each other are on average at least this large."""
        return _clusters(list(self.places), self.correlation, least)

    def factors(self) -> list[Group]:
        """Columns that move together by clearly more than chance, however little that is."""
        return self.clusters(tuning.FACTOR_ERRORS / self.rows**0.5)

    def by_unit(self, group: Group) -> Iterator[Group]:
        """The group's parts whose values are of like size and lie in like ranges."""
        parts: list[list[str]] = []
        for name in group:
            if part := next((part for part in parts if self.one_scale(part[0], name)), None):
                part.append(name)
            else:
                parts.append([name])
        return map(tuple, parts)

    def size(self, name: str) -> float:
        return (
            float(self.sizes[self.places[name]] + abs(self.middles[self.places[name]])) if name in self.places else 0.0
        )

    def one_scale(self, first: str, second: str, named: bool = False) -> bool:
        """Whether their values could be of one unit. If they are `named` so, their sizes may differ more."""
        if first not in self.places or second not in self.places:
            return False
        a, b = self.places[first], self.places[second]
        small, large = sorted((self.sizes[a], self.sizes[b]))
        near = named or abs(self.middles[a] - self.middles[b]) <= 4 * large
        return bool(large <= tuning.LIKE_SIZE ** (1 + named) * small and near and self.flags[a] == self.flags[b])

    def agreement(self, group: Sequence[str]) -> float:
        """The median correlation within the group."""
        places = [self.places[name] for name in group]
        return float(np.median(self.correlation[np.ix_(places, places)][np.triu_indices(len(places), 1)]))


def near_copies(state: State) -> list[Group]:
    """Columns that move together, and those that are often missing together."""
    likeness = Likeness.of(state)
    gaps = {name: (own := state.column(name)).codes[:_ROWS] == own.cells.size - 1 for name in likeness.places}
    gaps = {name: rows for name, rows in gaps.items() if tuning.OFTEN_MISSING <= rows.mean() < 1}
    together = _clusters(list(gaps), np.corrcoef(list(gaps.values())), tuning.NEAR_COPIES) if len(gaps) > 1 else []
    return [*likeness.clusters(tuning.NEAR_COPIES), *together]


def _clusters(names: list[str], correlation: np.ndarray, least: float) -> list[Group]:
    if len(names) < 2:
        return []
    distances = squareform((1 - np.abs(correlation.astype(np.float64))).clip(0), checks=False)
    groups: dict[int, list[str]] = defaultdict(list)
    for name, label in zip(names, fcluster(linkage(distances, "average"), 1 - least, "distance").tolist(), strict=True):
        groups[label].append(name)
    return [tuple(group) for group in groups.values() if len(group) > 1]


def is_amount(name: str, state: State) -> bool:
    """A number column that arithmetic means something on: no date, and no latitude or longitude."""
    return state.rows.table.columns[name].kind == "number" and not coordinate(name) and name not in coordinates(state)


def _size_and_middle(cuts: np.ndarray, mass: np.ndarray) -> tuple[float, float]:
    """From the intervals' lower ends, halved so that no difference overflows."""
    if not len(cuts):
        return 0.0, 0.0
    values = np.append(cuts[0] / 2 - np.diff(cuts[:2] / 2).sum() / 2, cuts / 2)
    middle = values[min(mass.cumsum().searchsorted(mass.sum() / 2), len(cuts))]
    gaps = np.abs(values / 2 - middle / 2)
    if not gaps.any():
        return 0.5, middle / 2
    return float(np.exp(np.average(np.log(gaps[gaps > 0]), weights=mass[gaps > 0] + 1e-9))), middle / 2


def _periods(name: str) -> list[int]:
    return [
        int(p.rstrip("stndrh")) if p[0].isdecimal() else _MONTHS.index(p[:3]) for p in _PERIOD.findall(name.lower())
    ]
