"""Which columns are a latitude and a longitude."""

from itertools import combinations

import numpy as np

from strongvar.formula import Distance, Formula
from strongvar.search.state import State
from strongvar.table.names import coordinate

Pair = tuple[str, str]

# A pair may have this share of values that are no place, such as -999.
_STRAYS = 0.02
_LEAST_PLACES = 10


def pairs(state: State) -> list[Pair]:
    """The declared ones and, for the default recipe, those whose names and values say so."""
    return state.remember("places", lambda: list(dict.fromkeys([*state.settings.places, *_recognised(state)])))


def coordinates(state: State) -> set[str]:
    return {name for pair in pairs(state) for name in pair}


def between_pairs(state: State) -> list[Formula]:
    """The distance between any two places of a row."""
    return [Distance(tuple(map(state.number, (*one, *other)))) for one, other in combinations(pairs(state), 2)]


def _recognised(state: State) -> list[Pair]:
    settings, table = state.settings, state.rows.table
    barred = {*(name for pair in settings.places for name in pair), *settings.manual_columns}
    barred |= {name for name, sign in settings.monotone.items() if sign}
    named: dict[tuple[str, str], list[str]] = {}
    for name, column in table.columns.items():
        if column.kind == "number" and name not in barred and (found := coordinate(name)):
            named.setdefault(found, []).append(name)
    matched = [
        (names, named.get(("longitude", rest), [])) for (side, rest), names in named.items() if side == "latitude"
    ]
    found_pairs = [(north[0], east[0]) for north, east in matched if len(north) == len(east) == 1]
    return (
        [pair for pair in found_pairs if on_globe(pair, state)] if settings.recipe and not settings.columns_only else []
    )


def on_globe(pair: Pair, state: State) -> bool:
    north, east = (state.evaluate(state.number(name)) for name in pair)
    known = ~np.isnan(north + east)
    off = (np.abs(north[known]) > 90) | (np.abs(east[known]) > 360)
    return len(np.unique(north[known] + 1j * east[known])) >= _LEAST_PLACES and off.mean() <= _STRAYS
