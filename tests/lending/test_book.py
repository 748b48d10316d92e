"""Outcomes, against a reference that follows one loan at a time."""

import calendar
import warnings
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from strongvar import History, outcomes
from strongvar.errors import InputError, StrongvarWarning

LATE = {"bad": "late >= 90", "time_column": "opened"}


def months_on(day, count):
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    last = calendar.monthrange(year, month + 1)[1]
    at_end = (day + timedelta(1)).day == 1
    return date(year, month + 1, last if at_end else min(day.day, last))


def month_end(day, count=0):
    return months_on(day.replace(day=calendar.monthrange(day.year, day.month)[1]), count)


def random_book(rng, count=150):
    """With every fault that a book can have."""
    loans, statements = [], []
    for loan in range(count):
        opened = date(2020, 1, 1) + timedelta(int(rng.integers(0, 1000)))
        opened = month_end(opened) if rng.random() < 0.2 else opened
        loans.append({"loan": loan, "opened": None if rng.random() < 0.02 else opened, "kind": int(rng.integers(20))})
        late, lost = 0, rng.choice([0, 0.3], p=[0.8, 0.2])
        ages = range(rng.choice([-2, 0, 1]), rng.choice([0, rng.integers(1, 20), 40], p=[0.04, 0.3, 0.66]))
        for age in ages:
            late = late + 30 if rng.random() < (0.65 if late else 0.07) else 0
            day, shut = month_end(opened, age), int(age == ages[-1] and rng.random() < 0.7)
            if date(2020, 5, 1) < day < date(2023, 1, 1) and rng.random() >= lost:
                value = 120 if age < 0 and rng.random() < 0.2 else None if rng.random() < lost / 2 else late
                statements.append({"loan": loan, "day": day, "late": value, "shut": shut})
                if value and rng.random() < 0.05:
                    statements.append(statements[-1] | {"late": 0})
    loans += [loans[0], loans[1] | {"kind": 99}, loans[2] | {"loan": None}]
    return [[rows[at] for at in rng.permutation(len(rows))] for rows in (loans, statements)]


def histories(statements, as_of):
    """Each loan's worst statement of each day, in order."""
    found = {}
    for row in sorted(statements, key=lambda row: (row["day"], row["late"] or 0)):
        if row["day"] <= as_of:
            found.setdefault(row["loan"], {})[row["day"]] = row
    return {loan: list(days.values()) for loan, days in found.items()}


def reference(loans, by_loan, at, window_end, closing, closed_early, doubtful):
    loan, gap, days = loans[at], timedelta(77), [row["day"] for rows in by_loan.values() for row in rows]
    if loan["loan"] is None:
        return "no id"
    if loan in loans[:at]:
        return "copy of an earlier row"
    if any(other["loan"] == loan["loan"] and other != loan for other in loans):
        return "id shared with another row"
    if loan["kind"] == 0:
        return "staff"
    if (opened := loan["opened"]) is None:
        return "no opening date"
    if (end := window_end(opened)) > max(days):
        return "too young"
    if min(days) - opened > gap:
        return "opened before the statements begin"
    own = by_loan.get(loan["loan"], [])
    filled = [row for row in own if row["late"] is not None or (closing and row["shut"])]
    before, inside = [r for r in filled if r["day"] <= opened], [r for r in filled if opened < r["day"] <= end]
    if before and (before[-1]["late"] or 0) >= 90:
        return "already bad at opening"
    if not inside:
        return "no statement in the window"
    if (worst := max(row["late"] or 0 for row in inside)) >= 90:
        return 1
    if closing:
        closed = min((row["day"] for row in inside if row["shut"]), default=None)
        stopped = closed is None and end - own[-1]["day"] > gap
    else:
        closed = own[-1]["day"] if end - own[-1]["day"] >= timedelta(31) else None
        stopped = closed and filled[-1]["late"] > 0
    if stopped:
        return "statements stop, with the loan not closed"
    watched = [opened, *(row["day"] for row in inside if row["day"] <= (closed or end)), closed or end]
    if any(later - earlier > gap for earlier, later in pairwise(watched)):
        return "gap in the statements"
    if doubtful and worst >= 60:
        return "indeterminate"
    return "closed early" if closed and closed < end and closed_early == "exclude" else 0


