"""Every shared option, once. Each is a flag, and a key in the TOML file; a new one is one line here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from strongvar.errors import InputError
from strongvar.files import FileOptions, find_column
from strongvar.model.reasons import can_be_worded
from strongvar.table.hints import listed
from strongvar.table.text import brief, nearest

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_ACCEPTED: dict[type, tuple[type, ...]] = {float: (int, float), list: (list, dict, str, int, float)}
_DIRECTIONS = {"1": 1, "+1": 1, "up": 1, "increasing": 1, "-1": -1, "down": -1, "decreasing": -1, "0": 0}


def as_given(value: Any, flag: str, names: list[str]) -> Any:
    return value


def one_column(value: Any, flag: str, names: list[str]) -> str:
    return find_column(names, str(value), flag)


def columns(value: Any, flag: str, names: list[str]) -> list[str]:
    """Commas separate names, unless the whole text is a name."""
    parts = (part for item in map(str, listed(value)) for part in ([item] if item in names else item.split(",")))
    return list(dict.fromkeys(find_column(names, part, flag) for part in parts))


def pairs(value: Any, flag: str, names: list[str]) -> list[tuple[str | None, Any]]:
    """From a TOML table, or from texts such as "a,b=right side". The name is None where a text has no "="."""
    split = (str(item).rpartition("=") for item in listed(value))
    given = value.items() if isinstance(value, Mapping) else [(left or None, right) for left, _, right in split]
    return [(name, right) for left, right in given for name in ([None] if left is None else columns(left, flag, names))]


def _special(value: Any, flag: str, names: list[str]) -> list[float] | dict[str, list[float]]:
    codes: dict[Any, list[float]] = {}
    for name, given in pairs(value, flag, names):
        try:
            numbers = [float(code) for item in listed(given) for code in str(item).split(",")]
        except ValueError:
            raise InputError(f"{flag} takes numbers, as in -9,-8 or COLUMN=-9,-8, not {brief(given)}") from None
        codes.setdefault(name, []).extend(numbers)
    if None in codes and len(codes) > 1:
        raise InputError(f"{flag} takes codes either for all columns or for named ones, not both")
    return codes.get(None, codes)


def _monotone(value: Any, flag: str, names: list[str]) -> dict[str, int]:
    directions = {}
    for name, given in pairs(value, flag, names):
        if name is None or str(given) not in _DIRECTIONS:
            raise InputError(f"{flag} takes COLUMN=up or COLUMN=down (or 1 or -1), not {brief(given)}")
        directions[name] = _DIRECTIONS[str(given)]
    return directions


def _wording(value: Any, flag: str, names: list[str]) -> dict[str, Any]:
    """The words may hold "=" too, so a text is split after the longest column name that it starts with."""
    if isinstance(value, Mapping):
        return {name: words for given, words in value.items() for name in _reasons(given, flag, names)}
    wording: dict[str, str] = {}
    for item in map(str, listed(value)):
        given = max((name for name in names if item.startswith(f"{name}=")), key=len, default=item.partition("=")[0])
        if given == item:
            raise InputError(f"{flag} takes COLUMN=TEXT, not {brief(item)}")
        wording |= dict.fromkeys(_reasons(given, flag, names), item[len(given) + 1 :])
    return wording


def _reasons(given: str, flag: str, names: list[str]) -> list[str]:
    """Columns, or one reason of another kind, such as "debt / income" or "debt is missing"."""
    listing = all(part.strip() in names for part in given.split(","))
    return [given] if not listing and can_be_worded(given, names) else list(columns(given, flag, names))


def _bins(value: Any, flag: str, names: list[str]) -> Any:
    """A path, or the bins themselves as a table."""
    return value if isinstance(value, Mapping) else str(value)


def _numbers(value: Any, flag: str, names: list[str]) -> tuple[float, ...]:
    try:
        return tuple(float(part) for item in listed(value) for part in str(item).split(","))
    except ValueError:
        raise InputError(f"{flag} takes numbers, not {brief(value)}") from None


def _tolerance(value: Any, flag: str, names: list[str]) -> Any:
    numbers = () if value == "noise" else _numbers(value, flag, names)
    return numbers[0] if len(numbers) == 1 else value


def _edges(value: Any, flag: str, names: list[str]) -> list[tuple[str, str]]:
    edges = []
    for parent, children in pairs(value, flag, names):
        if parent is None:
            raise InputError(f"{flag} takes PARENT=CHILD, not {brief(children)}")
        edges += [(parent, child) for child in columns(children, flag, names)]
    return edges


def _groups(value: Any, flag: str, names: list[str]) -> Any:
    """From a TOML table of each name's columns, or from texts such as "a,b=name"."""
    if isinstance(value, Mapping):
        return {group: columns(given, flag, names) for group, given in value.items()}
    if listed(value) in (["none"], ["auto"]):
        return None if listed(value) == ["none"] else "auto"
    groups: dict[str, list[str]] = {}
    for name, group in pairs(value, flag, names):
        if name is None:
            raise InputError(f"{flag} takes COLUMNS=NAME, or none, not {brief(group)}")
        groups.setdefault(group, []).append(name)
    return groups


