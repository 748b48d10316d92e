"""Choosing a model's cut-off on labelled rows."""

from dataclasses import replace
from numbers import Real
from typing import Any

from strongvar.errors import InputError
from strongvar.estimators.editing import logged
from strongvar.estimators.labelled import Labelled, amounts
from strongvar.fitting.samples import Sample
from strongvar.gam.decisions import Decisions
from strongvar.model import Model
from strongvar.model.cutoff import check_binary, with_marginal
from strongvar.table.text import brief


def decisions(sample: Sample, gain: Any, loss: Any) -> Decisions:
    check_binary(sample.head, "a cut-off")
    if (gain is None) != (loss is None):
        raise InputError("gain and loss go together: give both or neither")
    stakes = () if gain is None else (amounts(sample.rows, gain, "gain"), amounts(sample.rows, loss, "loss"))
    return Decisions.of(sample.scored, *stakes)


def with_cutoff(given: Labelled, choices: dict[str, Any], gain: Any, loss: Any) -> Model:
    """`choices` has the score, the approval_rate and the bad_rate. Without any, the most profit decides."""
    model, asked = given.model, {name: x for name, x in choices.items() if x is not None}
    if len(asked) > 1 or not (asked or gain is not None or loss is not None):
        raise InputError("choose a cut-off by one of score, approval_rate and bad_rate, or give gain and loss alone")
    found = decisions(given.sample(model), gain, loss)
    by = next(iter(asked), "profit")
    wanted: Any = asked.get(by)
    if by.endswith("rate") and not (isinstance(wanted, Real) and 0 < float(wanted) <= 1):
        raise InputError(f"{by} must be a share above 0 and up to 1, such as 0.8, not {brief(wanted)}")
    if by == "score":
        model = model.configure(cutoff=wanted)
    else:
        at = (
            found.most_profitable()
            if by == "profit"
            else {"approval_rate": found.nearest, "bad_rate": found.widest}[by](wanted)
        )
        model = model.configure(cutoff=found.score(at))
    assert model.head is not None and model.head.cutoff is not None
    few = given.sample(model).few
    model = replace(model, head=with_marginal(model.head, few.contributions[:, 0], few.rows.weight, few.rows.offset))
    assert model.head is not None and model.head.cutoff is not None
    row = found.row(found.position(model.head.cutoff))
    rule = f"from {model.cutoff:g} points" if model.head.scale else f"up to a probability of {model.cutoff:g}"
    words = f"approve {rule}, chosen by {by.replace('_', ' ')}: {row['approval_rate']:.1%} of the {given.name} rows"
    words += "" if row["bad_rate"] is None else f", with a bad rate of {row['bad_rate']:.1%}"
    stakes = {
        name: x if isinstance(x, str) else float(x) for name, x in (("gain", gain), ("loss", loss)) if x is not None
    }
    return logged(replace(model, about=model.about | {"stakes": stakes}), {"edit": words})
