"""Whether a step gives the figures for rare events, and on what terms."""

from typing import Any

from strongvar.errors import InputError
from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import Alerts
from strongvar.model import Model
from strongvar.model.record import RARE_RATE
from strongvar.parameters.table import ALERTS
from strongvar.steps.measuring import usual_alerts
from strongvar.steps.rows import with_columns
from strongvar.table import Frame
from strongvar.table.hints import column_name
from strongvar.training.preparation import Training


def asked_alerts(frame: Frame | None, /, **settings: Any) -> Alerts | None:
    """From those of the settings that are about alerts, if any is given. The frame has any amount column."""
    given = {name: settings[name] for name in ALERTS if settings.get(name) is not None}
    for name, value in given.items():
        ALERTS[name].check(f"`{name}`", value)
    if frame is not None and "amount_column" in given:
        given["amount_column"] = column_name(frame, given["amount_column"], "amount_column")
    return Alerts(**given) if given else None


def amount_columns(alerts: Alerts | None) -> list[str]:
    """What a step must read beside the model's columns."""
    return [] if alerts is None or alerts.amount_column is None else [alerts.amount_column]


def check_alerts(asked: Alerts | None, table: Training) -> None:
    """Before a fit, so that none ends in an error that its settings foretold."""
    if asked:
        _check_classes(table.target.classes)
        asked.amounts(with_columns(table.rows, table.frame, amount_columns(asked)))


def _check_classes(classes: tuple[Any, ...]) -> None:
    if len(classes) != 2:
        raise InputError("`queue`, `false_positive_rate` and `amount_column` need a target of two classes")


def alerts_for(model: Model, asked: Alerts | None, sample: Sample) -> Alerts | None:
    """Those asked for, or the usual ones if events were rare in training. Of an older model, the sample must tell."""
    if asked:
        _check_classes(model.additive.classes)
        return asked
    if model.additive.binary and model.record.event_rate is None:
        return Alerts() if sample.scored.mean(sample.scored.y) <= RARE_RATE else None
    return usual_alerts(model)
