"""A stage, and the protocols of its two parts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from strongvar.parameters.kinds import Parameter, Part, documented, switch
from strongvar.search.state import Candidate, State


class Constructor(Protocol):
    def propose(self, state: State) -> Iterable[Candidate]:
        """Candidates, made by `state.candidate` from the columns in `state.pool` and the variables so far."""


class Screener(Protocol):
    def screen(self, candidates: Sequence[Candidate], state: State) -> Mapping[Candidate, float]:
        """Which of `state.rivals` and the candidates to have in the model, each with its weight.

        A screening model starts from the margins `state.base`. A weight is its coefficient or another measure whose
        size ranks the picks. Returning all rivals keeps them all.
        """


@documented
@dataclass(frozen=True)
class Stage(Part):
    """One constructor with one screener.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Lasso()), Stage(Arithmetic(), Evidence())]).fit(X, y)
    """

    constructor: Constructor
    screener: Screener
    carry_over: bool = False

    _parameters: ClassVar = {
        "constructor": Parameter("an object with `propose`", "Proposes each round's candidates."),
        "screener": Parameter("an object with `screen`", "Picks among them."),
        "carry_over": switch("Whether the last round's unpicked candidates compete again."),
    }
