"""The parts of a review: edits, the cut-off, the champion and fairness."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from strongvar.model.drawing import Plain
from strongvar.report.content.performance import measured
from strongvar.report.formats import cell, code, count, fixed, joined, percent, said, signed
from strongvar.report.sections import Form, Grid, Section, grid, plot, section

_OF_ALERTS = {
    "declined_rate": "Declined",
    "precision": "Precision",
    "recall": "Recall",
    "false_positive_rate": "FPR",
    "precision_by_amount": "Precision by amount",
    "recall_by_amount": "Recall by amount",
}
_OF_LOANS = {
    "approval_rate": "Approved",
    "bad_rate": "Bad rate, approved",
    "bad_rate_with_inferred": "Bad rate, approved, with inferred",
    "declined_bad_rate": "Bad rate, declined",
}


def review(s: Plain) -> dict[str, Section | None]:
    """Those of a model's report."""
    whose = f"{measured(s)}, on the {s['judged']} rows."
    decided = f"The figures are of {whose}"
    if s["refitted"] and s["alike"]:
        decided = f"The saved model's scores decide how many are approved. Their order is that of {whose}"
    cut, champion = s["cutoffs"], s["comparison"]
    return {
        "edits": edits(s["edits"]) if s["edits"] else None,
        "cutoffs": cut and cutoffs(cut, f"{decided} The event counts as bad."),
        "comparison": comparison(champion, f"The challenger is {whose}") if champion else None,
        "fairness": fairness(s["fairness"], s, decided) if s["fairness"] else None,
    }


def edits(log: Sequence[Plain]) -> Section:
    def row(number: int, edit: Plain) -> list[Any]:
        cost: list[Any] = [""] * 4
        if "before" in edit:
            gain = said("{} <small>± {}</small>", signed(edit["after"] - edit["before"], 4), fixed(edit["reach"], 4))
            rows = f"{edit['metric']}, {count(edit['rows'])} {edit['sample']} rows"
            cost = [rows, fixed(edit["before"], 4), fixed(edit["after"], 4), gain]
        rates = (
            f"{percent(edit[f'{rate}_before'])} to {percent(edit[f'{rate}_after'])}" if f"{rate}_before" in edit else ""
            for rate in ("approval_rate", "bad_rate")
        )
        return [number, edit["edit"], edit.get("author"), edit.get("reason"), *cost, *rates]

    columns: dict[str, Form] = {"#": "count", **dict.fromkeys(("Change", "Author", "Reason", "Measured on"), "text")}
    columns |= dict.fromkeys(("Before", "After", "Difference", "Approved", "Bad rate"), "figure")
    notes = []
    if any("before" in edit for edit in log):
        notes.append("Each ± is half of a paired 95% interval. Before and after were measured on the same rows.")
    if any(edit.get("sample") == "training" for edit in log):
        notes.append(
            "Training rows chose the variables, so both figures on them are too good, and taking a variable out looks "
            "dearer than it is. What an edit adds, it learned without the rows that measure it."
        )
    return section("Edits", grids=[grid("", columns, (row(*pair) for pair in enumerate(log, 1)), " ".join(notes))])


def cutoffs(found: Plain, note: str = "") -> Section:
    notes, curve = [note, *found.get("notes", ())], found["curve"]
    if found["alerts"]:
        plots = [plot(said("<b>Precision and recall</b> by the share declined"), "queue_sizes", curve)]
    else:
        caption = said("<b>Bad rate</b> by approval rate")
        plots = [plot(caption, "trade_off", curve, "bad_rate", "bad rate of the approved")]
    if found["gain"] is not None:
        gain, loss = (cell(found[name], "figure") for name in ("gain", "loss"))
        notes.append(f"An approved row earns {gain} if it is good, and costs {loss} if it is bad.")
        caption = said("<b>Profit</b> by approval rate")
        plots.append(plot(caption, "trade_off", curve, "profit", "profit for each applicant"))
    rates = _OF_ALERTS if found["alerts"] else _OF_LOANS
    columns: dict[str, Form] = {"From points" if found["points"] else "Up to probability": "figure"}
    columns |= {**dict.fromkeys(rates.values(), "percent"), "Profit for each applicant": "figure", "": "text"}
    rows = (
        [
            *(str(row["cutoff"]), *map(row.get, rates), row.get("profit")),
            row["note"] and said('<span class="tag stable">{}</span>', row["note"]),
        ]
        for row in found["table"]
    )
    return section("Cut-off", lead=[_chosen(found)], notes=notes, plots=plots, grids=[grid("", columns, rows)])


def _chosen(found: Plain) -> str:
    if not (row := found["chosen"]):
        return "No cut-off has been chosen, so the label is the likelier class."
    limit = f"from {row['cutoff']} points" if found["points"] else f"up to a probability of {row['cutoff']}"
    if found["alerts"]:
        words = "it declines {} of these rows, with a precision of {} and a recall of {}"
        words = words.format(*(percent(row[name]) for name in ("declined_rate", "precision", "recall")))
    else:
        words = f"{percent(row['approval_rate'])} of these rows, with a bad rate of {percent(row['bad_rate'])}"
    if row.get("bad_rate_with_inferred") is not None:
        words += (
            f". With the inferred outcomes, the bad rate of the approved is {percent(row['bad_rate_with_inferred'])}"
        )
    return said("The model approves <b>{}</b>: {}.", limit, words)


