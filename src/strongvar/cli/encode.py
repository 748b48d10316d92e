"""`strongvar encode`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from strongvar.batches import with_kept
from strongvar.cli.options import DataArgument, KeepOption, Settings, column_list, flag, with_options
from strongvar.errors import InputError
from strongvar.files import FileOptions, check_output, read_table, split_target, write_batches
from strongvar.model import Model
from strongvar.settings import INPUT_SETTINGS, MODEL_SETTINGS, Option, pairs
from strongvar.table import atomic_path, refuse_overwrite
from strongvar.table.hints import listed
from strongvar.table.text import brief


def _number_or_word(value: Any, flag: str, names: list[str]) -> Any:
    if value in ("auto", "all"):
        return None if value == "all" else value
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{flag} takes a number, not {brief(value)}") from None
    return int(number) if number.is_integer() else number


def _strategy(value: Any, flag: str, names: list[str]) -> Any:
    asked: dict[Any, list[str]] = {}
    for name, given in pairs(value, flag, names):
        asked.setdefault(name, []).extend(word.strip() for item in listed(given) for word in str(item).split(","))
    if None in asked and len(asked) > 1:
        raise InputError(f"{flag} takes strategies either for all columns or for named ones, not both")
    return asked.get(None, asked)


_SETTINGS = {
    "method": Option(str, "strategy|composite", "An encoding per column (the default), or crosses for event logs."),
    "n_bins": Option(str, "N|auto", "Equal-frequency bins per number column.", _number_or_word),
    "smoothing": Option(str, "ROWS|auto", "How far a level's rate is drawn to the overall one.", _number_or_word),
    "max_levels": MODEL_SETTINGS["max_levels"],
    "cv": Option(int, "N", "The folds behind --features."),
    "strategy": Option(list, "[COLUMNS=]NAMES", "strategy: use minmax, rank, indicator, onehot or woe.", _strategy),
    "merge_from": Option(str, "left|right", "strategy: the side from which bins merge."),
    "merge_threshold": Option(float, "X", "strategy: the change in rate that a step must exceed."),
    "min_bins_kept": Option(float, "SHARE", "strategy: the share of the bins that a trend keeps."),
    "min_variance_kept": Option(float, "SHARE", "strategy: the share of the rates' variance that a trend keeps."),
    "max_cv": Option(float, "X", "strategy: above this coefficient of variation, a trend gets rank."),
    "jump_factor": Option(float, "X", "strategy: a jump exceeds this many times the mean step."),
    "max_indicator_cuts": Option(int, "N", "strategy: with more jumps than this, a column gets onehot."),
    "max_recipes": Option(int, "N", "composite: the size of the recipe table."),
    "max_order": Option(int, "N", "composite: the most columns in a group."),
    "beam_width": Option(int, "N", "composite: how many groups of one order are extended."),
    "max_groups": Option(str, "N|all", "composite: how many groups have their composites tried.", _number_or_word),
    "recipes_per_group": Option(int, "N", "composite: the most recipes that one group adds."),
    "min_importance": Option(float, "SHARE", "composite: the share of the gain that a recipe needs."),
    "operators": Option(str, "+-*/", "composite: the operators that combine encodings."),
    "prior_weight": Option(float, "X", "composite: the fixed weight of the overall rate in an encoding."),
    "min_count": Option(float, "N", "composite: values with fewer rows fold into one."),
    "sample_ratio": Option(float, "SHARE", "composite: the share of the rows that the search sees."),
}


@with_options(INPUT_SETTINGS, _SETTINGS)
def encode(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for model.json.")],
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the training rows' out-of-fold outputs and target here.")
    ] = None,
    keep: KeepOption = None,
    *,
    settings: Settings,
    reading: FileOptions,
) -> None:
    """Fit an encoder, whose outputs feed another model. `transform` applies it to new rows."""
    refuse_overwrite(out / "model.json", data)
    if "target" not in settings.given:
        raise InputError("say which column to predict, with --target")
    if features:
        check_output(features, data, reading, "features")
    elif keep:
        raise InputError("--keep copies columns into the file of --features: name that file too")
    table = read_table(data, reading)
    given, kept = settings.resolve(table.column_names), column_list(keep, "--keep", table.column_names)
    target = given.pop("target")
    X, y = split_target(table, target)
    encoder = _encoder(given)
    with atomic_path(out / "model.json") as scratch:
        if features:
            outputs, kept = encoder.fit_transform(X, y), list(dict.fromkeys([*kept, target]))
            write_batches(features, [with_kept(table, kept, outputs)], "features")
        else:
            encoder.fit(X, y)
        encoder.save(scratch)
    for line in _summary(encoder.model_):
        typer.echo(line)
    for name, reason in encoder.left_out_.items():
        typer.echo(f"{name}: left out: {reason}")
    typer.echo(f"Wrote {out / 'model.json'}" + (f" and {features}" if features else ""), err=True)


def _encoder(given: dict[str, Any]) -> Any:
    from strongvar import CompositeTargetEncoder, StrategyEncoder

    method, encoders = (
        given.pop("method", "strategy"),
        {"strategy": StrategyEncoder, "composite": CompositeTargetEncoder},
    )
    if method not in encoders:
        raise InputError(f"--method must be strategy or composite, not {brief(method)}")
    encoder = encoders[method]()
    if foreign := [name for name in given if name not in encoder.get_params()]:
        raise InputError(f"{flag(foreign[0])} does not apply to --method {method}")
    return encoder.set_params(**given)


def _summary(model: Model) -> Iterator[str]:
    from strongvar.encoders.strategy import explain

    for column, choice in model.about.get("strategies", {}).items():
        yield f"{column}: {', '.join(listed(choice['strategy']))}\n    {explain(choice)}"
    if recipes := model.about.get("recipes"):
        yield f"{'output':<12}{'importance':>10}  recipe"
        yield from (f"{recipe['name']:<12}{recipe['importance']:>10.1%}  {recipe['formula']}" for recipe in recipes)
