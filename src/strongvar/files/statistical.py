"""SAS, Stata and SPSS files, with their dates, value labels and special missing values."""

import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError, StrongvarWarning
from strongvar.files.options import FileOptions, batch_rows, extra
from strongvar.table.origin import Origin
from strongvar.table.scalars import folded, spell
from strongvar.table.stored import moments
from strongvar.table.text import brief

# Each package's display formats, without their width: what the numbers count, and whether they are a date, a time
# or a duration. pyreadstat converts only some of them, and wraps a duration at 24 hours.
_SAS = {
    r"TIME(AMPM)?|HHMM|TOD|(IS|[EB])8601(TM|TZ|LZ)": ("seconds", "duration"),
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(IS|[EB])8601(D[TNZX]|LX)|NLDATM\w*|EURDFDT": (
        "seconds",
        "time",
    ),
    r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WORDDAT[EX]|WEEKDAT[EX]|(YY)?WEEK[UVW]|JULIAN"
    r"|JULDAY|(IS|[EB])8601DA|NLDATE\w*|EURDF(D[DEN]|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO"
    r"|YEAR|QTRR?|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME": ("days", "date"),
}
_SPSS = {
    r"D?TIME": ("seconds", "duration"),
    r"DATETIME|YMDHMS": ("gregorian seconds", "time"),
    r"[AEJS]?DATE|MOYR|QYR|WKYR": ("gregorian seconds", "date"),
}
_STATA = {
    r"%-?t[cC][Hh][Hh]:MM[:Ss.]*": ("milliseconds", "duration"),
    r"%-?t[cC].*": ("milliseconds", "time"),
    r"%-?t?d.*": ("days", "date"),
    r"%-?tw.*": ("weeks", "date"),
    r"%-?tm.*": ("months", "date"),
    r"%-?tq.*": ("quarters", "date"),
    r"%-?th.*": ("halves", "date"),
}
_FORMATS = {"sas7bdat": _SAS, "xport": _SAS, "sav": _SPSS, "por": _SPSS, "dta": _STATA}
_CALENDAR = np.array(["0001-01-01", "9999-12-31T23:59:59.999999"], "datetime64[us]")
# No count within the calendar is larger, and up to this none overflows as microseconds.
_LARGEST = {"seconds": 1e12, "gregorian seconds": 1e12, "milliseconds": 1e15, "days": 1e7}
_LARGEST_OTHER = 5e5


def read_statistical(path: Path, kind: str, options: FileOptions) -> Iterator[pa.Table]:
    """`kind` is the ending of the reader's name. The file is read whole."""
    library = extra("pyreadstat", "stats", "a SAS, Stata or SPSS file")
    given = {} if options.encoding is None else {"encoding": options.encoding}
    try:
        read = getattr(library, f"read_{kind}")
        cells, about = read(path, output_format="dict", disable_datetime_conversion=True, **given)
        labels = about.variable_value_labels
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if kind == "sas7bdat" else ()
        if catalog := next(filter(Path.is_file, catalogs), None):
            formats = library.read_sas7bcat(catalog, output_format="dict", **given)[1].value_labels
            labels = {name: formats.get(own, {}) for name, own in about.variable_to_label.items()}
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise InputError(f"it is not a readable SAS, Stata or SPSS file ({error})") from None
    columns, pairs, counts = {}, {}, {}
    for name, values in cells.items():
        form = re.sub(r"\d*(\.\d*)?$", "", about.original_variable_types.get(name) or "")
        timed = next((found for pattern, found in _FORMATS[kind].items() if re.fullmatch(pattern, form)), None)
        if timed and about.readstat_variable_types[name] != "string":
            columns[name], counts[folded(name)] = _times(name, np.array(values, float), *timed), timed[0]
            continue
        columns[name] = _column(values, own := labels.get(name, {}), about.variable_measure.get(name) == "ordinal")
        if len(own) > 1:
            pairs[folded(name)] = [(text, label) for code, label in own.items() if label and (text := spell(code))]
    table = Origin(labels=pairs, counts=counts).mark(pa.table(columns))
    yield table.schema.empty_table()
    yield from map(pa.table, table.to_batches(batch_rows(table.num_columns)))


def _times(name: str, x: np.ndarray, count: str, meaning: str) -> pa.Array:
    known = np.abs(x) < _LARGEST.get(count, _LARGEST_OTHER)
    times = moments(np.where(known, x, 0), count)
    known &= (times >= _CALENDAR[0]) & (times <= _CALENDAR[1])
    if impossible := np.flatnonzero(~known & ~np.isnan(x)).tolist():
        where = f"{len(impossible):,} time(s) outside the years 1 to 9999, first in data row {impossible[0] + 1}"
        warnings.warn(f"column {brief(name)} has {where}: they count as missing", StrongvarWarning, stacklevel=2)
    if meaning == "duration":
        return pa.array(times - moments(np.zeros(1), count), mask=~known)
    return pa.array(times.astype("datetime64[D]") if meaning == "date" else times, mask=~known)


def _column(values: Any, labels: Mapping[Any, str], ordinal: bool) -> pa.Array:
    """A column whose values mostly have labels is those labels. A quantity with a few of them stays a number.

    That is only a proposal for a fit: `as_fitted` gives a model whichever it was fitted on.
    """
    cells = pa.array(values, from_pandas=True)
    present = cells.drop_null().unique().to_pylist()
    if len(labels) < 2 or 2 * sum(value in labels for value in present) < len(present):
        return cells
    known = [*labels.keys() - present, *present]
    words = {value: labels.get(value) or spell(value) for value in sorted(known, key=lambda x: (isinstance(x, str), x))}
    levels = {word: at for at, word in enumerate(dict.fromkeys(words.values()))}
    codes = pa.array([None if value is None else levels[words[value]] for value in cells.to_pylist()], pa.int32())
    return pa.DictionaryArray.from_arrays(codes, pa.array(levels, pa.string()), ordered=ordinal)
