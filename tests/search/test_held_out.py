from dataclasses import replace

import numpy as np

from strongvar.search.held_out import HeldOut
from tests.planted import events, noise
from tests.states import state_of


def test_a_round_that_clearly_hurts_is_rolled_back_and_the_loop_stalls():
    rng = np.random.default_rng(0)
    X = noise(rng, 3000, 3, 0)
    state = state_of(X, events(rng, X.n0 + X.n1))
    held_out = HeldOut(replace(state.rows, y=events(rng, X.n0 - X.n1).astype(float)), state)
    losses = [held_out.measure()]
    for name in ("n0", "n1"):
        state.add(state.column(name))
        losses.append(held_out.measure())
    assert losses[2] > losses[0] > losses[1] and held_out.chosen == 1 and not held_out.stalled
    held_out.measure()
    held_out.measure()
    assert held_out.stalled and [term.cells.columns for term in held_out.terms[held_out.chosen]] == [("n0",)]
