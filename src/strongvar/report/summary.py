"""All that a report says, as plain data. Nothing is fitted here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from strongvar.model import Model
from strongvar.report.metrics import Scored
from strongvar.report.splitting import TRAINING
from strongvar.statistics.rows import Rows


def summarise(model: Model, samples: Mapping[str, Rows], *, target: str = "the target") -> dict[str, Any]:
    head, metrics = model.head, {}
    assert head is not None
    for name, rows in samples.items():
        evaluate = rows.evaluator(training=name == TRAINING)
        margins = head.intercept[:, None] + (np.zeros(len(rows)) if rows.offset is None else rows.offset)
        for variable in head.variables:
            margins += [evaluate(table) for table in variable.tables]
        metrics[name] = Scored(head, margins, rows.y, rows.weight, rows.counted).metrics()
    return {"target": target, "metrics": metrics, "note": "Measured with the tables fitted on the training rows alone."}