def comparison(found: Plain, note: str = "") -> Section:
    first = found["alerts"][0] if found["alerts"] else found
    lead = said(
        "On {} rows the {} is <b>{}</b>, against {} for the champion, {}. The difference is <b>{}</b> "
        "(95% interval {} to {}){}.",
        *(count(found["rows"]), first["metric"], fixed(first["challenger"]), fixed(first["champion"]), found["name"]),
        *(signed(first[name]) for name in ("difference", "low", "high")),
        ", which chance could explain" if first["low"] <= 0 <= first["high"] else "",
    )
    parts = [_alert_gains(found) if found["alerts"] else None, _swaps(found) if found.get("swaps") else None]
    return section("Champion and challenger", lead=[lead], notes=[note, *found["notes"]], parts=parts)


def _alert_gains(found: Plain) -> Section:
    columns: dict[str, Form] = {"Figure": "text"}
    columns |= dict.fromkeys(("Challenger", "Champion", "Difference", "95% interval"), "signed")
    rows = (
        [
            *(row["metric"], fixed(row["challenger"]), fixed(row["champion"]), row["difference"]),
            "" if row["low"] is None else f"{signed(row['low'])} to {signed(row['high'])}",
        ]
        for row in (*found["alerts"], found)
    )
    both = plot(said("<b>Precision and recall</b> of both"), "precision_recall", found["precision_curves"], True)
    return section(plots=[both], grids=[grid("", columns, rows)])


def _swaps(found: Plain) -> Section:
    note = said(
        "If each approves {}, the bad rate is <b>{}</b> under the challenger and {} under the champion.",
        *map(percent, (found["approval_rate"], found["bad_rates"]["challenger"], found["bad_rates"]["champion"])),
    )
    rows = ([swap["set"], swap["share"], swap["bad_rate"]] for swap in found["swaps"])
    table = grid("", {"Swap set": "text", "Share of rows": "percent", "Bad rate": "percent"}, rows, note)
    both = plot(said("<b>ROC</b> of both"), "shares_curve", found["curves"], "others", True)
    return section(plots=[both], grids=[table])


def fairness(columns: Sequence[Plain], s: Plain, *notes: str) -> Section:
    how = (
        "Small figures are 95% intervals. Cramér's V is 0 where a variable's bins say nothing of the group, and 1 "
        "where they settle it. Without a variable, the others are weighted anew."
    )
    if not any(found["proxies"] for found in columns):
        how = "Small figures are 95% intervals."
    return section("Fairness", notes=[*notes, how], parts=[_groups(found, s["headline"]) for found in columns])


def _between(found: Plain | None, show: Callable[[float], str] = percent) -> str | None:
    return (
        said("{} <small>{} to {}</small>", *(show(found[end]) for end in ("value", "low", "high"))) if found else None
    )


def _groups(found: Plain, headline: str) -> Section:
    decided, notes = "reference" in found, []
    if decided:
        good = "are good" if "observed" in found["groups"][0] else "the model expects to be good"
        how = "by the model's cut-off" if found["by_cutoff"] else f"as many as {good}, since no cut-off has been chosen"
        notes.append(
            f"{percent(found['approval_rate'])} of all rows are approved, {how}. "
            f"The ratio is to the approval rate of the group {found['reference']}."
        )
    columns: dict[str, Form] = {"Group": "text", "Rows": "count"}
    columns |= dict.fromkeys(("Approved", "Ratio", "Good, declined", "Bad, approved"), "percent")
    columns["Predicted"] = "percent" if decided else "figure"
    columns |= {joined(["Actual less predicted", decided and "in % points"], ", "): "signed", headline: "figure"}
    rows = (
        [
            *(group["label"], group["rows"], _between(group.get("approved"))),
            _between(group.get("ratio"), partial(fixed, decimals=2)),
            *(_between(group.get("good_declined")), _between(group.get("bad_approved")), group.get("predicted")),
            _between(group.get("gap"), (lambda gap: signed(100 * gap, 1)) if decided else fixed),
            fixed(group["headline"]),
        ]
        for group in found["groups"]
    )
    unlisted = f"{count(found['unlisted'])} rows are in groups too small to list." if found["unlisted"] else ""
    table = grid("", columns, rows, unlisted)
    notes += [] if found["groups"] else [unlisted]
    return section(code(found["column"]), notes=notes, grids=[table, _proxies(found["proxies"], headline)])


def _proxies(proxies: Sequence[Plain], headline: str) -> Grid | None:
    if not proxies:
        return None
    columns: dict[str, Form] = {"Variables that tell the group best": "text", "Cramér's V": "figure"}
    columns[f"{headline} lost without it"] = "figure"
    columns[f"Ratio of the group {proxies[0].get('group')} without it"] = "figure"
    cost = partial(fixed, decimals=4)
    rows = (
        [code(p["name"]), fixed(p["association"], 2), _between(p["cost"], cost), fixed(p.get("ratio"), 2)]
        for p in proxies
    )
    return grid("Possible proxies", columns, rows)
