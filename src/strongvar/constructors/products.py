"""Products of learned effects: one column's effect, made larger or smaller by others."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from strongvar.constructors.operands import derived, free, ranked
from strongvar.formula import Formula, Lookup, Multiply
from strongvar.kernels.histograms import scaled_sums
from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.settings import MOST_COLUMNS
from strongvar.search.state import State
from strongvar.statistics.terms import Term


@dataclass(frozen=True)
class Products:
    most: int = K("pmost", 3)
    width: int = K("pwidth", 10)

    def propose(self, state: State) -> list[Candidate]:
        operands = free(state, ranked(state)[: self.width] + derived(state, 2))
        firsts = sorted(free(state, [c for c in state.selected if len(c.columns) < MOST_COLUMNS]), key=lambda c: -state.model.size(c.term))[: K("pfirsts", 6)]
        found = []
        for first in firsts:
            u = first.term.values[state.focus]
            if K("pmean", 1):
                margin = state.model.margins[state.focus]
                u = np.bincount(first.codes, margin - margin.mean(), len(u)) / (np.bincount(first.codes, minlength=len(u)) + 3)
            scale = u[first.codes]
            scale = scale / (scale.std() + 1e-12)
            for other in operands:
                if set(other.columns).isdisjoint(first.columns):
                    table, evidence, _ = _factor(other, scale, state)
                    found.append((evidence, first, other, scale))
        found.sort(key=lambda entry: -entry[0])
        out = []
        used = []
        for evidence, first, other, scale in found:
            if len(used) >= self.most or evidence < K("pmin", 5):
                break
            if other in used:
                continue
            used.append(other)
            factors = {other: None, first: scale}
            tables, charges = {}, {}
            top = -np.inf
            while True:
                for _ in range(K("als", 2)):
                    for c in factors:
                        rest = reduce(np.multiply, [v for o, v in factors.items() if o is not c])
                        norm = np.sqrt(np.mean(rest**2)) + 1e-12
                        tables[c], evidence, charges[c] = _factor(c, rest / norm, state)
                        tables[c] = tables[c] / norm
                        factors[c] = tables[c][c.codes]
                product = reduce(np.multiply, factors.values())
                formula = reduce(lambda a, b: Multiply((a, b)), [Lookup((c.cells,), tables[c], "effect") for c in factors])
                cand = state.candidate(formula, K("pcost", 1.0) * (sum(charges.values()) + 3 * len(factors)))
                out.append(cand)
                names = set(formula.columns)
                rest = product / (np.sqrt(np.mean(product**2)) + 1e-12)
                more = [(_factor(o, rest, state)[1], i) for i, o in enumerate(operands) if names.isdisjoint(o.columns) and len(names | set(o.columns)) <= MOST_COLUMNS]
                if not more or max(more)[0] < K("pmin", 5):
                    break
                factors = {operands[max(more)[1]]: None, **factors}
        return out


def _factor(operand: Candidate, scale: np.ndarray, state: State) -> tuple[np.ndarray, float, float]:
    totals = scaled_sums(operand.codes, scale, state.model.parts[:, state.focus], operand.cells.size)
    term = Term(operand.cells, np.zeros((1, operand.cells.size)))
    term.prior = operand.term.prior
    G, H, _ = totals
    level = G.sum() / (H.sum() + 1e-300)
    evidence = term.tune(totals)
    return term.solve(term.factors(H), G, H)[0] + level, evidence, term.charge
