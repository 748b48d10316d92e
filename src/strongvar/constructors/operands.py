"""What to build on: the columns and variables that have proved most useful."""

from collections import defaultdict

import numpy as np

from strongvar.constructors.coordinates import coordinates
from strongvar.constructors.singles import singles
from strongvar.formula import Bins, Rule, SubScore, Words
from strongvar.search.state import Candidate, State


def ranked(state: State) -> list[Candidate]:
    """The single columns, the most useful first: by the variables that read them, then by their own evidence."""
    credit: dict[str, float] = defaultdict(float)
    for candidate, evidence in state.selected.items():
        for name in candidate.columns:
            credit[name] += max(evidence, 1.0) / len(candidate.columns)
    return sorted(
        singles(state), key=lambda c: -min(credit[name] for name in c.columns) / (1 if c.text in c.columns else 2)
    )


def derived(state: State, most: int) -> list[Candidate]:
    """The strongest variables so far that are more than a column and give one number. Maps and words stand alone."""
    plain = set(singles(state))
    found = [
        candidate
        for candidate in state.selected
        if candidate not in plain
        and isinstance(candidate.cells, Bins)
        and len(candidate.columns) < 4
        and coordinates(state).isdisjoint(candidate.columns)
        and not isinstance(candidate.formula, Words | Rule | SubScore)
        and all(name in state.pool for name in candidate.columns)
    ]
    return sorted(found, key=lambda candidate: -state.selected[candidate])[:most]


def free(state: State, candidates: list[Candidate]) -> list[Candidate]:
    """Those that read no column under a monotone constraint."""
    return [c for c in candidates if not any(state.settings.monotone.get(name) for name in c.columns)]


def sample(state: State, most: int) -> tuple[np.ndarray | slice, np.ndarray]:
    """About `most` rows for a first look at many formulas, and for each its residual and variance as float32.

    Rows with larger residuals are likelier, and weigh less for it, so that rare events are all kept. A row's
    variance is mostly that of an event that it might have been, so only what the gradients show is added for sampling.
    """
    g, v = state.residual, state.variance
    if len(g) <= most:
        return slice(None), np.stack([g, v], axis=1, dtype=np.float32)
    size, spread = np.abs(g), np.sqrt(v)
    size = size + spread * (size.sum() / spread.sum() / 2 + 1e-12)
    chance = np.minimum(size * (most / size.sum()), 1)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + state.round * 0.618 % 1), prepend=0))
    g, v, chance = g[rows] / chance[rows], v[rows] / chance[rows], chance[rows]
    noisier = ((g**2).sum() + 1e-300) / ((g**2 * chance).sum() + 1e-300)
    return rows, np.stack([g, v * noisier], axis=1, dtype=np.float32)
