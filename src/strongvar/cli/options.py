"""Giving a command the shared options, as flags and through one TOML file."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import typer

from strongvar.cli.histories import Histories
from strongvar.errors import InputError
from strongvar.files import FileOptions
from strongvar.files.formats import FORMATS
from strongvar.files.target_column import without_labels
from strongvar.history.logs import Log
from strongvar.model import Model
from strongvar.parameters.kinds import Parameter
from strongvar.parameters.options import check_given, file_options, offered
from strongvar.parameters.outcomes import OUTCOMES
from strongvar.parameters.rejects import REJECTS
from strongvar.parameters.screen import SCREEN
from strongvar.parameters.table import (
    ADDITIVE,
    ALERTS,
    CUTOFF,
    EDIT,
    FILE,
    GRADES,
    HISTORY,
    INPUT,
    JOB,
    LONG_RUN,
    LOOP,
    LOSSES,
    SCORECARD,
    SIGNED,
)
from strongvar.table.hints import listed

Command = Callable[..., None]

# One TOML file may hold the settings of every step, from the target to the grades.
_OF_A_PROJECT = (
    *(OUTCOMES, SCREEN, REJECTS),
    *(INPUT, ADDITIVE, LOOP, LOSSES, JOB, ALERTS, SCORECARD),
    *(EDIT, CUTOFF, GRADES, LONG_RUN, SIGNED),
)

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json, or the folder that holds it.")]
DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help=f"{FORMATS}.")]
OutOption = Annotated[
    Path, typer.Option("--out", metavar="FILE", help="Ends in .csv, .tsv, .parquet, .xlsx, .jsonl, .sqlite or .duckdb.")
]
OutTableOption = Annotated[str, typer.Option(metavar="NAME", help="The table to replace, if --out is a database.")]
KeepOption = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Copy these input columns, such as ids.")]


def flag(name: str) -> str:
    """A setting as the command spells it. `header=false` is --no-header."""
    name, _, value = name.replace("_", "-").partition("=")
    name = f"history-{name}" if name in ("known-at", "delay", "until") else name
    return f"--no-{name}" if value == "false" else f"--{name}"


def model_path(path: Path) -> Path:
    return path / "model.json" if path.is_dir() else path


def as_at_fit(reading: FileOptions, model: Model) -> FileOptions:
    """A file that could be in several encodings is in that of the training file."""
    return reading.assuming(model.record.spec.encoding)


@dataclass(frozen=True)
class Settings:
    """The settings that the user gave, before the columns that they name are known. `config` is their TOML file."""

    given: Mapping[str, Any]
    options: Mapping[str, Parameter]
    config: Path | None = None

    @property
    def skipped(self) -> tuple[str, ...]:
        return tuple(map(str, listed(self.given.get("skip_label"))))

    def target(self) -> str:
        if "target" not in self.given:
            raise InputError("say which column to predict, with --target")
        return str(self.given["target"])

    def labelled(self, table: pa.Table) -> pa.Table:
        """Without the rows of any labels to skip."""
        return without_labels(table, self.target(), listed(self.given.get("skip_label")))

    def resolve(self, names: list[str], logs: Mapping[str, Log]) -> dict[str, Any]:
        """As an estimator's parameters, for a table with these columns. Settings not given are absent."""
        names = [*names, *(f"{history}.{name}" for history, log in logs.items() for name in log.names)]
        return {
            name: self.options[name].read(value, flag(name), names)
            for name, value in self.given.items()
            if name != "skip_label"
        }


def with_options(*tables: Mapping[str, Parameter]) -> Callable[[Command], Command]:
    """Add `--config`, the file options and these settings to a command.

    The command takes `reading: FileOptions` and, if it names any tables, `settings: Settings`. Flags win over the file.
    It gets the flags for histories as `histories: Histories`.
    """
    own = offered(*tables)
    options = own | HISTORY | FILE

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(config: Path | None = None, **arguments: Any) -> None:
            flags = {name: value for name in options if (value := arguments.pop(name, None)) not in (None, [], ())}
            filed = _read_config(config, options) if config else {}
            given, tabled = filed | flags, filed.pop("history", {})
            if tables:
                arguments["settings"] = Settings({n: v for n, v in given.items() if n in own}, own, config)
            reading = file_options(given)
            histories = Histories.of(
                tabled, {n: list(map(str, listed(v))) for n, v in (filed | flags).items() if n in HISTORY}, reading
            )
            command(**arguments, reading=reading, histories=histories)

        kept = [
            p
            for p in inspect.signature(command).parameters.values()
            if p.name not in ("reading", "settings", "histories")
        ]
        config = Parameter("a path", "A TOML file of these options, with _ for -. Flags win.", Path, "FILE")
        added = [_parameter(name, option) for name, option in ({"config": config} | options).items()]
        run.__signature__ = inspect.Signature([*kept, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*kept, *added)}
        return run

    return decorate


def _parameter(name: str, option: Parameter) -> inspect.Parameter:
    kind: Any = list[str] if option.kind is list else option.kind
    declared = f"{flag(name)}/{flag('no_' + name)}" if option.kind is bool else flag(name)
    details = typer.Option(declared, metavar=option.metavar or None, help=option.help, show_default=False)
    annotation = Annotated[kind | None, details]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read_config(path: Path, options: Mapping[str, Parameter]) -> dict[str, Any]:
    """The settings of other commands are passed over, so that one file serves all."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    given = {key.replace("-", "_"): value for key, value in document.items()}
    check_given(given, offered(*_OF_A_PROJECT) | dict(options), str(path))
    return {name: value for name, value in given.items() if name in options}
