"""How a notebook shows a model and a variable."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from strongvar.model.lines import Line

if TYPE_CHECKING:
    from strongvar.model.head import Variable


def model_html(title: str, variables: Sequence["Variable"]) -> str:
    rows = [(f"{v.importance:.1%}", v.name, str(len(v.lines())), v.sentence) for v in variables]
    return _table(title, ("Importance", "Variable", "Lines", "What it says"), rows)


def variable_html(variable: "Variable") -> str:
    """With a column for each margin."""
    outcomes = variable.subject.outcomes if len(variable.values) > 1 else ["Contribution (95% interval)"]
    rows = []
    for lines in zip(*map(variable.lines, range(len(variable.values))), strict=True):
        rows.append((lines[0].label, f"{lines[0].share:.1%}", *map(_contribution, lines)))
    return _table(variable.sentence, (variable.name, "Rows", *outcomes), rows)


def _contribution(line: Line) -> str:
    def figure(value: float, low: float, high: float) -> str:
        return f"{value:+.3g}" + ("" if math.isnan(low) else f" ({low:+.3g} to {high:+.3g})")

    start = figure(line.value, line.low, line.high)
    return start if line.end == line.value else f"{start} → {figure(line.end, line.end_low, line.end_high)}"


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    body = row("th", header) + "".join(row("td", cells) for cells in rows)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p><table>{body}</table></div>'
