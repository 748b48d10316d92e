"""SAS, Stata and SPSS files, with their dates, value labels and special missing values."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files.options import FileOptions, batch_rows, extra
from strongvar.table.scalars import spell


def read_statistical(path: Path, kind: str, options: FileOptions) -> Iterator[pa.Table]:
    """`kind` is the ending of the reader's name. The file is read whole."""
    library = extra("pyreadstat", "stats", "a SAS, Stata or SPSS file")
    given = {} if options.encoding is None else {"encoding": options.encoding}
    try:
        cells, about = getattr(library, f"read_{kind}")(path, output_format="dict", **given)
        labels = about.variable_value_labels
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if kind == "sas7bdat" else ()
        if catalog := next(filter(Path.is_file, catalogs), None):
            formats = library.read_sas7bcat(catalog, output_format="dict", **given)[1].value_labels
            labels = {name: formats.get(own, {}) for name, own in about.variable_to_label.items()}
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise InputError(f"it is not a readable SAS, Stata or SPSS file ({error})") from None
    measures = about.variable_measure
    table = pa.table(
        {name: _column(own, labels.get(name, {}), measures.get(name) == "ordinal") for name, own in cells.items()}
    )
    yield table.schema.empty_table()
    yield from map(pa.table, table.to_batches(batch_rows(table.num_columns)))


def _column(values: Any, labels: Mapping[Any, str], ordinal: bool) -> pa.Array:
    """A column whose values mostly have labels is those labels. A quantity with a few labelled codes stays a number."""
    cells = pa.array(values, from_pandas=True)
    present = cells.drop_null().unique().to_pylist()
    if len(labels) < 2 or 2 * sum(value in labels for value in present) < len(present):
        return cells
    known = [*labels.keys() - present, *present]
    words = {value: labels.get(value) or spell(value) for value in sorted(known, key=lambda x: (isinstance(x, str), x))}
    levels = {word: at for at, word in enumerate(dict.fromkeys(words.values()))}
    codes = pa.array([None if value is None else levels[words[value]] for value in cells.to_pylist()], pa.int32())
    return pa.DictionaryArray.from_arrays(codes, pa.array(levels, pa.string()), ordered=ordinal)
