"""The one score of a model, and the moves that raise it.

The score is the penalised likelihood of all tables together, less each table's complexity and cost, and a price for
each further reading of a column or of its run. A move takes terms in, and then drops whichever no longer pay. Moves are
judged to second order, with each table free in a few directions, so nothing is refitted and nothing is changed.
"""

import heapq
from collections.abc import Callable, Hashable, Sequence, Sized
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins
from strongvar.gam.objective import Objective
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table, sums
from strongvar.kernels.sweeping import WIDTH, sweep, try_move, whiten, worth
from strongvar.training.rows import Rows

# So many rows tell how the tables correlate, and so many moves are tried.
_ROWS, _MOVES = 8000, 48
# The newcomers of one move are each fitted so many times.
_TURNS = 3
# Keeps the precision invertible where two terms are the same.
_JITTER = 1e-5
# The price of holding two versions of one variable.
_NEVER = 1e9


@dataclass(frozen=True, eq=False)
class Entry:
    """A term with its sums over all rows, and its cells on those in memory. Two of one `key` exclude each other.

    A newcomer's table is 0. It may stand in for the members that it `replaces`, or else for those that read only some
    of its columns.
    """

    term: Term
    codes: np.ndarray
    totals: np.ndarray
    key: Hashable
    replaces: tuple["Entry", ...] = ()


Move: TypeAlias = tuple[Entry, ...]


@dataclass
class Selection:
    """`kept` has the model's entries, with centred tables that fit together, and `evidence` what each entry adds."""

    kept: dict[Entry, Term] = field(default_factory=dict)
    evidence: dict[Entry, float] = field(default_factory=dict)
    rise: float = 0.0


@dataclass(frozen=True, eq=False)
class _Tuned:
    """An entry's tuned term, and the tables that it is free to mix. They may stand `instead` of some members."""

    entry: Entry
    term: Term
    tables: tuple[np.ndarray, ...]
    promise: float = 0.0
    instead: tuple[Entry, ...] = ()


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows in memory, which are this `share` of all, with the members' margins and derivatives on them."""

    objective: Objective
    rows: Rows
    margins: np.ndarray
    derivatives: np.ndarray
    share: float = 1.0

    def surprise(self, change: np.ndarray) -> float:
        """How much more all rows would lose by a change of these margins than its second order says."""
        g, h, v = self.derivatives
        change = change - ((change * h).sum(axis=1) / (h.sum(axis=1) + 1e-300))[:, None]
        before, after = (self.objective.values(self.rows, self.margins + step).sum() for step in (0.0, change))
        return float(after - before + (change * (g - h * change / 2)).sum()) * _trust(h, v) / self.share


def select(
    members: Sequence[Entry],
    moves: Sequence[Move],
    sample: Sample,
    room: int,
    again: float,
    most: int = 0,
    vet: Callable[[Entry], bool] = lambda entry: True,
) -> Selection:
    """Make the best move, then the next best, up to `most`, and keep at most `room` terms.

    `again` is the price of each further reading of a column. A newcomer that replaces nothing must pass `vet`.
    """
    h = sample.derivatives[1]
    tuner = _Tuner(members, h, again)
    offers = [[tuner.newcomer(move[0])] if len(move) == 1 else tuner.together(move) for move in moves]
    beside = {new.entry: new.term.evidence for offer in offers for new in offer if not new.instead}
    offers.sort(key=lambda offer: -_promise(offer))
    offers = [offer for offer in offers[: max(_MOVES, 2 * most)] if _promise(offer) > -tuning.CLEAR]
    blocks = [*tuner.members.values(), *(new for offer in offers for new in offer)]
    if not blocks:
        return Selection(evidence=beside)
    places, start = [[blocks.index(new) for new in offer] for offer in offers], _Model(blocks, members, h, room, again)
    found = start.copy().climb(places, most, vet)
    # Where a steep table has left rows all but certain, they hardly count to second order. Its loss is checked in full.
    longest = sample.objective.family.max_step
    if steep := [at for at, e in enumerate(members) if e not in found.kept and np.ptp(e.term.values) > longest]:
        tables = [*((e, -e.term.values) for e in members), *((e, term.values) for e, term in found.kept.items())]
        change = sum((table.take(entry.codes, axis=1) for entry, table in tables), np.zeros_like(h))
        if sample.surprise(change) > found.rise:
            start.prices[steep] = -_NEVER
            found = start.climb(places, most, vet)
    found.evidence = beside | dict.fromkeys(members, 0.0) | found.evidence
    return found


