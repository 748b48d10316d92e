"""Histories from flags, and from the [history.NAME] tables of a TOML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from strongvar.errors import InputError
from strongvar.files import FileOptions, check_output
from strongvar.history.given import History
from strongvar.history.logs import Log, about
from strongvar.history.opening import open_all, open_for
from strongvar.history.relationship import Relationship
from strongvar.parameters.options import check_given, file_options
from strongvar.parameters.table import FILE
from strongvar.table.text import brief, nearest

_TERMS = ("key", "time", "delay", "known_at", "until")
# How the rows' file spells its values is likely to be how the events' does. Its layout is its own.
_SHARED = ("encoding", "decimal", "date_order", "missing")


@dataclass(frozen=True)
class Histories:
    """Each history's `file`, and those of its terms and file options that were given."""

    given: dict[str, dict[str, Any]]
    reading: FileOptions

    @classmethod
    def of(cls, tables: Any, flags: Mapping[str, Sequence[str]], reading: FileOptions) -> "Histories":
        """Flags win over the tables."""
        if not isinstance(tables, Mapping) or not all(isinstance(table, Mapping) for table in tables.values()):
            raise InputError("in TOML, each history is a table [history.NAME] with its file, key and time")
        given = {name: {key.replace("-", "_"): x for key, x in table.items()} for name, table in tables.items()}
        for item in flags.get("history", ()):
            name, _, file = ("", "", item) if Path(item).exists() or "=" not in item else item.partition("=")
            given.setdefault(name or Path(file).name.partition(".")[0], {})["file"] = file
        for term in _TERMS:
            for item in flags.get(f"history_{term}", ()):
                name, _, value = item.partition("=") if "=" in item else ("", "", item)
                if not given or (name and name not in given):
                    raise InputError(
                        f"--history-{term.replace('_', '-')} {item} is for no history that --history names"
                        f"{nearest(name, given)}"
                    )
                for table in [given[name]] if name else given.values():
                    table[term] = _keys(value) if term == "key" else value
        for name, table in given.items():
            check_given(
                {key: x for key, x in table.items() if key not in ("file", *_TERMS)}, FILE, f"history {brief(name)}"
            )
            if not isinstance(table.get("file"), str):
                raise InputError(f"history {brief(name)} needs its file")
        return cls(given, reading)

    @property
    def files(self) -> list[Path]:
        return [Path(table["file"]) for table in self.given.values()]

    def check_output(self, out: Path, out_table: str) -> None:
        for name, table in self.given.items():
            options = self._options(table)
            check_output(out, table["file"], replace(options, table=options.table or name), out_table)

    def to_fit(self, target: Any) -> dict[str, Log]:
        return open_all({name: self._history(name, {}) for name in self.given}, target)

    def to_score(self, relationships: Sequence[Relationship]) -> dict[str, Log]:
        """A model knows its histories' terms."""
        terms = {known.name: known.terms for known in relationships if known.name in self.given}
        return open_for(relationships, {name: self._history(name, known) for name, known in terms.items()})

    def _history(self, name: str, known: Mapping[str, Any]) -> History:
        table = self.given[name]
        terms = {**known, **{term: table[term] for term in _TERMS if term in table}}
        with about(name):
            if "key" not in terms:
                raise InputError("say which column its events share with the rows, with --history-key")
            return History(table["file"], **terms, options=self._options(table))

    def _options(self, table: Mapping[str, Any]) -> FileOptions:
        own = file_options(table)
        shared = {
            f.name: getattr(self.reading, f.name) for f in fields(own) if f.name in _SHARED and f.name not in table
        }
        return replace(own, **shared)


def _keys(text: str) -> dict[str, str]:
    """From "a,b", or "a:b" for a column that the events call otherwise."""
    pairs = (part.partition(":") for part in text.split(","))
    return {own.strip(): (theirs or own).strip() for own, _, theirs in pairs}
