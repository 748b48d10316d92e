"""Generated rows with their events, and each aggregate as a naive filter gives it."""

import operator
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from strongvar import History, StrongFeatures
from strongvar.formula.aggregates import SECONDS, aggregate_named
from strongvar.formula.reducers import CLOCKS
from strongvar.model import dumps, loads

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
# The last so many events, deviations, and comparisons with the row.
RECENT = [
    "std(e.rate)",
    "std(e.amount, 2d)",
    "mean(e.amount, last 5)",
    "std(e.rate, last 3)",
    "max(e.rate, last 4)",
    "distinct(e.status, last 6)",
    'share(e where status = "paid", last 10)',
    "hours_since_first(e, last 2)",
    "count(e where status = this.state)",
    "count(e where amount > 1 and status = this.state, 3d)",
    "share(e where status = this.state, 4d)",
    "share(e where status = this.state, last 5)",
    "days_since(e where status = this.state and shop = this.shop)",
    "sum(e.amount where shop = this.shop, last 3)",
    "min(e.rate where status = this.state, 1w)",
    "last(e.amount where status = this.state)",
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
    y = pd.Series(rng.random(rows) < 0.4, name="y")
    X["state"] = rng.choice(np.array(["paid", "it's late", "new", "é", None], object), rows)
    return X, y, log


def with_every_aggregate(X, y, history, formulas):
    with warnings.catch_warnings(action="ignore"):
        features = StrongFeatures(
            output="value", formulas=formulas, max_variables=len(formulas), max_rounds=1, time_column="at"
        )
        return features.fit(X, y, history={"e": history}).model_


def naive(text, X, history):
    aggregate, events = aggregate_named(text), history.table.replace(np.inf, np.nan).to_dict("records")
    (own, theirs), by_key = history.keys[0], defaultdict(list)
    for event in events:
        by_key[event[theirs]].append(event)
    return [_naive(aggregate, row, by_key[row[own]], history) for row in X.to_dict("records")]


def _naive(aggregate, row, events, history):
    function, time = aggregate.function, history.time
    events = [e for e in events if all(pd.notna(row[a]) and row[a] == e[b] for a, b in history.keys)]
    if time:
        end = row["at"] - pd.Timedelta(history.delay or 0)
        length = aggregate.window and pd.Timedelta(seconds=aggregate.window.count * SECONDS[aggregate.window.unit])
        events = [e for e in events if e[time] < end and (not length or e[time] >= end - length)]
        if aggregate.last and len(events) > aggregate.last:
            first = sorted(e[time] for e in events)[-aggregate.last]
            events = [e for e in events if e[time] >= first]
    met = [
        e
        for e in events
        if all(pd.notna(e[c.column]) and RELATIONS[c.relation](e[c.column], c.value) for c in aggregate.where)
    ]
    met = [e for e in met if all(pd.notna(row[m.own]) and row[m.own] == e[m.column] for m in aggregate.matches)]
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
        return max((e[time], e[aggregate.column]) for e in met)[1]
    if function == "std":
        return np.std(values, ddof=1) if len(values) > 1 else None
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


def spells(seed=0, rows=4000):
    """Each shop has spells of fraud that last five days."""
    rng = np.random.default_rng(seed)
    day, shop = np.sort(rng.uniform(0, 100, rows)), rng.integers(0, 8, rows)
    X = pd.DataFrame({"at": START + pd.to_timedelta(day, "D").round("s"), "shop": shop})
    hot = (rng.random((8, 20)) < 0.15)[shop, (day // 5).astype(int)]
    y = pd.Series(rng.random(rows) < np.where(hot, 0.4, 0.01), name="fraud").astype(int)
    return X.assign(amount=rng.lognormal(3, 1, rows).round(2)), y


def counting_model(row_keys, event_keys, quiet=True):
    rng = np.random.default_rng(0)
    X, events = (
        pd.DataFrame({"id": row_keys}),
        pd.DataFrame({"id": event_keys}).sample(900, replace=True, random_state=0),
    )
    features = StrongFeatures(output="value", formulas=["count(e)"], max_variables=1, max_rounds=1)
    with warnings.catch_warnings(action="ignore" if quiet else "always"):
        return features.fit(X, rng.random(len(X)) < 0.5, history={"e": History(events, "id")}).model_


OF_OUTCOMES = ["mean(e.y, 3d)", "share(e where y = 1)", "trend(e.y, 4d)", "last(e.y)", "days_since(e where y = 1)"]
_OUTCOME_DELAY = pd.Timedelta("2D")
_PERIODS = {"known_on": "D", "day": "D", "month": "M"}
_MIXED, _REST_OF_DAY = {"mixed": "when", "mixed_known": "told"}, pd.Timedelta("23:59:59.999999")


@dataclass
class LateCase:
    """A model of every aggregate, with further rows and events. `kind` says what about those is known late."""

    kind: str
    model: Any
    rows: pd.DataFrame
    events: pd.DataFrame

    def horizon(self, now):
        return now.to_period(_PERIODS[self.kind]).start_time if self.kind in _PERIODS else now

    def placed(self, events):
        """A bare date among exact times stands for the last moment of its day."""
        if (name := _MIXED.get(self.kind)) is None:
            return events
        times = events[name]
        return events.assign(**{name: times.mask(times == times.dt.normalize(), times + _REST_OF_DAY)})

    def known(self, events, now):
        events = self.placed(events)
        return (events.when < now) & (events.get("told", events.when) < self.horizon(now))

    @cached_property
    def _seen(self):
        events = self.placed(self.events.replace(np.inf, np.nan))
        return [
            (row, events[self.known(events, row["at"]) & (events.customer == row["who"])].to_dict("records"))
            for row in self.rows.to_dict("records")
        ]

    def naive(self, text):
        aggregate, found = aggregate_named(text), []
        for row, events in self._seen:
            delay = row["at"] - self.horizon(row["at"] - _OUTCOME_DELAY * int("y" in aggregate.columns))
            found.append(_naive(aggregate, row, events, History(None, {"who": "customer"}, "when", delay)))
        return found

    def rewritten(self, now, seed):
        """The events, with all that was unknown at this time drawn again."""
        other = _late_tables(self.kind, 100 + seed)[2]
        events = pd.concat([self.events[self.known(self.events, now)], other[~self.known(other, now)]])
        if "y" in events:
            events["y"] = events.y.where(events.when < self.horizon(now - _OUTCOME_DELAY), 1 - events.y)
        return events.sample(frac=1, random_state=seed)


def _late_tables(kind, seed):
    X, y, log = tied_tables(seed)
    rng = np.random.default_rng(seed)
    if kind == "month":
        X["at"], log["when"] = (START + (times - START) * 17 for times in (X["at"], log.when))
    if kind in ("day", "month"):
        log["when"] = log.when.dt.to_period(_PERIODS[kind]).dt.start_time
    if kind in ("known_at", "known_on", "mixed_known"):
        told = (log.when + pd.to_timedelta(rng.integers(0, 8, len(log)) * 12, "h")).where(rng.random(len(log)) < 0.9)
        log["told"] = told.dt.normalize() if kind == "known_on" else told
    if name := _MIXED.get(kind):
        exact = log[name] + pd.to_timedelta(rng.integers(1, 12, len(log)), "h")
        log[name] = exact.mask(rng.random(len(log)) < 0.3, log[name].dt.normalize())
    if kind in ("outcome", "month"):
        log["y"] = rng.integers(0, 2, len(log))
    return X, y, log


@cache
def late_case(kind, recent=False):
    X, y, log = _late_tables(kind, 1)
    delay, formulas = ("2d", DATED + OF_OUTCOMES) if "y" in log else (None, DATED)
    formulas = [*RECENT, *["mean(e.y, last 3)"] * ("y" in log)] if recent else formulas
    if kind == "month":  # Such short windows hold a month's events or none.
        formulas = [re.sub(r", (\d+)[dhw]\)", r", \g<1>5d)", text) for text in formulas]
    history = History(log, {"who": "customer"}, "when", delay, known_at="told" if "told" in log else None)
    rows, _, events = _late_tables(kind, 2)
    return LateCase(kind, loads(dumps(with_every_aggregate(X, y, history, formulas))), rows[:50], events)