def results(book):
    found = dict(zip(book.X.index, book.y, strict=True)) | book.excluded["cause"].to_dict()
    return [found[at] for at in range(len(found))]


@pytest.mark.filterwarnings("ignore:.*lack some or all")
@pytest.mark.parametrize("seed", range(18))
def test_outcomes_vintages_and_rolls_equal_a_naive_reference(seed):
    rng = np.random.default_rng(seed)
    loans, statements = random_book(rng)
    window, window_end = [
        ("1y", lambda day: day + timedelta(365)),
        ("200d", lambda day: day + timedelta(200)),
        ("9m", lambda day: months_on(day, 9)),
    ][seed % 3]
    closing, doubtful, closed_early = *(rng.random(2) < 0.5), rng.choice(["good", "exclude"])
    as_of = date(2022, 8, 17) if rng.random() < 0.5 else None
    written = pd.DataFrame(statements)
    if seed % 2:
        written["day"] = [f"{day:%Y-%m}" for day in written["day"]]
    book = outcomes(
        pd.DataFrame(loans),
        **LATE,
        history=History(written, key="loan", time="day"),
        window=window,
        indeterminate="late >= 60" if doubtful else None,
        closed="shut = 1" if closing else None,
        closed_early=closed_early,
        as_of=as_of,
        leave_out={"staff": "kind = 0"},
        vintage="year",
    )
    by_loan = histories(statements, as_of or date.max)
    expected = [reference(loans, by_loan, at, window_end, closing, closed_early, doubtful) for at in range(len(loans))]
    assert results(book) == expected
    counts = Counter({0: "good", 1: "bad"}.get(outcome, outcome) for outcome in expected)
    assert (
        dict(zip(book.waterfall["cause"], book.waterfall["loans"], strict=True)) == {"all loans": len(loans)} | counts
    )
    assert book.waterfall["left"].dropna().iloc[-1] == len(book.X)

    end = date(2022, 7, 31) if as_of else date(2022, 12, 31)
    barred = ("no id", "copy of an earlier row", "id shared with another row", "staff", "no opening date")
    own = [(loan, outcome) for loan, outcome in zip(loans, expected, strict=True) if outcome not in barred]
    unwatched = ("opened before the statements begin", "already bad at opening", "no statement in the window")
    cohort = [loan for loan, outcome in own if loan["opened"].year == 2020 and outcome not in unwatched]
    shares = [
        np.mean(
            [
                any(
                    loan["opened"] < row["day"] <= months_on(loan["opened"], age) and (row["late"] or 0) >= 90
                    for row in by_loan[loan["loan"]]
                )
                for loan in cohort
            ]
        )
        for age in range(40)
        if all(months_on(loan["opened"], age) <= end for loan in cohort)
    ]
    assert book.vintages.query("vintage == '2020'")["bad_rate"].tolist() == pytest.approx(shares, abs=1e-6)

    names, moves = {0: "0", 30: "30 to 59", 60: "60 to 89", None: None}, Counter()
    for loan, _ in own:
        rows = [row for row in by_loan.get(loan["loan"], []) if row["day"] >= loan["opened"]]
        for now, then in pairwise([*rows, None]):
            if then and then["day"] == month_end(now["day"], 1):
                moves[names.get(now["late"], "bad"), names.get(then["late"], "bad")] += 1
            elif not then and now["day"] + timedelta(31) <= end:
                moves[names.get(now["late"], "bad"), "ended"] += 1
    found = {
        (row["state"], column.removeprefix("to ")): round(row[column] * row["statements"])
        for _, row in book.roll_rates.iterrows()
        for column in book.roll_rates.columns[2:]
        if row[column]
    }
    assert found == {pair: count for pair, count in moves.items() if None not in pair}


def panel(*lates, start=date(2020, 1, 15)):
    """Loans of one opening day, each with these days late at its month ends."""
    rows = [(loan, month_end(start, age), x) for loan, own in enumerate(lates) for age, x in enumerate(own)]
    loans = pd.DataFrame({"loan": range(len(lates)), "opened": start})
    return loans, pd.DataFrame(rows, columns=["loan", "day", "late"])


def label(loans, statements, terms=None, **settings):
    history = History(statements, key="loan", time="day", **terms or {})
    return outcomes(loans, **LATE | {"history": history, "window": "3m"} | settings)


