"""The target: its task, its classes and its values as numbers."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from narwhals import dependencies as libraries

from strongvar.errors import InputError, StrongvarWarning
from strongvar.table.columns import Column
from strongvar.table.conforming import cell_error, read_column
from strongvar.table.frames import Cells, Frame, as_cells
from strongvar.table.limits import MAX_CLASSES
from strongvar.table.numbers import Readings
from strongvar.table.scalars import BLANKS, BadCell, bare, folded, spell
from strongvar.table.text import brief, distinct, is_text, trimmed

Task: TypeAlias = Literal["classification", "regression", "auto"]

# With the task left open, whole numbers with more values than this are a quantity.
_MOST_GUESSED_CLASSES = 10
_EVENTS = frozenset(
    {"yes", "true", "bad", "default", "defaulted", "defaulter", "delinquent", "charged", "chargeback", "unpaid"}
    | {"fraud", "fraudulent", "spam", "churn", "churned", "click", "clicked", "event", "positive", "bankrupt"}
)
_NON_EVENTS = frozenset({"good", "paid", "repaid", "performing", "legit", "legitimate", "genuine", "ok", "negative"})


@dataclass(frozen=True, eq=False)
class Target:
    """`values` is float64: the number itself, 1 for the event class and 0 for the other, or a position in `classes`.

    `classes` is sorted, holds plain Python values, and is empty for regression. `event` is a position in it.
    """

    values: np.ndarray
    classes: tuple[Any, ...] = ()
    event: int = 1


def read_target(y: Any, X: Any, task: Task, pos_label: Any = None, weight: np.ndarray | None = None) -> Target:
    """Settle the task and the classes. The event class is `pos_label`, or else as `_event` finds it."""
    if task not in ("classification", "regression", "auto"):
        raise InputError(f"task must be 'classification', 'regression' or 'auto', not {brief(task)}")
    frame = X if isinstance(X, Frame) else Frame(X)
    cells = beside(y, frame, "y")
    if not frame.rows:
        raise InputError("the table has no rows")
    if task == "regression":
        return Target(finite_numbers(cells, frame, "y"))
    codes, labels = _spelled_alike(*_labels(cells, frame))
    numeric = all(type(label) in (int, float) for label in labels)
    fractional = numeric and len(labels) > 2 and any(label % 1 for label in labels)
    if task == "auto" and numeric and (fractional or len(labels) > _MOST_GUESSED_CLASSES):
        return Target(finite_numbers(cells, frame, "y"))
    if fractional:
        raise InputError("Unknown label type: the target is continuous, which calls for regression")
    classes = _classes(labels, frame.rows)
    event = 1
    if pos_label is None and len(classes) == 2:
        event = _event(classes, np.bincount(codes, weight)[[labels.index(label) for label in classes]])
    elif pos_label is not None:
        if len(classes) > 2:
            raise InputError(f"pos_label needs a target of two classes, but this one has {len(classes)}")
        if (found := position_of(pos_label, classes)) is None:
            raise InputError(f"pos_label {brief(pos_label)} is not among the classes {brief(list(classes))}")
        event = found
    return Target(_encoded(codes, labels, classes, event), classes, event)


def in_target_order(classes: tuple[Any, ...], event: int) -> tuple[Any, ...]:
    """The classes as `Target.values` numbers them."""
    return (classes[1 - event], classes[event]) if len(classes) == 2 else classes


def conform_target(y: Any, X: Any, classes: tuple[Any, ...], event: int = 1) -> np.ndarray:
    """Further rows' target as `Target.values`, under classes that are already fixed."""
    frame = X if isinstance(X, Frame) else Frame(X)
    cells = beside(y, frame, "y")
    return _encoded(*_labels(cells, frame), classes, event) if classes else finite_numbers(cells, frame, "y")