@dataclass(frozen=True)
class Option:
    """`kind` is the flag's type; a `list` flag may be repeated. `read` turns its value into the setting."""

    kind: type
    metavar: str
    help: str
    read: Callable[[Any, str, list[str]], Any] = as_given


FILE_OPTIONS = {
    "separator": Option(str, "CHAR", "What separates cells: a character, tab or space."),
    "encoding": Option(str, "NAME", "The text encoding, such as cp1250."),
    "decimal": Option(str, ".|,", "The decimal mark."),
    "date_order": Option(str, "dmy|mdy", "Whether 01/02/2024 has the day or the month first."),
    "header": Option(bool, "", "Whether the first row holds names."),
    "names": Option(str, "A,B,...", "Names for the columns of a file without a header."),
    "skip_rows": Option(int, "N", "The number of lines above the header."),
    "missing": Option(list, "WORD", "A further word for a missing value."),
    "drop_bad_rows": Option(bool, "", "Drop, and list, footers and rows with too many or too few cells."),
    "sheet": Option(str, "NAME", "The sheet of a workbook, by name or number."),
    "table": Option(str, "NAME", "The table in a SQLite or DuckDB file."),
}

INPUT_SETTINGS = {
    "target": Option(str, "COLUMN", "The column to predict.", one_column),
    "task": Option(str, "classification|regression", "By default, numbers with many values mean regression."),
    "pos_label": Option(str, "LABEL", "The event class. By default the larger number, or the word that says so."),
    "categorical": Option(list, "COLUMNS", "Read these as categories.", columns),
    "numeric": Option(list, "COLUMNS", "Read these as numbers or dates, never as codes or ids.", columns),
    "exclude": Option(list, "COLUMNS", "Leave these out.", columns),
    "special": Option(list, "[COLUMNS=]CODES", "Codes that are no quantities, such as -9,-8.", _special),
    "group_column": Option(str, "COLUMN", "Rows that share its value stay on one side of every split.", one_column),
    "time_column": Option(str, "COLUMN", "Learn from earlier rows, and measure on later ones.", one_column),
    "weight_column": Option(str, "COLUMN", "Each row's weight.", one_column),
    "weight_kind": Option(str, "sampling|count", "With count, a row stands for that many rows."),
    "random_state": Option(int, "N", "The seed."),
    "n_jobs": Option(int, "N", "Threads; -1 for all cores."),
}

MODEL_SETTINGS = {
    "offset_column": Option(str, "COLUMN", "Added to the margin as it is.", one_column),
    "monotone": Option(list, "COLUMNS=up|down", "The score may move only this way as the column rises.", _monotone),
    "force": Option(list, "COLUMNS", "Put these in the model, whatever their evidence.", columns),
    "formulas": Option(list, "FORMULA", 'A formula of your own to put in the model, such as "debt / income".'),
    "bins": Option(str, "FILE", "Manual bins: an edited copy of the bins.toml that a fit wrote.", _bins),
    "base_rate": Option(float, "SHARE", "The event's share of the population, if the classes were sampled unevenly."),
    "unseen": Option(str, "neutral|worst|error", "What a missing value or a level gets if training had none."),
    "wording": Option(
        list, "REASON=TEXT", "Your words for a reason: columns, a ratio, or 'COLUMN is missing'.", _wording
    ),
    "reference": Option(str, "average|best", "What the shortfall behind a reason is measured from."),
    "max_variables": Option(int, "N", "The most variables in the model."),
    "max_levels": Option(int, "N", "The most entries in a lookup over categories."),
    "max_rounds": Option(int, "N", "The most rounds of the search."),
    "search_rows": Option(int, "N", "The most rows that the search sees; the tables use all."),
    "validation_fraction": Option(
        float, "SHARE", "The share of the rows that the search holds out, to know when to stop."
    ),
    "stages": Option(list, "CONSTRUCTORS:SCREENER", "A stage, such as woe+log:lasso(most=5). Repeat it for more."),
    "form": Option(str, "single|cascade", "Refit all tables each round, or keep earlier rounds fixed."),
    "retire": Option(str, "formula|always", "With always, no column feeds two rounds."),
    "requirement": Option(float, "LOSS", "Stop once the held-out loss is this low."),
}

