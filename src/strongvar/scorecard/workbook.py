"""A scorecard as an Excel workbook."""

import io
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import xlsxwriter

from strongvar.formula import Divide, Groups, Rule, walk
from strongvar.model import Model
from strongvar.model.reasons_file import reason_rows
from strongvar.scorecard.card import WOE_DEFINITION, card_rows, scale_of, variable_rows
from strongvar.table import atomic_path

_NUMBER_FORMATS = {"share": "0.0%", "event_rate": "0.00%", "importance": "0.0%"}
_NUMBER_FORMATS |= dict.fromkeys(("woe", "iv", "coefficient"), "0.000") | {"probability": "0.000%", "odds": "0.0##"}
_NUMBER_FORMATS |= dict.fromkeys(("approval_rate", "bad_rate", "declined_bad_rate"), "0.0%")
_HEADINGS = {"woe": "WOE", "iv": "IV", "odds": "Odds (non-events to one event)"}
_RULES = "A rule's bin is yes if all of its conditions hold. A comparison with a missing or special value does not."
_WIDEST = 70
# One model always gives the same bytes, which tells a workbook that someone has edited.
_CREATED = datetime(2000, 1, 1)


def write_workbook(model: Model, path: str | Path) -> None:
    content = workbook_bytes(model)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def workbook_bytes(model: Model) -> bytes:
    """Sheets for the card, its variables, its categories' levels, its reasons, grades, edits and review."""
    sheets = {
        "Scorecard": card_rows(model),
        "Variables": variable_rows(model),
        "Levels": _levels(model),
        "Reasons": reason_rows(model),
        "Grades": model.master_scale,
        "Edits": model.edits,
        **model.record.review,
        "Scale": _scale(model),
        "About": _about(model),
    }
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        for name, rows in sheets.items():
            if rows:
                _write_sheet(book, name, rows)
    return content.getvalue()


def _write_sheet(book: Any, name: str, rows: Sequence[dict[str, Any]]) -> None:
    sheet, fields = book.add_worksheet(name), dict.fromkeys(field for row in rows for field in row)
    rows = [{field: row.get(field) for field in fields} for row in rows]
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F3864"})
    for column, field in enumerate(rows[0]):
        title = _HEADINGS.get(field, field.replace("_", " ").capitalize())
        texts = [len(cell) for row in rows if isinstance(cell := row[field], str)]
        sheet.set_column(column, column, min(max(len(title), *texts, 8) + 2, _WIDEST))
        sheet.write_string(0, column, title, heading)
        style = {"num_format": _NUMBER_FORMATS.get(field, "General"), "valign": "top", "text_wrap": bool(texts)}
        style |= {"bold": field == "points"}
        plain, ruled = book.add_format(style), book.add_format(style | {"top": 1, "top_color": "#A6A6A6"})
        for at, row in enumerate(rows):
            look = ruled if at and row.get("variable") != rows[at - 1].get("variable") else plain
            # Never `write`, which would take a user's "=..." for a formula and "http..." for a link.
            if row[field] is None or row[field] == "":
                sheet.write_blank(at + 1, column, None, look)
            elif isinstance(row[field], str):
                sheet.write_string(at + 1, column, row[field], look)
            else:
                sheet.write_number(at + 1, column, row[field], look)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _levels(model: Model) -> list[dict[str, Any]]:
    """Every level with its group, as a long group's label names only the first few."""
    rows = []
    for variable in model.variables:
        for groups in walk([variable.cells]):
            if isinstance(groups, Groups) and len(groups.args) == 1:
                for group, label in enumerate(groups.labels()[: groups.count]):
                    common = {"variable": variable.name, "column": groups.columns[0], "group": label}
                    rows += [common | {"level": level} for level in groups.levels_in(group)]
    return rows


def _scale(model: Model) -> list[dict[str, Any]]:
    scale = scale_of(model)
    odds = {step: scale.odds * 2.0**step for step in range(-8, 5)}
    return [{"points": scale.points + s * scale.double, "odds": o, "probability": 1 / (1 + o)} for s, o in odds.items()]


def _over_zero(model: Model) -> dict[str, str]:
    rule = "Over a zero denominator, a negative amount counts as {!r} and a positive one as {!r}."
    return {
        node.text(): rule.format(*node.over_zero) if node.over_zero else "Over a zero denominator it is missing."
        for node in walk(model.formulas)
        if isinstance(node, Divide) and node.args[1].columns
    }


def _long_run(model: Model) -> dict[str, str]:
    if (found := model.additive.calibration) is None:
        return {}
    points = round(-found.shift * scale_of(model).factor)
    return {"Calibration": f"The base points include {points:+d} for a long-run rate of {100 * found.rate:g}%."}


def _inferred(model: Model) -> dict[str, str]:
    if (found := model.record.inference) is None:
        return {}
    words = f"The card's shares, event rates, WOE and IV include inferred outcomes. The method is {found.method}"
    return {"Reject inference": f"{words}: {found.assumption}."}


def _about(model: Model) -> list[dict[str, Any]]:
    scale, head = scale_of(model), model.head
    assert head is not None
    usual = "the applicants just above the cut-off" if head.marginal else "an average value"
    reference = "the best value" if model.reference == "best" else usual
    facts = {
        **({"Model": str(model.about["title"])} if model.about.get("title") else {}),
        "Event": str(head.classes[head.event]),
        "Total": "The base points plus the points of one bin of each variable. Higher is safer.",
        **({} if model.cutoff is None else {"Cut-off": f"A total of {model.cutoff} or more is approved."}),
        **_long_run(model),
        **_inferred(model),
        "Scale": f"{scale.points:g} points at odds of {scale.odds:g}:1, and {scale.double:g} points double the odds.",
        "Probability": f"1 / (1 + {scale.odds:g} * 2 ^ ((total - {scale.points:g}) / {scale.double:g}))",
        "Intervals": "[a, b) holds a and not b. Missing values and special codes are tested first.",
        "Arithmetic": "A result is missing if a column in it is missing or special. Zero over zero is missing too.",
        **_over_zero(model),
        "Summaries": "min, max, mean, spread and count_above pass over missing and special values, unless all are.",
        **({"Rules": _RULES} if any(isinstance(node, Rule) for node in walk(model.formulas)) else {}),
        "Crosses": "If neither column has an ordinary value, the first column decides the bin.",
        "WOE": WOE_DEFINITION,
        "Reasons": f"The inputs whose points fall furthest below those of {reference}.",
    }
    return [{"topic": topic, "meaning": meaning} for topic, meaning in facts.items()]
