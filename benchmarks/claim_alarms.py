"""How often generated claims raise a calibration alarm: when the model is right, and when it is off by a factor of 2.

    python benchmarks/claim_alarms.py

The model knows each row's true mean. Its level and its dispersion come from 10,000 other rows, as they would in a fit.
"""

from collections.abc import Callable

import numpy as np
from real_tables import print_table

from strongvar.gam.metrics import Scored
from strongvar.model import Head
from strongvar.report.calibration import calibration
from strongvar.table.losses import Loss

TRAINED = 10_000
# Each case's factor on the true mean, and its number of trials.
CASES = {"sound, %": (1, 1000), "halved, %": (0.5, 200), "doubled, %": (2, 200)}
random = np.random.default_rng(0)


def lognormal(mean: np.ndarray, sigma: float) -> np.ndarray:
    return mean * random.lognormal(-(sigma**2) / 2, sigma, len(mean))


CLAIMS = {
    "lognormal, sigma 1": ("gamma", lambda mean: lognormal(mean, 1)),
    "lognormal, sigma 1.5": ("gamma", lambda mean: lognormal(mean, 1.5)),
    "lognormal, sigma 2": ("gamma", lambda mean: lognormal(mean, 2)),
    "80% zeros, sigma 1.5": ("tweedie", lambda mean: lognormal(5 * mean, 1.5) * (random.random(len(mean)) < 0.2)),
    "counts, sigma 1.5": ("poisson", lambda mean: random.poisson(lognormal(mean, 1.5)).astype(float)),
}


def alarm(loss: Loss, draw: Callable, rows: int, factor: float) -> bool:
    old, new = (random.lognormal(0.7, 0.5, count) for count in (TRAINED, rows))
    level = (y := draw(old)).sum() / old.sum()
    dispersion = np.mean((y - level * old) ** 2 / loss.variance(level * old))
    head = Head("log", np.zeros(1), (), loss=loss, dispersion=dispersion)
    batch = Scored(head, np.log(level * new)[None], draw(factor * new), np.ones(rows))
    return bool(calibration(batch, TRAINED)["alarms"])


def rates(loss: Loss, draw: Callable, rows: int) -> dict[str, float]:
    return {
        case: 100 * np.mean([alarm(loss, draw, rows, factor) for _ in range(trials)])
        for case, (factor, trials) in CASES.items()
    }


if __name__ == "__main__":
    found = {f"{name}, {n:,} rows": rates(Loss(loss), f, n) for name, (loss, f) in CLAIMS.items() for n in (400, 3000)}
    print_table(found, digits=1, mean=False)