GOOD, BAD = [0, 0, 0, 0], [30, 60, 90, 120]


def test_a_young_loan_is_left_out_though_it_is_bad_already():
    loans, statements = panel(GOOD, BAD, [0, 0, 0, 90])
    loans.loc[2, "opened"] = date(2020, 3, 1)
    book = label(loans, statements)
    assert results(book) == [0, 1, "too young"]
    assert "1 of the loans that are too young are bad already" in str(book)


def test_a_statement_counts_once_it_is_known_and_the_latest_correction_wins():
    loans, statements = panel(GOOD + GOOD, BAD + BAD, [0, 90, 0, 0, *GOOD])
    statements["told"] = statements["day"] + timedelta(5)
    statements.loc[99] = [2, date(2020, 2, 29), 0, date(2020, 7, 20)]
    assert results(label(loans, statements, {"known_at": "told"})) == [0, 1, 0]
    assert results(label(loans, statements, {"known_at": "told"}, as_of="2020-07-19")) == [0, 1, 1]
    with pytest.raises(InputError, match="known up to 2020-03-31"):
        label(loans, statements, {"known_at": "told"}, as_of="2020-05-02")


def test_a_delay_makes_the_latest_loans_too_young():
    with pytest.raises(InputError, match="ends at 2020-04-15, and outcomes are known up to 2020-03-31"):
        label(*panel(GOOD, BAD), {"delay": "30d"})


def test_a_month_as_of_includes_its_statements():
    assert label(*panel(GOOD + GOOD, BAD), as_of="2020-05").definition.as_of == "2020-05-31"


def test_a_stray_statement_does_not_make_young_loans_seem_repaid():
    loans, statements = panel(*[GOOD, BAD] * 20)
    loans.loc[0, "opened"] = date(2020, 3, 1)
    statements.loc[999] = [2, date(2030, 4, 30), 0]
    with pytest.raises(InputError, match="all but ends at 2020-04-30, and only 1 statements follow"):
        label(loans, statements)
    assert results(label(loans, statements, as_of="2020-04-30"))[:2] == ["too young", 1]


def test_an_outage_takes_the_bad_loans_with_the_good():
    loans, statements = panel(*[[0] * 14, [0, 0, 90, *[0] * 11], [0] * 14, [0] * 12 + [90, 120]] * 10)
    loans.loc[loans["loan"] % 4 > 1, "opened"] = date(2020, 8, 15)
    book = label(loans, statements[~statements["day"].between(date(2020, 4, 1), date(2020, 6, 30))], window="6m")
    assert results(book) == [*["no loan has statements for part of its window"] * 2, 0, 1] * 10


def test_a_window_beyond_most_loans_statements_needs_the_users_word():
    loans, statements = panel([0, 0], [0, 0], GOOD, BAD)
    with pytest.raises(InputError, match="goes beyond the statements of 2 of the 3 good loans"):
        label(loans, statements)
    assert results(label(loans, statements, closed_early="good")) == [0, 0, 0, 1]


def test_arrears_below_a_material_amount_are_a_state_of_their_own():
    loans, statements = panel(BAD, BAD)
    book = label(loans, statements.assign(owed=statements["loan"] * 1000), bad="late >= 90 and owed > 100")
    assert results(book) == [0, 1]
    assert book.roll_rates["state"].tolist() == ["30 to 59", "60 to 89", "90 or more, not bad", "bad"]


def test_a_word_among_the_days_late_is_named():
    with pytest.raises(InputError, match="column 'late', row 6: 'oops'"):
        label(*panel(GOOD, [30, 60, "oops", 120]))


def test_a_history_of_events_needs_saying_so():
    loans, statements = panel(*[GOOD] * 5, [30, 90, 120, 150])
    defaults = statements[statements["late"] >= 90]
    with pytest.raises(InputError, match=r"5 of the 6 loans .* any if the table lists only events"):
        label(loans, defaults)
    assert results(label(loans, defaults[:1], {"until": "2020-06-30"}, gap="any")) == [0] * 5 + [1]


def test_good_is_of_the_windows_last_statement():
    book = label(*panel([30, 0, 0, 30], BAD, [0, 0, 30, 0]), good="late = 0")
    assert results(book) == [0, 1, "in no class"]