def _promise(offer: Sequence[_Tuned]) -> float:
    """A move of several is always worth a try, as they share what they replace."""
    return offer[0].promise if len(offer) == 1 else 0.0


def _price(term: Term) -> float:
    if term.forced or term.thin:
        return -np.inf if term.forced else -4 * tuning.CLEAR
    return max(term.complexity + term.cost, tuning.LEAST_GAIN)


def _fitted(entry: Entry, back: np.ndarray) -> tuple[Term, np.ndarray]:
    """A newcomer's tuned term and its table, with some contributions put back into the gradients."""
    (moved, mass, _), totals, term = (
        sums(entry.codes, back, entry.term.cells.size),
        entry.totals.copy(),
        entry.term.copy(),
    )
    totals[0] += totals[1] * moved / (mass + 1e-300)
    term.tune(totals)
    return term, term.fitted(totals)


class _Tuner:
    """Chooses each term's smoothing: a newcomer's beside the members or in place of some, whichever promises more."""

    def __init__(self, members: Sequence[Entry], h: np.ndarray, again: float) -> None:
        self.h, self.again, self.members = h, again, dict[Entry, _Tuned]()
        for entry in members:
            term = entry.term.copy()
            term.tune(entry.totals)
            self.members[entry] = _Tuned(entry, term, (entry.term.values, term.fitted(entry.totals)))
        self.reads = {entry: frozenset(entry.term.cells.columns) for entry in members}
        self.read = frozenset().union(*(entry.term.reads for entry in members))
        self._backs: dict[tuple[Entry, ...], tuple[np.ndarray, float]] = {}

    def newcomer(self, entry: Entry) -> _Tuned:
        term, columns = entry.term.copy(), entry.term.reads
        term.tune(entry.totals)
        promise = term.gain - _price(term) - self.again * len(columns & self.read)
        old = tuple(e for e, read in self.reads.items() if not e.term.forced and read <= columns)
        old = entry.replaces or old
        if not old and promise <= -tuning.CLEAR:
            return _Tuned(entry, term, (), promise)
        beside = _Tuned(entry, term, (term.fitted(entry.totals),), promise)
        if not old:
            return beside
        back, explained = self._back(old)
        term, table = _fitted(entry, back)
        # What the old ones hold and it lacks may be kept by one of them, so that counts less.
        promise = term.gain - _price(term) - explained * tuning.STANDING_IN
        promise += sum(_price(self.members[e].term) for e in old)
        if promise > beside.promise or any(e.key == entry.key for e in old):
            return _Tuned(entry, term, (table, *beside.tables), promise, old)
        return beside

    def together(self, move: Move) -> list[_Tuned]:
        """Newcomers that share what the replaced members explain, each fitted in turn to what the others leave."""
        left, tuned = self._back(move[0].replaces)[0].copy(), dict[Entry, _Tuned]()
        for entry in move * _TURNS:
            if entry in tuned:
                left[0] += self.h * tuned[entry].tables[0].take(entry.codes, axis=1)
            term, table = _fitted(entry, left)
            left[0] -= self.h * table.take(entry.codes, axis=1)
            tuned[entry] = _Tuned(entry, term, (table,), instead=move[0].replaces)
        return list(tuned.values())

    def _back(self, old: tuple[Entry, ...]) -> tuple[np.ndarray, float]:
        """What `sums` takes to put these members back into the gradients, and about what they gain together."""
        if old not in self._backs:
            h, (_, H, V) = self.h, old[0].totals.sum(axis=(1, 2))
            parts = [e.term.values.take(e.codes, axis=1) for e in old]
            parts = [part - ((part * h).sum(axis=1) / (h.sum(axis=1) + 1e-300))[:, None] for part in parts]
            total = sum(parts[1:], parts[0])
            shared = float((h * (total**2 - sum(part**2 for part in parts))).sum()) if len(old) > 1 else 0.0
            gains = sum(self.members[e].term.gain for e in old)
            self._backs[old] = np.array([h * total, h, h]), gains + shared * H * H / (2 * V * h.sum() + 1e-300)
        return self._backs[old]


