"""What `fit` prints: how the table was read, then the variables and the metrics."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from strongvar.cli.options import flag
from strongvar.errors import spelled
from strongvar.history.logs import Log
from strongvar.model.labels import code_labels
from strongvar.model.record import NEW
from strongvar.table import Column
from strongvar.table.losses import suggestion
from strongvar.table.text import brief

if TYPE_CHECKING:
    from strongvar.jobs.fit import Outcome
    from strongvar.report.sections import Section
    from strongvar.training.preparation import Training

_WIDTH = 100
_MOST_NAMES = 200
_MOST_NOTICES = 40
_FIRST_PART = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# The columns of a table of cut-offs for rare events.
_OF_ALERTS = {
    "declined_rate": "declined",
    "precision": "precision",
    "recall": "recall",
    "false_positive_rate": "FPR",
    "precision_by_amount": "precision by amount",
    "recall_by_amount": "recall by amount",
}


def reading_lines(training: "Training", target: str, units: Mapping[str, str], champion: str | None) -> Iterator[str]:
    schema, roles = training.schema, training.spec.roles
    rows = getattr(training, "all_rows", len(training.rows))
    encoding = f", as {training.frame.origin.encoding} text" * bool(training.frame.origin.encoding)
    yield f"Read {rows:,} rows and {len(schema.names):,} columns beside the target{encoding}."
    yield f"Target {brief(target)}: {_target_words(training)}"
    groups = defaultdict(list)
    for column in training.rows.table.columns.values():
        if column.name != roles.time:
            groups[_kind_words(column, units.get(column.name))].append(column.name)
    for role in ("group", "time", "offset", "weight", "exposure"):
        if (name := getattr(roles, role)) is not None:
            groups[role].append(name)
    for name, reason in schema.left_out.items():
        if name != roles.weight:
            groups["champion" if name == champion else f"left out ({reason})"].append(name)
    yield from _group_lines(groups)
    # The leaks have been warnings already.
    notices = schema.notices[len(schema.leaks) :]
    yield from (f"  note: {spelled(notice, flag)}" for notice in notices[:_MOST_NOTICES])
    if len(notices) > _MOST_NOTICES:
        yield f"  and {len(notices) - _MOST_NOTICES:,} more notes, which the report lists"
    yield "To overrule any of this, pass --categorical, --numeric, --special, --exclude, --task or --pos-label."
    yield "To correct a unit, edit the dictionary.csv that this fit writes, and pass it as --dictionary.\n"


def history_lines(logs: Mapping[str, Log]) -> Iterator[str]:
    """How the fit read each history, which it settles on the events that the rows can see."""
    for known, left_out in (log.reading for log in logs.values() if log.reading):
        keys, groups = ", ".join(own for own, _ in known.keys), defaultdict(list)
        yield from textwrap.wrap(f"history {known.name}: for each {keys}, {known.timing}", _WIDTH)
        for column in known.columns:
            groups[_kind_words(column)].append(column.name)
        for name, reason in left_out.items():
            groups[f"left out ({reason})"].append(name)
        yield from _group_lines(groups)


def _group_lines(groups: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for title, names in groups.items():
        shown = [name if name.isprintable() and "," not in name else brief(name) for name in names[:_MOST_NAMES]]
        more = [f"and {len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else []
        yield from _wrapped(f"{title}: {', '.join([*shown, *more])}")


def _target_words(training: "Training") -> str:
    classes, rows = training.target.classes, training.rows.known()
    mean = np.average(rows.y, weights=rows.weight)
    if len(classes) == 2:
        event, which = training.target.event, "known outcomes" if rows.everyone else "rows"
        return f"the event is {brief(classes[event])} ({mean:.1%} of {which}), against {brief(classes[1 - event])}"
    if classes and classes == tuple(range(len(classes))) and (notice := suggestion(rows.y)):
        return f"{len(classes)} classes, {brief(list(classes))}, though {notice}"
    return f"{len(classes)} classes, {brief(list(classes))}" if classes else f"regression, with mean {mean:.6g}"


def _kind_words(column: Column, unit: str | None = None) -> str:
    """A category's unit is a code, and a date's a date, unless it is named."""
    implied = {"category": "code", "date": "date"}.get(column.kind)
    details = [unit.replace("unknown", "unit unknown")] if unit and unit != implied else []
    details += [f"special {', '.join(code_labels(column))}"] * bool(column.special)
    details += ["decimal comma"] * (column.decimal == ",")
    details += [_FIRST_PART[column.date_order]] if column.date_order else []
    details += (
        [f"in {column.unit}"] * bool(column.unit) + ["percent"] * column.percent + ["ordered"] * bool(column.order)
    )
    kind = {"free": "text", "levels": "category and text"}.get(column.prose or "", column.kind)
    return kind + (f" ({'; '.join(details)})" if details else "")


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)


def outcome_lines(outcome: "Outcome", told: Collection[str] = ()) -> Iterator[str]:
    yield ""
    if outcome.variables:
        rows = [(f"{v['importance']:.1%}", str(v["round"]), v["title"]) for v in outcome.variables]
        yield from _aligned([("importance", "round", f"formula ({len(rows)} variables)"), *rows], left=2)
    else:
        yield "No column earned a variable: the model gives every row the same score."
    yield ""
    names = list(next(iter(outcome.metrics.values())))
    metrics = outcome.metrics | outcome.model.record.earlier
    if alerts := outcome.report.summary["alerts"]:
        leading = dict.fromkeys([*alerts["names"], *alerts["leading"]])
        yield from figure_lines(metrics, list(leading))
        yield ""
        names = [name for name in names if name not in (*leading, *alerts["usual"])]
    rows_of_metrics = [[sample, *(_figure(found.get(n)) for n in names)] for sample, found in metrics.items()]
    yield from _aligned([["sample", *names], *rows_of_metrics], left=0)
    yield from textwrap.wrap(outcome.note, _WIDTH)
    flagged = {spelled(notice.text): spelled(notice.text, flag) for notice in outcome.model.notices}
    yield from (f"note: {flagged.get(text, text)}" for text in outcome.notices if text not in map(spelled, told))
    yield from map(_edit_line, outcome.model.edits)
    if before := outcome.model.record.before_refit:
        which = "the further rows" if NEW in outcome.metrics else "the given rows, of which it may have seen some"
        yield f"before the refit, on {which}: " + ", ".join(f"{name} {_figure(x)}" for name, x in before.items())
    if found := outcome.report.summary["comparison"]:
        yield from comparison_lines(found)
    for found in outcome.report.summary["fairness"]:
        ratios = ", ".join(f"{g['label']} {g['ratio']['value']:.2f}" for g in found["groups"] if g.get("ratio"))
        yield from [f"approval by {found['column']}, as a ratio to that of {found.get('reference')}: {ratios}"] * bool(
            ratios
        )
    yield from (f"red flag: {flag['text']}" for flag in outcome.report.summary["flags"])


def figure_lines(metrics: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> Iterator[str]:
    """A line for each of these figures, whose names are long, and a column for each sample."""
    rows = [[name, *(_figure(found.get(name)) for found in metrics.values())] for name in names]
    yield from _aligned([["", *metrics], *rows], left=0)


def _edit_line(edit: Mapping[str, Any]) -> str:
    if "before" not in edit:
        return f"edit: {edit['edit']}"
    change = f"{edit['after'] - edit['before']:+.4f} ± {edit['reach']:.4f}"
    figures = f"{edit['sample']} {edit['metric']} {edit['before']:.4f} to {edit['after']:.4f}"
    for rate in (rate for rate in ("approval_rate", "bad_rate") if f"{rate}_before" in edit):
        change += f"; {rate.replace('_', ' ')} {_share(edit[f'{rate}_before'])} to {_share(edit[f'{rate}_after'])}"
    return f"edit: {edit['edit']} ({figures}, {change})"


def cutoff_lines(found: Mapping[str, Any]) -> Iterator[str]:
    profit = found["gain"] is not None
    shown = {"approval_rate": "approved"} | (_OF_ALERTS if found["alerts"] else {"bad_rate": "bad rate"})
    shown["bad_rate_with_inferred"] = "with inferred"
    shown = {key: title for key, title in shown.items() if key in found["table"][0]}
    titles = [
        "from points" if found["points"] else "up to probability",
        *shown.values(),
        *["profit"] * profit,
        "",
    ]
    rows = [
        [
            str(row["cutoff"]),
            *(_share(row[key], 2 if found["alerts"] else 1) for key in shown),
            *[_figure(row["profit"])] * profit,
            row["note"],
        ]
        for row in found["table"]
    ]
    yield from _aligned([titles, *rows], left=len(titles) - 1)
    yield from found["notes"]


def comparison_lines(found: Mapping[str, Any]) -> Iterator[str]:
    for row in found["alerts"]:
        reach = "" if row["low"] is None else f" (95% interval {row['low']:+.4f} to {row['high']:+.4f})"
        yield f"{row['metric']} {row['challenger']:.4f} against {row['champion']:.4f}: {row['difference']:+.4f}{reach}"
    figures = f"{found['metric']} {found['challenger']:.4f} against {found['champion']:.4f} for {found['name']}"
    interval = f"95% interval {found['low']:+.4f} to {found['high']:+.4f}"
    yield f"{figures}, on {found['rows']:,} rows: {found['difference']:+.4f} ({interval})"
    if "swaps" in found:
        rows = [[swap["set"], _share(swap["share"]), _share(swap["bad_rate"])] for swap in found["swaps"]]
        yield from _aligned([[f"if each approves {found['approval_rate']:.1%}", "rows", "bad rate"], *rows], left=0)
    yield from found["notes"]


def section_lines(section: "Section | None") -> Iterator[str]:
    """Its grids, whose first column is words, and then its notes."""
    from strongvar.report.page import cell

    for grid in section["grids"] if section else ():
        rows = [list(map(cell, row, grid["columns"].values())) for row in grid["rows"]]
        yield from (grid["title"], *_aligned([list(grid["columns"]), *rows], left=0), "")
    for note in section["notes"] if section else ():
        yield from textwrap.wrap(note, _WIDTH)


def _share(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:.{decimals}%}"


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}" if 1e-3 <= abs(value) < 1e3 else f"{value:.5g}"


def _aligned(rows: Sequence[Sequence[str]], left: int) -> Iterator[str]:
    """Column `left` is words, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[at]) if at == left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()
