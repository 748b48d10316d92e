"""Telling a file's format: a binary one by its first bytes, and JSON Lines by its name."""

import re
import zipfile
from pathlib import Path

from strongvar.errors import InputError

FORMATS = (
    "CSV or TSV (also zipped), Excel, Parquet, Feather, ORC, Delta, JSON Lines, SQLite, DuckDB, SAS, Stata or SPSS"
)
STATISTICAL = ("sas7bdat", "xport", "dta", "sav", "por")

_SIGNATURES = {
    "parquet": rb"PAR1",
    "sqlite": rb"SQLite format 3\0",
    "duckdb": rb".{8}DUCK",
    "zip": rb"PK\x03\x04",
    "excel": rb"\xd0\xcf\x11\xe0",
    "feather": rb"ARROW1\0",
    "orc": rb"ORC",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
}
_TEXT_SIGNATURES = {"xport": rb"HEADER RECORD\*{7}LIB", "por": rb".{0,200}SPSS PORT FILE"}
_OTHERS = {"a PDF": rb"%PDF-\d", "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP"}


def file_format(path: Path) -> str:
    if path.is_dir():
        return "delta" if (path / "_delta_log").is_dir() else "parquet"
    if not path.is_file():
        raise InputError("it is not a regular file" if path.exists() else "there is no such file")
    with path.open("rb") as file:
        start = file.read(1024)
    binary = _SIGNATURES if re.search(rb"[\0-\x08]", start) else {}
    found = (kind for kind, mark in (binary | _TEXT_SIGNATURES | _OTHERS).items() if re.match(mark, start, re.DOTALL))
    by_name = Path(path.name.lower().removesuffix(".gz")).suffix in (".jsonl", ".ndjson", ".json")
    kind = next(found, "json" if by_name else "delimited")
    if kind in _OTHERS:
        raise not_a_table(f"it is {kind}")
    return _zipped(path) if kind == "zip" else kind


def not_a_table(why: str) -> InputError:
    return InputError(f"{why}, and not a table. A table is {FORMATS}")


def members(archive: zipfile.ZipFile) -> list[str]:
    """Without folders, and the files that a Mac adds."""
    return [name for name in archive.namelist() if not re.search(r"/$|(^|/)(__MACOSX|\.)", name)]


def _zipped(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = members(archive)
    if any(name.startswith("xl/") or name in ("content.xml", "mimetype") for name in names):
        return "excel"
    if "[Content_Types].xml" in names:
        raise not_a_table("it is an Office document")
    if len(names) != 1:
        raise InputError(f"it is a zip archive of {len(names)} files, where one CSV file would be read: unpack it")
    return "json" if Path(names[0].lower()).suffix in (".jsonl", ".ndjson", ".json") else "delimited"