SCORECARD_SETTINGS = {
    "max_bins": Option(int, "N", "The most bins of a variable, besides missing and special ones."),
    "min_bin_share": Option(float, "SHARE", "The least share of the rows in a bin."),
    "min_bin_events": Option(int, "N", "The fewest events, and non-events, in a bin."),
    "turns": Option(bool, "", "Whether a variable may turn once, where held-out rows bear that out."),
    "scale_points": Option(float, "POINTS", "The total that stands for the scale's odds."),
    "scale_odds": Option(float, "ODDS", "Non-events to one event at that total."),
    "points_to_double": Option(float, "POINTS", "How many more points double the odds."),
}

_SELECTOR_SETTINGS = {
    "estimator": Option(str, "linear|trees", "The model that judges columns, in place of the method's own."),
    "search_rows": MODEL_SETTINGS["search_rows"],
}

BLANKET_SETTINGS = _SELECTOR_SETTINGS | {
    "form": Option(
        str, "full|quick|crude", "blanket: try the weak columns, keep the adjacent ones, or only threshold."
    ),
    "test": Option(str, "chi2|g", "blanket: the test of association."),
    "alpha": Option(float, "X", "blanket: the level of that test."),
    "required_edges": Option(list, "PARENTS=CHILDREN", "blanket: edges that the network must have.", _edges),
    "forbidden_edges": Option(list, "PARENTS=CHILDREN", "blanket: edges that it must not have.", _edges),
    "split": Option(str, "A,B,C", "blanket: the shares of the training, evaluation and test parts.", _numbers),
    "max_revisions": Option(int, "N", "blanket: how often the test part may have the network revised."),
    "restarts": Option(int, "N", "blanket: restarts of the search."),
    "siblings": Option(bool, "", "blanket: whether a column that shares a parent with the target is strong."),
    "thresholds": Option(str, "WEAK,STRONG", "blanket: the crude form's bounds on Cramér's V.", _numbers),
    "tolerance": Option(str, "X|noise", "blanket: the gain that a weak column must exceed.", _tolerance),
    "max_trials": Option(int, "N", "blanket: how many weak columns are tried."),
    "max_bins": Option(int, "N", "blanket: the most bins of a number."),
}

LOFO_SETTINGS = _SELECTOR_SETTINGS | {
    "k": Option(int, "N", "lofo: keep this many groups of columns."),
    "threshold": Option(float, "X", "lofo: keep the groups whose importance exceeds this."),
    "metric": Option(str, "NAME", "lofo: auc, ks, f1, average_precision; log_loss, accuracy; r2, squared_error, ..."),
    "mode": Option(str, "refit|shard|mask", "lofo: refit on all rows, refit on each shard, or mask in one model."),
    "cv": Option(int, "N", "lofo: the number of folds."),
    "column_groups": Option(
        list, "COLUMNS=NAME|none", "lofo: leave these out together; none joins no columns.", _groups
    ),
    "similarity": Option(float, "X", "lofo: the rank correlation from which columns are left out together."),
}

JOB_SETTINGS = {
    "scorecard": Option(bool, "", "Fit a scorecard: few variables, coarse bins, whole points."),
    "segment": Option(list, "COLUMNS", "Break the report's metrics down by these columns.", columns),
}


def check_given(given: Mapping[str, Any], options: Mapping[str, Option], source: str) -> None:
    """Refuse unknown names, and values of the wrong type, among options that came as TOML or JSON."""
    for name, value in given.items():
        if name not in options:
            raise InputError(f"{source} sets {brief(name)}, which is no option{nearest(name, options)}")
        kind = options[name].kind
        loose = kind is str and (options[name].read is not as_given or name in ("pos_label", "names", "sheet"))
        if not loose and type(value) not in _ACCEPTED.get(kind, (kind,)):
            raise InputError(f"{source} sets {name} to {brief(value)}, where it takes a value of type {kind.__name__}")


def file_options(given: Mapping[str, Any]) -> FileOptions:
    """From those of the given options that are about the file."""
    chosen = {name: value for name, value in given.items() if name in FILE_OPTIONS}
    if "separator" in chosen:
        chosen["separator"] = _SEPARATORS.get(chosen["separator"], chosen["separator"])
    if "sheet" in chosen:
        chosen["sheet"] = str(chosen["sheet"])
    names = chosen.pop("names", None)
    names = tuple(str(name).strip() for name in (names.split(",") if isinstance(names, str) else listed(names)))
    missing = tuple(map(str, listed(chosen.pop("missing", None))))
    return FileOptions(**chosen, names=names, missing=missing)