class _Model:
    """The quadratic model of the score over some blocks, of which those `inside` are swept in."""

    def __init__(self, blocks: Sequence[_Tuned], members: Sized, h: np.ndarray, room: int, again: float) -> None:
        self.blocks = blocks
        self.bases = [np.array([_directions(block, k) for k in range(len(h))]) for block in blocks]
        self.matrix, self.inside, self.room = (
            _bordered(blocks, self.bases, len(members), h),
            [*range(len(members))],
            room,
        )
        # A table whose effect opposes its own rows' rates mostly cancels another, which it must earn, however few
        # the rows are.
        opposed = self.matrix[:, :-1:WIDTH, -1].sum(axis=0) < 0
        for at in self.inside:
            sweep(self.matrix, at, 1.0)
        # One trust serves the whole matrix. A table whose own cells are noisier than that must pay so much more.
        self.trusts = np.array([_own_trust(block) for block in blocks])
        most = tuning.ODD_WORTH * again + tuning.CLEAR
        self.prices = np.array([_price(b.term) + _turning(b, most) for b in blocks]) / self.trusts
        opposed &= np.isfinite(self.prices)
        self.prices[opposed] = self.prices[opposed].clip(0) + tuning.FORM_COST + again
        self.directed = np.array([bool(block.term.direction) for block in blocks])
        readers: dict[tuple[Hashable, float], list[int]] = {}
        for at, block in enumerate(blocks):
            ideas = [*sorted(block.term.reads), *(("run", run) for run in sorted(block.term.runs))]
            charges = [*((idea, again) for idea in ideas), ((block.entry.key,), _NEVER)]
            # Shares of one whole patch nothing: together they read it once, and it is chosen once.
            if block.term.whole:
                charges.append((block.term.whole, -again - tuning.FORM_COST))
            for charge in charges:
                readers.setdefault(charge, []).append(at)
        shared = {name: places for name, places in readers.items() if len(places) > 1}
        self.reads = np.zeros((len(blocks), len(shared)), bool)
        for column, places in zip(self.reads.T, shared.values(), strict=True):
            column[places] = True
        self.again = np.array([price for _, price in shared], float)

    def copy(self) -> "_Model":
        twin = copy(self)
        twin.matrix = self.matrix.copy()
        return twin

    def climb(self, moves: Sequence[list[int]], most: int, vet: Callable[[Entry], bool]) -> Selection:
        found = Selection(rise=self.make(()))
        queue = sorted((-self.judge(move)[0], move) for move in moves)
        while queue and queue[0][0] < 0 and most:
            move = heapq.heappop(queue)[1]
            rise, kept = self.judge(move)
            if (
                queue and 0 < rise < -queue[0][0]
            ):  # A gain mostly shrinks as others enter, so only the leader's is renewed.
                heapq.heappush(queue, (-rise, move))
            elif rise > tuning.LEAST_GAIN / 4 and (not kept.all() or all(vet(self.blocks[at].entry) for at in move)):
                found.rise, most = found.rise + self.make(move), most - 1
        found.rise += self.make(())
        for at in self.inside:
            block, term = self.blocks[at], self.blocks[at].term.copy()
            term.values = (self.matrix[:, at * WIDTH : (at + 1) * WIDTH, -1:] * self.bases[at]).sum(axis=1)
            found.kept[block.entry] = term
            found.evidence[block.entry] = worth(self.matrix, at, False) * self.trusts[at] - term.complexity
        return found

    def judge(self, move: Sequence[int]) -> tuple[float, np.ndarray]:
        """The rise in the score, and which of those inside and of the newcomers would be kept."""
        blocks, terms = np.array([*self.inside, *move], np.int64), (self.prices, self.directed, self.reads, self.again)
        options = [np.ones(len(blocks), bool)]
        # Tables that prop each other up may each be worth keeping, and yet be worth less together than their successor.
        if move and len(old := self.blocks[move[0]].instead) > 1:
            options.append(np.array([at in move or self.blocks[at].entry not in old for at in blocks.tolist()]))
        rises = [try_move(self.matrix, blocks, len(move), *terms, self.room, kept) for kept in options]
        return max(rises), options[int(np.argmax(rises))]

    def make(self, move: Sequence[int]) -> float:
        (rise, kept), blocks = self.judge(move), np.array([*self.inside, *move], np.int64)
        for at in move:
            sweep(self.matrix, at, 1.0)
        for at in blocks[~kept].tolist():
            sweep(self.matrix, at, -1.0)
        self.inside = blocks[kept].tolist()
        return max(rise, 0.0)


def _trust(H: np.ndarray, V: np.ndarray) -> float:
    """How far the gradients' variances bear out their Hessians."""
    return float((H.sum() + 1e-300) / (V.sum() + 1e-300))


