"""How a notebook shows a model and a variable."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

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
        values = (f"{x.value:+.3g}" + ("" if math.isnan(x.low) else f" ({x.low:+.3g} to {x.high:+.3g})") for x in lines)
        rows.append((lines[0].label, f"{lines[0].share:.1%}", *values))
    return _table(variable.sentence, (variable.name, "Rows", *outcomes), rows)


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    body = row("th", header) + "".join(row("td", cells) for cells in rows)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p><table>{body}</table></div>'
