"""What leads the report of a model of rare events."""

from collections.abc import Mapping
from typing import Any

from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import AVERAGE_PRECISION, Alerts, by_amount
from strongvar.gam.comparing import precision_error
from strongvar.model.lines import REACH
from strongvar.model.record import Figures
from strongvar.report.performance import precision_curve
from strongvar.steps.measuring import judged_name


def alert_summary(alerts: Alerts, samples: Mapping[str, Sample], metrics: Mapping[str, Figures]) -> dict[str, Any]:
    """`names` are those of the metrics that lead, and `usual` those that a model keeps, whatever was asked for.

    `leading` are the ones that the headline's sample has: without its rows, only the model's own are known.
    """
    lead, usual = judged_name(metrics), Alerts().names
    known = [name for name in (alerts.names if lead in samples else usual) if metrics[lead].get(name) is not None]
    curves, of_amounts, interval = {}, {}, None
    for name, sample in samples.items():
        if (ranking := sample.scored.rankings[0]) is None:
            continue
        curves[name], amounts = precision_curve(ranking), alerts.amounts(sample.rows)
        if amounts is not None and (weighed := by_amount(sample.scored, amounts)):
            of_amounts[name] = precision_curve(weighed)
        if name == lead and (value := metrics[name][AVERAGE_PRECISION]) is not None:
            reach = REACH * precision_error(sample.scored, sample.rows)
            interval = [max(value - reach, 0.0), min(value + reach, 1.0)]
    return {
        "names": alerts.names,
        "usual": usual,
        "leading": known,
        "interval": interval,
        "amount_column": alerts.amount_column,
        "curves": curves,
        "curves_by_amount": of_amounts,
    }