def _own_trust(block: _Tuned) -> float:
    """That along the block's own table, as a multiple of that of all rows."""
    _, H, V = block.entry.totals
    # Pooled over the classes. On its own, a rare class's cell would be distrusted for holding any of its rows.
    squares = (_squares(block) + 1e-12).sum(axis=0)
    return _trust(squares * H, squares * V) / _trust(H, V)


def _turning(block: _Tuned, most: float) -> float:
    """What a formula gains by not running one way, which is not believed up to the `most`."""
    (term, cells), H = (block.term, block.term.cells), block.entry.totals[1]
    if not isinstance(cells, Bins) or len(term.reads) < 2 or term.direction or len(H) > 1:
        return 0.0
    table = block.tables[0]
    misfit = min(((replace(term, direction=way).constrain(table, H) - table) ** 2 * H).sum() for way in (1, -1))
    return min(float(misfit) * _trust(H, block.entry.totals[2]) / 2, most)


def _bordered(blocks: Sequence[_Tuned], bases: Sequence[np.ndarray], members: int, h: np.ndarray) -> np.ndarray:
    """The blocks' precision and shift, once their `bases` are such that each one's own precision is the identity."""
    chance = _chances(blocks, h)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance)), prepend=0))
    sample, size = (h / chance)[:, rows], len(blocks) * WIDTH
    matrix, design = np.zeros((len(h), size + 1, size + 1)), np.empty((len(blocks), WIDTH, len(rows)), np.float32)
    codes, (_, H, V) = [block.entry.codes[rows] for block in blocks], blocks[0].entry.totals.sum(axis=2)
    trust = _trust(H, V)
    for k, layer in enumerate(matrix):
        root = np.sqrt(sample[k] * (H[k] * trust / (sample[k].sum() + 1e-300)))
        slopes, position = np.empty((len(blocks), WIDTH)), np.zeros((len(blocks), WIDTH))
        for at, block in enumerate(blocks):
            tables, (G, mass) = bases[at][k], block.entry.totals[:2, k] * trust
            forces = block.term.forces(tables, k)
            position[at, 0] = whiten(tables, forces, G, mass, at < members, codes[at], root, design[at], slopes[at])
        flat = design.reshape(size, -1)
        layer[:-1, :-1] = flat @ flat.T
        for at in range(0, size, WIDTH):
            layer[at : at + WIDTH, at : at + WIDTH] = np.eye(WIDTH) * (1 + _JITTER)
        layer[-1, :-1] = layer[:-1, -1] = slopes.ravel() + layer[:-1, :-1] @ position.ravel()
    return matrix


def _chances(blocks: Sequence[_Tuned], h: np.ndarray) -> np.ndarray:
    """Each row's chance to be sampled, by its leverage. Two tables that share a rare cell would seem unrelated without
    its rows, and each would take the whole of its effect.
    """
    if h.shape[1] <= _ROWS:
        return np.ones(h.shape[1])
    leverage = np.zeros_like(h)
    for block in blocks:
        squares = _squares(block)
        add_table(block.entry.codes, squares / ((squares * block.entry.totals[1]).sum() + 1e-300), leverage)
    shares = [mass / (mass.sum() + 1e-300) for mass in (h.sum(axis=0), (h * leverage).sum(axis=0))]
    return np.asarray(np.minimum((shares[0] + 2 * shares[1] + 1 / h.shape[1]) * (_ROWS / 4), 1))


def _squares(block: _Tuned) -> np.ndarray:
    """Those of its own table, centred."""
    H, table = block.entry.totals[1], block.tables[0]
    return np.asarray((table - (table * H).sum(axis=1, keepdims=True) / (H.sum(axis=1, keepdims=True) + 1e-300)) ** 2)


def _directions(block: _Tuned, margin: int) -> np.ndarray:
    """Its own tables, and then a number's slope, bends and missing cell, or else the heaviest cells."""
    cells, H = block.term.cells, block.entry.totals[1, margin]
    tables = np.zeros((WIDTH, cells.size))
    own = block.tables[: 1 if block.term.direction else None]
    tables[: len(own)] = [table[margin] for table in own]
    if block.term.direction:
        return tables
    if isinstance(cells, Bins):
        mass = H[: cells.intervals]
        rank = (mass.cumsum() - mass / 2) / (mass.sum() + 1e-300) - 0.5
        tables[-4:-1, : cells.intervals], tables[-1, cells.intervals :] = (rank, rank**2, rank**3), 1
    else:
        heaviest = np.argsort(-H, kind="stable")[: WIDTH - 2]
        tables[2 + np.arange(len(heaviest)), heaviest] = 1
    return tables