def beside(column: Any, frame: Frame, what: str) -> Cells:
    """A column that was passed beside X, such as y, checked to belong to the same rows."""
    if column is None:
        raise InputError(f"strongvar requires {what} to be passed, but the target {what} is None")
    index = column.index if libraries.is_pandas_series(column) or libraries.is_pandas_dataframe(column) else None
    if index is not None and frame.index is not None and _reordered(index, frame.index):
        raise InputError(
            f"{what} has X's index labels in another order, and rows are matched by position: "
            f"pass {what}.loc[X.index], or {what}.to_numpy() if the positions are right"
        )
    if not hasattr(column, "__len__") and not hasattr(column, "__array__"):
        raise InputError(f"{what} should be a 1d array with one value a row, not {brief(column)}")
    if not libraries.is_into_series(column) and not isinstance(column, pa.Array):
        shape = column.shape if hasattr(column, "shape") else np.asarray(column, object).shape
        if len(shape) != 1 and shape[1:] != (1,):
            raise InputError(f"{what} should be a 1d array with one value a row, but it has shape {shape}")
        column = column if len(shape) == 1 else Frame(column).cells(0)
    cells = as_cells(column, what)
    if len(cells) != frame.all_rows:
        raise InputError(f"inconsistent numbers of samples: X has {frame.all_rows} rows, and {what} has {len(cells)}")
    return cells if frame.kept is None else cells.take(frame.kept)


def _reordered(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def finite_numbers(cells: Cells, frame: Frame, name: str) -> np.ndarray:
    text = isinstance(cells, pa.Array) and is_text(cells.type)
    commas = text and Readings.of(trimmed(distinct(cells)[1])).marks == {","}
    values = read_column(Column(name, "number", decimal="," if commas else None), cells, frame)
    assert isinstance(values, np.ndarray)
    _refuse_blanks(np.isnan(values), frame, name)
    if np.isinf(values).any():
        raise InputError(f"{name} is infinite in {frame.row(int(np.isinf(values).argmax()))}")
    return np.ascontiguousarray(values)


def _refuse_blanks(blank: np.ndarray, frame: Frame, name: str) -> None:
    if blank.any():
        what, first = "the target" if name == "y" else name, frame.row(int(blank.argmax()))
        remedy = "fill or drop" + " them, or pass `skip_label` blank" * bool(name == "y" and frame.origin.first_row)
        raise InputError(f"{what} is missing (blank or NaN) in {blank.sum():,} row(s), first in {first}: {remedy}")


def _labels(cells: Cells, frame: Frame) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the distinct labels, and those as plain Python values."""
    try:
        if isinstance(cells, np.ndarray) and cells.dtype == object:
            positions: dict[Any, int] = {}
            codes = np.array([positions.setdefault(_plain(cell), len(positions)) for cell in cells], np.intp)
            labels = list(positions)
        elif isinstance(cells, np.ndarray):
            found = np.unique(cells)
            codes = found.searchsorted(cells)
            labels = [None if label != label else label for label in found.tolist()]
        elif pa.types.is_nested(cells.type):
            raise BadCell("is no label")
        else:
            codes, values = distinct(cells)
            labels = [_plain(label) for label in values.to_pylist()]
    except BadCell:
        raise InputError("Unknown label type: the target must hold numbers, text or booleans") from None
    _refuse_blanks(np.array([*(label is None for label in labels), True])[codes], frame, "y")
    if infinite := [at for at, label in enumerate(labels) if label in (np.inf, -np.inf)]:
        raise cell_error("y", cells, frame, BadCell("is infinite", int((codes == infinite[0]).argmax())))
    return codes, labels


def label_form(label: Any) -> str:
    """The same for all spellings of a label, as for those of a level."""
    return bare(folded(spell(label)).strip(BLANKS))


def _spelled_alike(codes: np.ndarray, labels: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """With each label of text in its commonest spelling."""
    if not all(isinstance(label, str) for label in labels):
        return codes, labels
    counts, usual = np.bincount(codes, minlength=len(labels)), dict[str, str]()
    for _, label in sorted(zip((-counts).tolist(), labels, strict=True)):
        usual.setdefault(label_form(label), label)
    for form, label in usual.items():
        if (stem := form.rstrip(".,;")) != form and stem in usual:
            raise InputError(f"the target has both {brief(usual[stem])} and {brief(label)}: write them alike, or apart")
    if len(usual) == len(labels):
        return codes, labels
    other = min({*labels} - {*usual.values()})
    message = f"the target spells a class in several ways: {brief(other)} counts as {brief(usual[label_form(other)])}"
    warnings.warn(message, StrongvarWarning, stacklevel=2)
    positions = {form: at for at, form in enumerate(usual)}
    return np.array([positions[label_form(label)] for label in labels])[codes], list(usual.values())


def _plain(label: Any) -> Any:
    text = spell(label)
    if text is None or not text.strip(BLANKS):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if type(label) in (bool, int, float, str):
        return label
    return float(label) if hasattr(label, "__float__") else text


def _classes(labels: list[Any], rows: int) -> tuple[Any, ...]:
    if len(labels) < 2:
        raise InputError(f"the target has only one class, {brief(labels[0])}: a classifier needs at least two")
    if len(labels) > MAX_CLASSES:
        raise InputError(f"the target has {len(labels):,} classes; the limit is {MAX_CLASSES:,}")
    if len(labels) > max(100, rows / 2):
        raise InputError(f"the target has {len(labels)} classes in {rows} rows: it looks like an id or a quantity")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError(f"Unknown label type: the target mixes text and numbers, as in {brief(labels)}")
    return tuple(sorted(labels))


def _event(classes: tuple[Any, ...], weights: np.ndarray) -> int:
    """The larger of two numbers; the word that says so, or whose opposite does; failing that, the rarer."""
    if not isinstance(classes[0], str):
        return 1
    with suppress(ValueError):
        return int(float(classes[1]) >= float(classes[0]))
    first, second = map(_alarm, classes)
    return int(second > first if first != second else weights[1] <= weights[0])


def names_harm(label: Any) -> bool:
    """Whether the label itself says that it is the bad outcome. A yes or a 1 may be the answer to any question."""
    return isinstance(label, str) and _alarm(label) > 0 and label.strip().lower() not in ("y", "t", "yes", "true")


def _alarm(label: str) -> int:
    """1 for a label that names the event, as "Charged Off" does; -1 for one that denies it, as "non-default" does."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:\bnon)(?=\w{3})", r"\g<0> ", label).lower())
    if "".join(words) in ("y", "t", "n", "no", "false"):
        return 1 if words[0] in ("y", "t") else -1
    says = any(word in _EVENTS for word in words) or -any(word in _NON_EVENTS for word in words)
    return -says if {"no", "non", "not", "never"} & set(words) else int(says)


