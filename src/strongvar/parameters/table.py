"""The parameters of the estimators, the commands and the service. Each is a keyword, a flag and a key in TOML."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, get_args

from strongvar.model.reasons import Reference
from strongvar.model.unseen import Policy
from strongvar.parameters import readers
from strongvar.parameters.kinds import Parameter, choice, column, columns, number, switch, whole
from strongvar.table.hints import listed
from strongvar.table.losses import LossName


def _are_numbers(given: Any, count: int) -> bool:
    return len(listed(given)) == count and all(isinstance(x, Real) and math.isfinite(x) for x in given)


def _text(metavar: str, help: str, kind: type = str) -> Parameter:
    return Parameter("text", help, kind, metavar)


FILE = {
    "separator": _text("CHAR", "What separates cells: a character, tab or space."),
    "encoding": _text("NAME", "The text encoding, such as cp1250."),
    "decimal": _text(".|,", "The decimal mark."),
    "date_order": choice("Whether 01/02/24 has the day, the month or the year first.", "dmy", "mdy", "ymd"),
    "header": switch("Whether the first row holds names."),
    "names": _text("A,B,...", "Names for the columns of a file without a header."),
    "skip_rows": whole("The number of lines above the header.", 0),
    "missing": _text("[COLUMN=]WORD", "A further word for a missing value, in one column or in all.", list),
    "drop_bad_rows": switch("Drop, and list, footers and rows with too many or too few cells."),
    "sheet": _text("NAME", "The sheet of a workbook, by name or number."),
    "table": _text("NAME", "The table in a SQLite or DuckDB file."),
}

INPUT = {
    "target": column("The column to predict."),
    "task": choice("By default, numbers with many values mean regression.", "classification", "regression").also(
        "auto"
    ),
    "skip_label": _text("LABEL|blank", "Leave out the rows with this target, such as indeterminates.", list),
    "pos_label": Parameter(
        "a label", "The event class. By default the larger number, or the word that says so.", str, "LABEL"
    ),
    "categorical": columns("Read these as categories."),
    "numeric": columns("Read these as numbers or dates, never as codes or ids."),
    "exclude": columns("Leave these out."),
    "special": Parameter(
        "a list, or one per column",
        "Codes that are no quantities, such as -9,-8.",
        list,
        "[COLUMNS=]CODES",
        readers.special,
    ),
    "group_column": column("Rows that share its value stay on one side of every split."),
    "time_column": column("Learn from earlier rows, and measure on later ones. By default, the row's own date."),
    "label_delay": Parameter(
        "a length of time", "How long after its row's time an outcome is known, such as 30d.", str, "LENGTH"
    ),
    "weight_column": column("Each row's weight."),
    "weight_kind": choice("With count, a row stands for that many rows.", "sampling", "count"),
    "random_state": Parameter("a whole number or a RandomState", "The seed of the folds and held-out rows.", int, "N"),
    "n_jobs": Parameter("a whole number", "Threads; -1 for all cores.", int, "N"),
}

ADDITIVE = {
    "class_weight": Parameter(
        "'balanced' or a mapping of classes to weights",
        "Multiplies each class's weights. The probabilities are then those of the weighted rows.",
        list,
        "balanced|LABEL=WEIGHT",
        readers.class_weight,
        accepts=lambda value: isinstance(value, Mapping) or value == "balanced",
    ).also(None),
    "dictionary": Parameter(
        "a path, a frame or a mapping",
        "Each column's description, unit, direction, special codes and use, as in the dictionary.csv that a fit wrote.",
        str,
        "FILE",
        readers.file_or_table,
    ),
    "monotone": Parameter(
        "a mapping of columns or formulas to 1 (rising) or -1 (falling)",
        "The score may move only this way as the column rises, or a formula's own table as that does.",
        list,
        "COLUMNS=up|down",
        readers.monotone,
        lambda value: isinstance(value, Mapping) and all(sign in (-1, 0, 1) for sign in value.values()),
    ).also(None),
    "text": columns("Read these for their words. Free text is recognised without this."),
    "places": Parameter(
        "a list of (latitude, longitude) pairs",
        "Two columns that are a place, in degrees. Names such as lat and lon are recognised without this.",
        list,
        "LAT,LON",
        readers.places,
        lambda value: isinstance(value, Sequence) and all(len(listed(pair)) == 2 for pair in value),
    ).also(None),
    "protected": columns("These feed no variable, and the report compares their groups."),
    "ban": Parameter(
        "a list of texts", 'Formulas that the search may not use, such as "debt / income".', list, "FORMULA"
    ),
    "columns_only": switch("Whether to use plain columns alone, with no ratios, crosses or other formulas."),
    "force": columns("Put these in the model, whatever their evidence."),
    "formulas": Parameter(
        "a list of texts", 'Your own formulas to put in the model, such as "debt / income".', list, "FORMULA"
    ),
    "bins": Parameter(
        "a path or a mapping", "Manual bins, as in the bins.toml that a fit wrote.", str, "FILE", readers.file_or_table
    ),
    "base_rate": Parameter(
        "a share, or one per class",
        "The event's share of the population, if the classes were sampled unevenly.",
        float,
        "SHARE",
    ),
    "unseen": choice("What a missing value or a level gets if training had none.", *get_args(Policy)),
    "wording": Parameter(
        "a mapping of reasons to texts, or a path",
        "Your words for a reason: columns, a ratio, or 'COLUMN is missing'. Or a file of words and codes.",
        list,
        "REASON=TEXT|FILE",
        readers.reason_texts,
    ),
    "reference": choice("What the shortfall behind a reason is measured from.", *get_args(Reference)),
    "max_variables": whole("The most variables in the model. Unless given, 25, or 60 with fine detail.", 1).also(None),
    "max_levels": whole("The most entries in a lookup over categories.", 2),
    "search_rows": whole("The most rows that the search sees, or 1,000 if that is more; the tables use all.", 100),
    "validation_fraction": number(
        "The share of the rows that the search holds out, to know when to stop. Unless given, 0.05 with a time, "
        "groups, several classes, a requirement or your own stages, and else none.",
        0,
        0.5,
    ).also(None),
}

LOOP = {
    "offset_column": column("Added to the margin as it is."),
    "detail": choice("With fine, the model may have many more lines, for the last of the accuracy.", "plain", "fine"),
    "max_rounds": whole("The most rounds of the search.", 1),
    "stages": Parameter(
        "a list of stages or texts",
        "The rounds' constructors and screeners, such as woe+log:lasso(most=5).",
        list,
        "CONSTRUCTORS:SCREENER",
    ),
    "form": choice("Refit all tables each round, or keep earlier rounds fixed.", "single", "cascade"),
    "retire": choice("With always, no column feeds two rounds.", "formula", "always").also(None),
    "requirement": Parameter(
        "a held-out loss or a function of a round",
        "Stop once the held-out loss is this low.",
        float,
        "LOSS",
        accepts=lambda value: callable(value) or isinstance(value, Real),
    ).also(None),
}

LOSSES = {
    "loss": choice(
        "For a number: by its effects, any, a count, a positive amount, one with zeros, or a share.",
        "auto",
        *get_args(LossName),
    ),
    "power": Parameter(
        "a number between 1 and 2",
        "Under the tweedie loss, the variance grows as the mean to this power.",
        float,
        "X",
        accepts=lambda value: isinstance(value, Real) and 1 < float(value) < 2,
    ),
    "exposure_column": column("How long or how much each row was at risk. The target is the total over that."),
}

FEATURES = {"output": choice("Whether a column has a variable's table applied, or not.", "contribution", "value")}

SCORECARD = {
    "max_variables": whole("The most variables. Unless given, 15 on a card; else 25, or 60 with fine detail.", 1),
    # More would not fit on a page, nor in a table beside the special codes.
    "max_bins": whole("The most bins of a variable, besides missing and special ones.", 2, 50),
    "min_bin_share": number("The least share of the rows in a bin.", 0, 0.5),
    "min_bin_events": whole("The fewest events, and non-events, in a bin.", 0),
    "turns": switch("Whether a variable may turn once, where held-out rows bear that out."),
    "scale_points": number("The total that stands for the scale's odds.", -1_000_000),
    "scale_odds": number("Non-events to one event at that total.", 0),
    "points_to_double": number("How many more points double the odds.", 0),
}

JOB = {
    "scorecard": switch("Fit a scorecard: few variables, coarse bins, whole points."),
    "segment": columns("Break the report's metrics down by these columns."),
    "out_of_time": _text("TIME", "Set aside the rows from this time on, by the time column, to measure on."),
    "champion": column("A score or a grade in use today. It is no feature, and the report compares the model with it."),
}

# What can be said of labelled rows that come after a fit. A model remembers the rest.
ROWS = {
    name: INPUT[name]
    for name in ("target", "skip_label", "group_column", "time_column", "weight_column", "weight_kind", "n_jobs")
}

REVIEW = {"protected": columns("Compare the groups of these columns."), **{n: JOB[n] for n in ("segment", "champion")}}

EDIT = {
    "drop": Parameter("a list of variables", "A variable to take out. May be repeated.", list, "VARIABLE"),
    "add": Parameter("a list of formulas", "A column or a formula to put in. May be repeated.", list, "FORMULA"),
    "bins": ADDITIVE["bins"],
    "monotone": replace(ADDITIVE["monotone"], metavar="VARIABLE=up|down", read=readers.directions),
    "points": Parameter(
        "a mapping of variables to their bins' points",
        "Set a bin by hand, as in 'age: missing=neutral', 'age: [25, 40)=12' or 'age: at most=30'.",
        list,
        "VARIABLE: BIN=POINTS",
        readers.points,
    ),
    "blanks": choice("What every missing value and special code gets.", "neutral", "capped", "worst"),
    "wording": ADDITIVE["wording"],
}

# For the log of edits. Nothing is filled in where they are not given.
SIGNED = {
    "author": _text("NAME", "Who makes this change, for the model's log."),
    "reason": _text("TEXT", "Why, for the model's log."),
}

_AMOUNT = Parameter("a number or a column", "", str, "AMOUNT|COLUMN", readers.amount)
STAKES = {
    "gain": replace(_AMOUNT, help="What a good loan earns."),
    "loss": replace(_AMOUNT, help="What a bad loan costs."),
}
_QUEUE = Parameter(
    "a whole number of rows, or a share below 1",
    "Give the precision among so many of the highest scores: a number of rows, or a share. By default 0.005.",
    float,
    "ROWS|SHARE",
    accepts=lambda x: number("", 0).accepts(x) and (0 < x < 1 or (x >= 1 and float(x).is_integer())),
)
_FALSE_RATE = Parameter(
    "a share between 0 and 1, such as 0.01",
    "Give the recall where this share of the good rows is flagged. By default 0.01.",
    float,
    "SHARE",
    accepts=lambda x: number("").accepts(x) and 0 < x < 1,
)
# The figures for rare events. Giving any of these asks for them, however common the events are.
ALERTS = {
    "queue": _QUEUE,
    "false_positive_rate": _FALSE_RATE,
    "amount_column": column("Each row's amount: precision and recall are then given by amount too."),
}
CUTOFF = {
    "score": number("Approve from so many points, or up to this probability."),
    "approval_rate": number("Approve about this share of the rows.", 0, 1),
    "bad_rate": number("Approve as many as keep the bad rate within this.", 0, 1),
    "queue": replace(_QUEUE, help="Decline at most so many of the rows: a number, or a share."),
    "false_positive_rate": replace(_FALSE_RATE, help="Decline at most this share of the good rows."),
    "most_profit": switch("Choose the cut-off that earns most, by the gain and the loss."),
    **STAKES,
}
GRADES = {
    "grades": Parameter(
        "a number of grades, or their names",
        "Find so many grades, by default up to 8, or grades of these names, from the safest on.",
        list,
        "N|NAMES",
        readers.grades,
    ),
    "scale": Parameter(
        "a mapping of grades to their probabilities",
        "Your own grades, as in A=0.005,B=0.02. A=0.005:0.01 also gives the upper bound.",
        list,
        "GRADE=PROBABILITY",
        readers.master_scale,
    ),
}
LONG_RUN = {
    "rate": replace(number("The long-run share of events, such as 0.04 or 4%.", 0, 1), kind=str, read=readers.share)
}
EVENT = {"pos_label": replace(INPUT["pos_label"], help="Confirms that the event is the bad class.")}

HISTORY = {
    "history": _text("[NAME=]FILE", "A table of events, named after its file unless told. May be repeated.", list),
    "history_key": _text("[NAME=]COLUMNS", "What rows and events share. Write a:b where the events call a b.", list),
    "history_time": _text("[NAME=]COLUMN", "The events' times. Without NAME=, an option is for all histories.", list),
    "history_delay": _text("[NAME=]LENGTH", "How long after its time an event is known, such as 30d.", list),
    "history_known_at": _text("[NAME=]COLUMN", "When each event became known. It counts from then.", list),
    "history_until": _text(
        "[NAME=]TIME", "The time up to which the events are complete, if long after the last.", list
    ),
}

_WORD_OR_NUMBER: dict[str, Any] = {"kind": str, "read": readers.number_or_word}
# A group of 6 columns has 7,875 recipes, and each further column makes that four times as many.
_MAX_GROUP = 6

ENCODER = {
    "n_bins": whole("Equal-frequency bins per number column; auto follows the rows.", 2, 200).also(
        "auto", metavar="N|auto", **_WORD_OR_NUMBER
    ),
    "smoothing": number("The rows at the overall rate that a level gains; auto learns them.", 0, 10**12).also(
        "auto", metavar="ROWS|auto", **_WORD_OR_NUMBER
    ),
    "max_levels": whole("The most levels or combinations that an encoding lists. The others are pooled.", 1),
    "cv": whole("The folds behind the training rows' out-of-fold outputs.", 2, 100),
    "search_rows": replace(ADDITIVE["search_rows"], help="The most rows to search on; encodings use all.", kind=None),
}

STRATEGY = {
    "strategy": Parameter(
        "a name, a list of names, or either per column",
        "Use minmax, rank, indicator, onehot or woe; auto stands for the rates' choice.",
        list,
        "[COLUMNS=]NAMES",
        readers.strategy,
    ),
    "merge_from": choice("The side from which bins merge.", "left", "right"),
    "merge_threshold": number("The change in rate that a step must exceed.", 0),
    "min_bins_kept": number("The share of the bins that a trend keeps through merging.", 0, 1),
    "min_variance_kept": number("The share of the rates' variance that a trend keeps.", 0, 1),
    "max_cv": number("Above this coefficient of variation a trend gets rank, and below it minmax.", 0),
    "jump_factor": number("A jump exceeds this many times the mean step.", 0),
    "max_indicator_cuts": whole("With more jumps than this a column gets onehot, and with fewer an indicator.", 0),
    "min_evidence_kept": number("The share of WOE's evidence that the rules' choice must keep; 0 trusts them.", 0, 1),
}

COMPOSITE = {
    "max_recipes": whole("The size of the recipe table, and so the most outputs.", 1),
    "max_order": whole("The most columns in a group.", 1, _MAX_GROUP),
    "beam_width": whole("Where an order has over 500 groups, this many best of the one below are extended.", 1),
    "max_groups": whole("How many of the best groups have their composites tried.", 0).also(
        None, metavar="N|all", **_WORD_OR_NUMBER
    ),
    "rerank": switch("Rank the groups again after each one, on what the recipes so far leave unexplained."),
    "recipes_per_group": whole("The most recipes that one group adds.", 1),
    "min_importance": number("The share of the trees' gain that a recipe needs.", 0, 1),
    "operators": Parameter(
        "among + - * /",
        "The operators that combine encodings.",
        str,
        "+-*/",
        accepts=lambda value: isinstance(value, Sequence) and all(symbol in list("+-*/") for symbol in value),
    ),
    "prior_weight": number("The fixed weight of the overall rate in an encoding, in place of smoothing.", 0, 1).also(
        None
    ),
    "min_count": number("A category's values with fewer rows fold into one level.", 1),
    "sample_ratio": number("The share of the rows that the search sees.", 1e-9, 1).also(None),
}

SELECTOR = {
    "estimator": Parameter(
        "a scikit-learn estimator",
        "The model that judges columns, in place of the method's own.",
        str,
        "linear|trees",
        accepts=lambda value: hasattr(value, "fit") and hasattr(value, "__sklearn_tags__"),
        choices=("linear", "trees"),
    ).also(None),
    "search_rows": replace(ADDITIVE["search_rows"], help="The most rows to search on."),
}

_EDGES = Parameter(
    "(parent, child) pairs", "Edges that the network must have.", list, "PARENTS=CHILDREN", readers.edges
)

BLANKET = {
    "form": choice("Try the weak columns, keep the adjacent ones, or only threshold.", "full", "quick", "crude"),
    "test": choice("The test of association.", "chi2", "g"),
    "alpha": number("The level of that test, which is divided among the columns.", 0, 1),
    "required_edges": _EDGES,
    "forbidden_edges": replace(_EDGES, help="Edges that it must not have."),
    "target_name": Parameter("text", 'What the network calls the target. Edges may also call it "target".'),
    "split": Parameter(
        "three positive shares that add up to 1",
        "The shares of the training, evaluation and test parts.",
        str,
        "A,B,C",
        readers.number_list,
        lambda value: _are_numbers(value, 3) and min(value) > 0 and abs(sum(value) - 1) < 1e-6,
    ),
    "max_revisions": whole("How often the test part may have the network revised.", 0),
    "restarts": whole("Restarts of the search in the target's neighbourhood.", 0),
    "siblings": switch("Whether a column that shares a parent with the target is strong."),
    "thresholds": Parameter(
        "two rising numbers from 0 to 1",
        "The Cramér's V from which the crude form calls a column weak, and strong.",
        str,
        "WEAK,STRONG",
        readers.number_list,
        lambda value: _are_numbers(value, 2) and 0 <= value[0] <= value[1] <= 1,
    ),
    "tolerance": number(
        "The gain that a weak column must exceed; noise is two standard errors, and at most 0.3% of the loss if the "
        "column is related to the target.",
        0,
    ).also("noise", kind=str, metavar="X|noise", read=readers.tolerance),
    "max_trials": whole("How many weak columns are tried.", 0).also(None),
    "max_bins": whole("The most bins of a number.", 2, 96),
}

_FOLDS = whole("The folds.", 2, 100)

LOFO = {
    "k": whole("Keep this many groups of columns.", 1).also(None),
    "threshold": number(
        "Keep the groups whose importance exceeds this. Without k it is by default the importance's standard error, "
        "or below 0 for a column related to the target."
    ).also(None),
    "metric": _text(
        "NAME",
        "auc, ks, f1, average_precision; log_loss, accuracy; r2, squared_error, absolute_error; "
        "deviance_explained, deviance.",
    ),
    "loss": choice(
        "For a number: the loss that the default model is fitted and measured by.", *get_args(LossName)
    ).also(None),
    "mode": choice("Refit on all rows, refit on each shard, or mask in one model.", "refit", "shard", "mask"),
    "cv": replace(
        _FOLDS,
        wanted=f"{_FOLDS.wanted}, a splitter, or (training, held-out) positions",
        accepts=lambda value: (
            _FOLDS.accepts(value)
            or (not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable)))
        ),
    ),
    "column_groups": Parameter(
        "{name: columns}",
        "Leave these out together, as near-duplicates are; none joins no columns.",
        list,
        "COLUMNS=NAME|none",
        readers.column_groups,
        lambda value: isinstance(value, Mapping),
    )
    .also("auto")
    .also(None),
    "similarity": number("The rank correlation from which columns are left out together.", 0, 1).also(None),
}
