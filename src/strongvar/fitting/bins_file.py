"""A model's bins as a TOML file that a modeller can edit, and that the `bins` setting reads."""

import json
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting.manual_bins import axis_name
from strongvar.formula import Bins, Cells, Curve, Groups, Levels, Lookup, Rank, SubScore, Words, walk
from strongvar.formula.cells import exactly
from strongvar.formula.groups import bounds, ordinary_cells
from strongvar.model import Model
from strongvar.table import write_text
from strongvar.table.dates import moment
from strongvar.table.text import brief

_SYNTAX = """\
# Change this file, and pass it to `edit` or `fit` as `bins`. Each entry under [bins] is in the model, as written.
#   A number has cuts:       age = [25, 40] means below 25, from 25 to below 40, and from 40
#   A category has groups:   region = [["north", "south"], ["east"]]; levels that are not named form one more
#   A cross has rectangles:  {age = [25, inf], region = ["east"]}; a side that is not given spans all values
# Missing values and special codes always keep bins of their own.
"""
_ONLY = "\n# With only = false, the search fills the places that are left.\nonly = {}\n"
_DORMANT = "\n# Remove the # from an entry to fix its bins. A column with fixed bins enters no ratio or cross.\n"


def read_bins(given: Any) -> tuple[Mapping[Any, Any], bool]:
    """The bins of each formula, from a mapping or a file, and whether those are to be the only variables."""
    if given is None or isinstance(given, Mapping):
        return given or {}, False
    if not isinstance(given, str | Path):
        raise InputError(f"bins must map formulas to their bins, or be the path of a bins file, not {brief(given)}")
    try:
        content = tomllib.loads(Path(given).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as fault:
        raise InputError(f"cannot read the bins file {given}: {fault}") from None
    bins, only = content.pop("bins", {}), content.pop("only", False)
    if content or not isinstance(bins, dict) or not isinstance(only, bool):
        stray = f", but has {brief(next(iter(content)))} outside it" if content else ""
        raise InputError(f"the bins file {given} must hold only = true or false, and a [bins] table{stray}")
    if only and not bins:
        raise InputError(f"the bins file {given} has only = true, but lists no variable")
    return bins, only


def write_bins(model: Model, path: str | Path) -> None:
    write_text(path, bins_text(model))


def bins_text(model: Model) -> str:
    """A scorecard's file gives the same card again. In any other model's, each entry starts as a comment."""
    card = model.head is not None and model.head.scale is not None
    dates = {column.name for column in model.columns if column.kind == "date"}
    entries = [entry for variable in model.variables if (entry := entry_of(variable.cells, dates))]
    if not card:
        entries = ["# " + entry.replace("\n", "\n# ") for entry in entries]
    header = _SYNTAX + (_ONLY.format(str(bool(entries)).lower()) if card else _DORMANT)
    return f"{header}\n[bins]\n" + "".join(f"{entry}\n" for entry in entries)


def entry_of(cells: Cells, dates: Collection[str] = ()) -> str | None:
    """None for a variable whose bins cannot be set by hand."""
    if isinstance(cells, Bins) and isinstance(rank := cells.args[0], Rank) and isinstance(rank.cells, Levels):
        levels, homes = np.array(rank.cells.levels, object), cells.compute(rank.values[:-2])
        return _listed(cells.columns[0], [_levels(levels[homes == cell].tolist()) for cell in range(cells.intervals)])
    if any(isinstance(node, Lookup | Curve | Words | SubScore) for node in walk([cells])):
        return None
    if isinstance(cells, Bins):
        name = axis_name(cells.args[0])
        return f"{_quoted(name)} = [{', '.join(_cut(cut, name in dates) for cut in cells.cuts)}]"
    if isinstance(cells, Levels):
        return _listed(cells.columns[0], [_levels([level]) for level in cells.levels])
    if not isinstance(cells, Groups):
        return None
    if len(cells.args) == 1:
        return _listed(cells.columns[0], [_levels(cells.levels_in(group)) for group in range(cells.count)])
    rectangles = [
        [_side(a, side, dates) for a, side in zip(cells.args, sides, strict=True) if len(side) < ordinary_cells(a)]
        for sides in cells.sides
    ]
    return _listed(cells.text(), [f"{{{', '.join(sides)}}}" for sides in rectangles])


def _side(axis: Cells, side: np.ndarray, dates: Collection[str]) -> str:
    if isinstance(axis, Groups):
        return f"{_quoted(axis.columns[0])} = {_levels(axis.levels_in(side))}"
    assert isinstance(axis, Bins)
    name = axis_name(axis.args[0])
    return f"{_quoted(name)} = [{', '.join(_cut(end, name in dates) for end in bounds(axis, side))}]"


def _cut(cut: float, date: bool) -> str:
    return _quoted(moment(cut)) if date and cut.is_integer() else exactly(cut)


def _levels(levels: list[str]) -> str:
    return f"[{', '.join(map(_quoted, levels))}]"


def _listed(name: str, items: list[str]) -> str:
    return f"{_quoted(name)} = [\n" + "".join(f"    {item},\n" for item in items) + "]"


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, except that DEL must be escaped."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
