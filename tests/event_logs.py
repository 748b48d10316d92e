"""Generated rows with their events, and each aggregate as a naive filter gives it."""

import operator
import warnings

import numpy as np
import pandas as pd

from strongvar import History, StrongFeatures
from strongvar.formula.aggregates import CLOCKS, SECONDS, aggregate_named

START = pd.Timestamp("2024-01-01")
RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
TIMELESS = [
    "count(e)",
    'count(e where status = "it\'s late" and amount >= 5)',
    'share(e where status != "paid")',
    "sum(e.amount)",
    "mean(e.rate where amount < 3)",
    "min(e.amount)",
    "max(e.rate)",
    "spread(e.amount)",
    "distinct(e.status)",
    "distinct(e.amount)",
]
UNDATED = [*TIMELESS, "value(e.amount)", "value(e.status)"]
DATED = [
    *TIMELESS,
    *(f"{text[:-1]}, {window})" for text in TIMELESS for window in ("2d", "36h")),
    "last(e.amount)",
    "last(e.status)",
    'last(e.rate where status = "paid", 3d)',
    "trend(e.amount, 4d)",
    "active_days(e, 1w)",
    "days_since(e)",
    "hours_since(e where amount > 4, 5d)",
    "minutes_since_first(e where amount <= 0)",
]


def tied_tables(seed, rows=150, events=700):
    """Times are few, so that many events share one, or fall on a row's or on the very edge of its window."""
    rng = np.random.default_rng(seed)

    def keys(count):
        return np.where(rng.random(count) < 0.05, None, np.char.add("k", rng.zipf(1.4, count).clip(0, 40).astype(str)))

    def times(count):
        return (
            START
            + pd.to_timedelta(rng.integers(0, 24, count) * 12, "h")
            + pd.to_timedelta(rng.choice([0, 0, 250], count), "us")
        )

    X = pd.DataFrame(
        {"who": keys(rows), "shop": rng.integers(0, 2, rows), "at": times(rows), "x": rng.normal(size=rows)}
    )
    log = pd.DataFrame({"customer": keys(events), "shop": rng.integers(0, 2, events), "when": times(events)})
    log["amount"] = rng.choice([-2.1, 0, 0.1, 0.2, 1.8, 5, 7.35, 12_000, np.nan, np.inf], events)
    log["rate"] = rng.lognormal(size=events)
    log["status"] = rng.choice(np.array(["paid", "it's late", "Zero", "é", None], object), events)
    return X, pd.Series(rng.random(rows) < 0.4, name="y"), log


def with_every_aggregate(X, y, history, formulas):
    with warnings.catch_warnings(action="ignore"):
        features = StrongFeatures(
            output="value", formulas=formulas, max_variables=len(formulas), max_rounds=1, time_column="at"
        )
        return features.fit(X, y, history={"e": history}).model_


def naive(text, X, history):
    aggregate, events = aggregate_named(text), history.table.replace(np.inf, np.nan).to_dict("records")
    return [_naive(aggregate, row, events, history) for row in X.to_dict("records")]


def _naive(aggregate, row, events, history):
    function, time = aggregate.function, history.time
    events = [e for e in events if all(pd.notna(row[a]) and row[a] == e[b] for a, b in history.keys)]
    if time:
        end = row["at"] - pd.Timedelta(history.delay or 0)
        length = aggregate.window and pd.Timedelta(seconds=aggregate.window.count * SECONDS[aggregate.window.unit])
        events = [e for e in events if e[time] < end and (not length or e[time] >= end - length)]
    met = [
        e
        for e in events
        if all(pd.notna(e[c.column]) and RELATIONS[c.relation](e[c.column], c.value) for c in aggregate.where)
    ]
    met = [e for e in met if aggregate.column is None or pd.notna(e[aggregate.column])]
    values = [e.get(aggregate.column) for e in met]
    if function == "share":
        return len(met) / len(events) if events else None
    if function == "active_days":
        return len({e[time].date() for e in met})
    if aggregate.cumulative:
        return {"count": len, "sum": sum, "distinct": lambda values: len(set(values))}[function](values)
    if not met:
        return None
    if aggregate.clock:
        moment = (min if function.endswith("first") else max)(e[time] for e in met)
        return (row["at"] - moment).total_seconds() / CLOCKS[aggregate.clock]
    if function == "last":
        return max(e[aggregate.column] for e in met if e[time] == max(other[time] for other in met))
    if function == "trend":
        halves = [[e[aggregate.column] for e in met if (e[time] >= end - length / 2) == late] for late in (True, False)]
        return np.mean(halves[0]) - np.mean(halves[1]) if all(halves) else None
    return {"mean": np.mean, "min": min, "max": max, "value": max, "spread": np.ptp}[function](values)


def assert_same(found, expected, text=""):
    found, expected = (
        pd.Series(list(values), dtype=object).where(pd.notna, None).tolist() for values in (found, expected)
    )
    if any(isinstance(value, str) for value in expected):
        assert found == expected, text
    else:
        np.testing.assert_allclose(np.array(found, float), np.array(expected, float), 1e-9, 1e-9, err_msg=text)


def card_log(seed=0, cards=600, each=30):
    """Fraud comes as a burst of purchases within minutes, or as one that is far above the card's habit."""
    rng = np.random.default_rng(seed)
    card = rng.integers(0, cards, cards * each)
    seconds, habit = rng.uniform(0, 60 * 86_400, len(card)), rng.lognormal(3, 1.2, cards)
    amount, fraud = habit[card] * rng.lognormal(0, 0.35, len(card)), rng.random(len(card)) < 0.012
    amount[fraud] *= 6
    hit = rng.integers(0, cards, cards // 8).repeat(5)
    burst = rng.uniform(0, 60 * 86_400, cards // 8).repeat(5) + rng.uniform(0, 400, len(hit))
    log = pd.DataFrame(
        {
            "card": np.append(card, hit),
            "at": START + pd.to_timedelta(np.append(seconds, burst).round(), "s"),
            "amount": np.append(amount, habit[hit] * rng.lognormal(0, 0.35, len(hit))).round(2),
            "channel": rng.choice(["shop", "web", "phone"], len(card) + len(hit)),
            "fraud": np.append(fraud, np.ones(len(hit), bool)).astype(int),
        }
    )
    return log.sort_values("at", ignore_index=True)


def borrowers(seed=0, rows=2500):
    """Risk follows the late payments of the last 90 days, and the income."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"customer_id": [f"C{n:05}" for n in range(rows)], "income": rng.normal(30, 8, rows).round()})
    X["applied_at"] = START + pd.to_timedelta(rng.integers(365, 540, rows), "D")
    who = rng.integers(0, int(rows * 0.95), rows * 14)
    payments = pd.DataFrame(
        {"customer_id": X.customer_id[who].to_numpy(), "amount": rng.lognormal(4, 1, len(who)).round(2)}
    )
    payments["paid_at"] = START + pd.to_timedelta(rng.integers(0, 600, len(who)), "D")
    payments["status"] = rng.choice(["paid", "late", "early"], len(who), p=[0.5, 0.3, 0.2])
    age = (X.applied_at[who].to_numpy() - payments.paid_at).dt.days
    late = np.bincount(who, (payments.status == "late") & (age > 0) & (age <= 90), rows)
    y = pd.Series(rng.logistic(size=rows) < 1.5 * late - (X.income - 30) / 10 - 2, name="bad").astype(int)
    return X, y, payments


def payments_history(payments, **terms):
    return {"payments": History(payments, key="customer_id", time="paid_at", **terms)}


LATE = 'count(payments where status = "late", 90d)'