def position_of(label: Any, classes: tuple[Any, ...]) -> int | None:
    """Of the class that is equal, or else the only one that is spelled alike, as "1" and 1.0 are."""
    if label in classes:
        return classes.index(label)
    form, *forms = (bare((spell(value) or "").strip(BLANKS)) for value in (label, *classes))
    if form not in forms:
        form, *forms = map(label_form, (form, *forms))
    return forms.index(form) if forms.count(form) == 1 else None


def check_confirms(pos_label: Any, classes: Sequence[Any], event: Any) -> None:
    """After a fit, `pos_label` can only say that the event is the bad class."""
    found = position_of(pos_label, tuple(classes))
    if found is None or classes[found] != event:
        raise InputError(f"`pos_label` can only confirm the event, {brief(event)}: to make another the event, fit anew")


def _encoded(codes: np.ndarray, labels: list[Any], classes: tuple[Any, ...], event: int) -> np.ndarray:
    positions = [position_of(label, classes) for label in labels]
    if None in positions:
        unknown = brief(labels[positions.index(None)])
        raise InputError(f"the target holds {unknown}, which is not among the classes {brief(list(classes))}")
    found = np.array(positions, np.float64)
    return np.asarray((found == event).astype(np.float64) if len(classes) == 2 else found)[codes]
