"""The default screener: the moves that raise the whole model's marginal likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from strongvar.formula import Boxes, Rule
from strongvar.gam.selector import Entry, Move, Sample, select
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State
from strongvar.search.steadiness import holds


@documented
@dataclass(frozen=True)
class Evidence(Part):
    """Takes in the candidate that raises the model's score most, drops what then no longer pays, and repeats.

    A variable's weight is its evidence beside the others. One over several columns that replaces nothing enters only
    if most parts of the rows, or most periods, gain from the table that the others give it.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Evidence(most=5))]).fit(X, y)
    """

    most: int = 12

    _parameters: ClassVar = {
        "most": whole("The most new picks a round.", 1),
    }

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        model, behind = state.model, dict[Entry, Candidate]()
        members = {c: _entry(c, state) for c in state.selected if c.term not in model.fixed}

        def newcomer(candidate: Candidate, replaces: Sequence[Candidate]) -> Entry:
            entry = _entry(candidate, state)
            term = entry.term.copy()
            term.values = np.zeros_like(term.values)
            entry = replace(entry, term=term, replaces=tuple(members[old] for old in replaces))
            behind[entry] = candidate
            return entry

        def vet(entry: Entry) -> bool:
            candidate = behind[entry]
            if len(candidate.columns) > 1 and not holds(candidate, state):
                state.unsteady.add(candidate)
                return False
            return True

        # A candidate may be from an earlier round, and what it would replace may have left since.
        standing = {c: tuple(old for old in c.replaces if old in members) for c in candidates}
        moves: list[Move] = state.threads.map(lambda c: (newcomer(c, standing[c]),), candidates)
        # A formula may give way to its columns, or to another formula and the columns that this leaves over.
        exchanges = [([c], replaced) for c, replaced in standing.items() if len(replaced) > 1]
        for new, replaced in [*(([], (old,)) for old in state.rivals), *exchanges]:
            covered = {name for c in new for name in c.columns}
            parts = (part for old in replaced for part in old.parts if covered.isdisjoint(part.columns))
            left = [part for part in dict.fromkeys(parts) if part not in state.selected and state.admits(part)]
            if any(isinstance(c.formula, Rule) for c in new):  # Its columns' tables have taken up some of its step.
                left += [old for old in replaced if not old.parts]
            if left:
                moves.append(tuple(newcomer(c, replaced) for c in (*new, *left)))
        for c, replaced in standing.items():
            company = [other for other in c.company if other not in state.selected and state.admits(other)]
            if company and replaced:
                moves.append(tuple(newcomer(new, replaced) for new in (c, *company)))
        behind |= {entry: candidate for candidate, entry in members.items()}
        room = state.settings.max_variables - len(model.fixed)
        sample = Sample(model.objective, state.rows, model.margins, model.derivatives)
        found = select(list(members.values()), moves, sample, room, state.worth, self.most, vet)
        state.evidence |= {behind[entry]: evidence for entry, evidence in found.evidence.items()}
        state.rise, state.tables = found.rise, {behind[entry]: term.values for entry, term in found.kept.items()}
        return {behind[entry]: max(found.evidence[entry], 0.0) for entry in found.kept}


def _entry(candidate: Candidate, state: State) -> Entry:
    totals = state.model.totals(candidate.codes, candidate.cells.size)
    read = candidate.columns if isinstance(candidate.cells, Boxes) else candidate.reads
    candidate.term.runs = frozenset(state.runs[name] for name in read if name in state.runs)
    return Entry(candidate.term, candidate.codes, totals, candidate.key)