def test_statuses_on_statements_are_the_states_of_the_rolls():
    loans, statements = panel(GOOD, BAD)
    statements["late"] = statements["late"].map({0: "ok", 30: "slow", 60: "slow", 90: "lost", 120: "lost"})
    book = label(loans.assign(late="today's"), statements, bad='late = "lost"', indeterminate='late = "slow"')
    assert list(book.X) == ["loan", "opened"]
    assert book.roll_rates.set_index("state").loc["slow"].tolist() == [2, 0, 0.5, 0.5, 0]


def test_times_may_be_plain_numbers():
    loans = {"loan": [1, 2, 3], "opened": [0, 0, 4]}
    statements = {"loan": [1, 2] * 6, "day": np.repeat(range(1, 7), 2), "late": [0] * 7 + [90] * 5}
    book = label(loans, statements, window=4)
    assert (book.y.tolist(), book.excluded["cause"].to_pylist()) == ([0, 1], ["too young"])
    assert book.vintages["bad_rate"].to_pylist()[3:6] == [0, 0.5, 1]


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York"])
def test_a_days_statement_is_compared_by_the_day(zone):
    loans, statements = panel([0, 0, 0, 0, 90], [0, 0, 0, 90, 0], [90, 0, 0, 0, 0], start=date(2020, 1, 31))
    loans["opened"] = (pd.to_datetime(loans["opened"]) + pd.Timedelta("14h")).dt.tz_localize(zone)
    statements["day"] = pd.to_datetime(statements["day"]).dt.tz_localize(zone)
    assert results(label(loans, statements)) == [0, 1, "already bad at opening"]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_statements_at_the_close_of_a_day_are_compared_with_loans_of_whole_days_by_the_day(zone):
    loans, statements = panel([0, 0, 0, 0, 90], [0, 0, 0, 90, 0], [90, 0, 0, 0, 0], start=date(2020, 1, 31))
    loans["opened"] = pd.to_datetime(loans["opened"]).dt.tz_localize(zone)
    statements["day"] = (pd.to_datetime(statements["day"]) + pd.Timedelta("23:59:59")).dt.tz_localize(zone)
    assert results(label(loans, statements)) == [0, 1, "already bad at opening"]


STATUSES = {
    "id": ["007", "7", "8", "9", "10", "11", "12"],
    "opened": ["2020-01-05"] * 6 + ["2021-06-01"],
    "status": ["Paid", "Lost", "Late", "Open", None, "Fraud", "Lost"],
}
CLASSES = {"bad": 'status = "Lost" or status = "Fraud"', "good": 'status = "Paid"', "indeterminate": 'status = "Late"'}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict])
def test_a_status_gives_classes_and_leaves_the_rows(make):
    book = outcomes(make(STATUSES), **CLASSES, time_column="opened", window="1y", as_of="2021-12-31", key="id")
    assert (
        type(book.X)
        is type(book.waterfall)
        is {dict: pa.Table, pa.table: pa.Table, pl.LazyFrame: pl.DataFrame}.get(make, make)
    )
    assert book.table.to_pydict() == {"id": ["007", "7", "11"], "opened": ["2020-01-05"] * 3, "bad": [0, 1, 1]}
    assert list(book.y) == [0, 1, 1]
    assert pa.table(book.excluded)["cause"].to_pylist() == ["indeterminate", "in no class", "no status", "too young"]
    assert "Among the loans in no class, status is 'Open' (1)." in book.definition.notes
    assert pa.table(book.vintages)["bad_rate"].to_pylist() == [2 / 3, None]


def test_a_period_may_be_left_out():
    book = outcomes(pd.DataFrame(STATUSES), **CLASSES, leave_out='opened >= "2021-01-01"')
    assert results(book)[-1] == 'opened >= "2021-01-01"'


def test_codes_with_letters_among_them_are_levels():
    codes = {"status": [*"0123" * 50, "X"]}
    assert outcomes(codes, bad='status in ("3", "X")').y.sum() == 51


@pytest.mark.parametrize("written", ["lost", "LOST", "Lost"])
def test_a_status_is_the_same_in_any_letter_case(written):
    book = outcomes({"status": ["LOST ", "LOST", "lost", "paid", "Paid"]}, bad=f'status = "{written}"')
    assert list(book.y) == [1, 1, 1, 0, 0]


def test_an_absent_status_warns():
    with pytest.warns(StrongvarWarning, match="no row has the 'status' 'Bankrupt'"):
        assert outcomes(STATUSES, bad='status in ("Lost", "Bankrupt")').y.sum() == 2


def test_a_files_plain_text_gets_types(tmp_path):
    rows = ["zip,id,n,x,rate,day,status", "01,123456789012345678,1,1.50,5%,2020-01-05,a", "12,7,NA,2,6%,,b"]
    (tmp_path / "loans.csv").write_text("\n".join(rows))
    assert outcomes(tmp_path / "loans.csv", bad='status = "b"').X.to_pydict() == {
        "zip": ["01", "12"],
        "id": [123456789012345678, 7],
        "n": [1, None],
        "x": [1.5, 2.0],
        "rate": ["5%", "6%"],
        "day": [date(2020, 1, 5), None],
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bad": 'state = "Lost"'}, "`bad`: .* 'state' is no column; the nearest name is 'status'"),
        ({"leave_out": "amount > 5"}, "`leave_out`: .* 'amount' is no column"),
        ({"bad": 'status in ("Fraud", "Losst")'}, "no row has the 'status' 'Losst'; the nearest level is 'Lost'"),
        ({"leave_out": 'opened < "01.03.2021"'}, "write the date 01.03.2021 with its year first"),
        ({"bad": 'status = "Gone"'}, r"the class bad is empty: no row meets .*, as status is 'Lost' \(2\)"),
        ({"leave_out": {"paid": 'status = "Paid"'}}, r"the class good is empty: .* left out: paid \(1\)"),
        ({"good": 'status != "Fraud"'}, "`bad` and `good` both hold in 2 rows, such as row 1"),
        ({"bad": "status"}, "is no condition"),
        ({"bad": '(status = "Lost" or id = "7") and id = "8"'}, "cannot have 'or' in brackets"),
        ({"bad": None}, "say which loans are `bad`"),
        ({"bad": 3}, "takes conditions as text"),
        ({"window": "1y"}, "opening date in `time_column`"),
        ({"window": "5y", "time_column": "opened"}, "`window` of 5y goes beyond the data"),
        ({"window": "a year", "time_column": "opened"}, "`window` is a length of time"),
        ({"window": 12, "time_column": "opened"}, "`window` needs a unit"),
        ({"window": "1y", "time_column": "opened", "as_of": "soon"}, "`as_of`: .*'soon'"),
        ({"target": "id"}, "have a column 'id' already"),
        ({"gap": "any"}, "need a `history`"),
        ({"leave_out": "id is not missing"}, "no loan is left"),
    ],
)
def test_a_fault_in_the_terms_is_named(settings, message):
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=message):
        outcomes(STATUSES, **CLASSES | settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"bad": "lateness >= 90"},
            "history 'statements': `bad`: .* 'lateness' is no column; the nearest name is 'late'",
        ),
        ({"bad": "late >= 900"}, "the class bad is empty: no row meets 'late >= 900', as late runs from 0 to 120"),
        ({"window": "2y"}, "the oldest loan's ends at 2022-01-14, and outcomes are known up to 2020-04-30"),
        ({"window": None}, "with a `window`"),
        ({"as_of": "2019-01-01"}, "none of its statements was known"),
    ],
)
def test_a_fault_with_statements_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        label(*panel(GOOD, BAD), **settings)


def test_keys_that_match_nothing_are_named():
    loans, statements = panel(GOOD, BAD)
    with pytest.raises(InputError, match="no row's key is among the events'"):
        label(loans.assign(loan=[7, 8]), statements)


@pytest.mark.parametrize("codes", [[0, 1, 3, 4], [0.0, 1.0, 3.0, 4.0], ["X", "1", "3", "4"]])
@pytest.mark.parametrize(
    "bad", ["code in (3, 4)", 'code in ("3", "4")', "code = 3 or code = 4", "code in (3) or code = 4"]
)
def test_codes_are_named_with_or_without_quotes(codes, bad):
    assert list(outcomes(pd.DataFrame({"code": codes * 5, "x": range(20)}), bad=bad).y) == [0, 0, 1, 1] * 5
