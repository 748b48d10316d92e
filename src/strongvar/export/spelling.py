"""Reading a column in SQL, PMML and C, where `Column.read_value` is not at hand.

This adds primitives on text. `trim` strips BLANKS, and gives "" for a missing value, which `empty` tells. `among` holds
for the texts in `data`. `lower` is lower case, and `replace` changes `data[0]` to `data[1]`. `bare` drops a numeral's
needless zeros. Levels are looked up by their bare form, so "01", "1" and "1.0" meet. `whole_text` drops only the ".0"
of a whole number, for keys. `key_cell` is the column in `data` as text, with all digits of a float.
`key_form` is a `key` that is not tested for being missing or rounded: it can only equal one that passed those tests.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from strongvar.export.calendar import seconds
from strongvar.formula import Levels, scalar, walk
from strongvar.formula.scalar import Term
from strongvar.history.moments import KeyRule
from strongvar.table import Column
from strongvar.table.prose import GAP, needle, term_of
from strongvar.table.scalars import (
    BARE,
    EXCEL_EPOCH,
    LOST_DIGITS,
    MISSING_WORDS,
    NO_PERCENT_SIGN,
    SERIAL_DIGITS,
    SERIALS,
    SHEET_ERRORS,
    bare,
    percent_limits,
    whole_text,
)

NUMERAL = BARE.pattern
_OTHER_FORMS = {"0": ("-0", "false", "False", "FALSE"), "1": ("true", "True", "TRUE")}
# How engines write a long float.
_WITH_EXPONENT = ("_.%e1_", "_.%e+1_", "_e+1_", "_.%e+0__", "_e+0__")
# The needles that a numeral or a truth value can hold.
_IN_A_CODE = re.compile(f"({GAP}[0-9]+){{1,2}}{GAP}|{GAP}(true|false){GAP}")
_BLANK, _NOTHING = Term("constant", data=""), Term("constant", data=None)


def stored(column: Column) -> Column:
    """As an export takes it. A date that was written as a number, such as 202003, stays one."""
    return replace(column, kind="number") if column.digits else column


def spelled(step: Term) -> Term:
    """A rewriting rule: the steps that read a column, on its raw value."""
    if step.op == "column":
        return _numeral_date(step.data) if step.data.digits else _percentage(step) if step.data.percent else step
    if step.op == "small":
        return _small(step.args[0], step.data)
    if step.op == "contains" and _IN_A_CODE.fullmatch(step.data):
        return _in_level(step)
    column = step.args[0].data if step.args and step.args[0].op == "column" else None
    if column is None or column.kind != "category":
        return step
    if step.op == "key":
        return _key(column, step.data)
    if step.op == "key_form":  # A column of words holds no long floats.
        cell = Term("key_cell", data=column) if step.data.respelled is None else step.args[0]
        return _key_form(scalar.call("trim", cell), step.data)
    text = scalar.call("trim", step.args[0])
    if column.spelling.coded:
        text = scalar.case([(_is_missing_word(text), _BLANK)], text)
    elif not column.spelling.errors:
        text = scalar.case([(scalar.call("among", text, data=SHEET_ERRORS), _BLANK)], text)
    if step.op == "translate":
        return replace(step, args=(text,))
    if step.op == "folded":
        return scalar.call("lower", scalar.call("replace", text, data=("\u00a0", " ")))
    if step.op == "level":
        return _usual_level(step.args[0], text, step.data)
    if step.op == "missing":
        return scalar.call("empty", text)
    return _found(step, text, column)


def _key(column: Column, rule: KeyRule) -> Term:
    text = scalar.call("trim", Term("key_cell", data=column))
    lower = scalar.call("lower", text)
    rounded = scalar.case([(scalar.call("like", lower, data=form), 1.0) for form in _WITH_EXPONENT], 0.0)
    refused = scalar.require(rounded > 0.0, scalar.term(0.0), f"a key in {column.name!r} {LOST_DIGITS}") > 0.0
    absent = [scalar.call("empty", text), refused, *(() if rule.words else [_is_missing_word(text)])]
    return scalar.case([(test, _NOTHING) for test in absent], _key_form(text, rule))


def _key_form(text: Term, rule: KeyRule) -> Term:
    form = scalar.call("whole_text" if rule.zeros else "bare", text)
    if rule.respelled is None:
        return form
    small, places = _small(form, rule.capitals), {text: at for at, (text, _) in enumerate(rule.respelled)}
    return _listed(scalar.find(small, places, len(places)), [level for _, level in rule.respelled], small)


def _small(text: Term, capitals: str) -> Term:
    small = "".join(map(str.lower, capitals))
    return scalar.call("lower", scalar.call("translate", text, data=(capitals, small)) if capitals else text)


def _listed(place: Term, texts: Sequence[str], otherwise: Term) -> Term:
    """The text in this place, if there is one."""
    return scalar.case([(place < len(texts), scalar.element(place, texts))], otherwise) if texts else otherwise


def _spelled_throughout(step: Term) -> Term:
    return spelled(replace(step, args=tuple(map(_spelled_throughout, step.args))))


def _usual_level(source: Term, text: Term, loose: bool) -> Term:
    """The bare form of the usual spelling. If it is `loose`, a word whose spellings differ in case alone can stay."""
    alike = source.data.spelling.alike
    plain = {own for own in alike if loose and len({*map(str.lower, own)}) == 1 and re.fullmatch("[!-~]+", own[0])}
    if not (alike := tuple(own for own in alike if own not in plain)):
        return scalar.call("bare", text)
    levels = Levels((), tuple(spellings[0] for spellings in alike))
    cell = _spelled_throughout(levels.as_read(source, (), alike))
    return _listed(cell, [bare(level) for level in levels.levels], scalar.call("bare", text))


def _is_missing_word(text: Term) -> Term:
    return scalar.call("among", scalar.call("lower", text), data=tuple(sorted(MISSING_WORDS - {""})))


def _found(step: Term, text: Term, column: Column) -> Term:
    spellings, otherwise = Counter(map(bare, column.spelling.kept)), step.args[1]
    # What is looked up in small letters next need not be listed twice.
    loose = dict(otherwise.data) if otherwise.op == "find" else {}
    by_form: dict[str, int] = {}
    as_written: dict[str, int] = {}
    for level, cell in step.data:
        form = bare(level)
        if spellings[form] > 1:
            as_written[level] = cell
            if level.removeprefix("-").isdigit():
                as_written[f"{level}.0"] = cell
        elif form != level or not level.isascii() or loose.get(level.lower()) != cell:
            by_form |= dict.fromkeys([form, *_OTHER_FORMS.get(form, ()), *[level] * level.isalpha()], cell)
    numerals = any(form[:1] in "-0123456789" for form in by_form)
    return scalar.find(
        text, as_written, scalar.find(scalar.call("bare", text) if numerals else text, by_form, otherwise)
    )


def _in_level(step: Term) -> Term:
    """The library seeks a term in a cell's level, which respells a cell that is one numeral or truth value.

    That level is the bare form, but for a few forms. Those that training wrote in several ways stay as they are.
    """
    (padded,), (translated,) = step.args, step.args[0].args
    (text,) = translated.args
    spelling = next(source.data.spelling for source in walk([text]) if source.op == "column")
    form, spellings = scalar.call("bare", text), Counter(map(bare, spelling.kept))
    several = [own for own, count in spellings.items() if count > 1]
    last = step.data.split(GAP)[-2]

    def holds(cell: str) -> bool:
        return step.data in needle(term_of(cell))

    def exceptions(read: Term, cells: Iterable[str]) -> list[tuple[Term, float]]:
        changed = [cell for cell in dict.fromkeys(cells) if holds(spelling.level(cell) or "") != holds(cell)]
        sides = {float(not had): tuple(cell for cell in changed if holds(cell) == had) for had in (False, True)}
        return [(scalar.call("among", read, data=listed), answer) for answer, listed in sides.items() if listed]

    # A whole number loses a fraction of zeros, however it is spelled.
    cases = exceptions(text, (f"{own}.{last}" for own in spelling.kept if own == whole_text(f"{own}.{last}")))
    cases += exceptions(scalar.call("lower", text), ("true", "false"))
    written = [(scalar.call("among", form, data=_signed(several)), scalar.case([(step, 1.0)], 0.0))] if several else []
    single = (own for own in (*spellings, bare(last)) if own not in several)
    in_form = replace(step, args=(replace(padded, args=(replace(translated, args=(form,)),)),))
    return scalar.case([*cases, *written, *exceptions(form, _signed(single)), (in_form, 1.0)], 0.0) > 0.0


def _signed(forms: Iterable[str]) -> tuple[str, ...]:
    """With "-0" beside "0", as an engine's `bare` keeps the sign."""
    return tuple(signed for form in forms for signed in (("0", "-0") if form == "0" else (form,)))


def _percentage(x: Term) -> Term:
    """As `on_scale` reads a bare number in a column of percentages."""
    if not x.data.span:
        return x
    (most, narrow), size = percent_limits(x.data.span), scalar.call("abs", x)
    large = scalar.case([(size > 100.0 * most, 0.0), (size > float(most), 1.0)], 0.0) > 0.0
    if narrow:
        return scalar.case([(large, x / 100.0)], x)
    return scalar.require(large, x, f"a value of {x.data.name!r} {NO_PERCENT_SIGN}")


def _serial_date(given: Term, name: str) -> Term:
    x = scalar.case([(scalar.equal(given, 0.0), math.nan)], given)
    wrong = scalar.case([(x < float(SERIALS[0]), 1.0), (x > SERIALS[1] - 1.0, 1.0)], 0.0) > 0.0
    moment = scalar.floor((x - float(EXCEL_EPOCH)) * 86_400.0 + 0.5)
    return scalar.require(wrong, moment, f"{name!r} must be a spreadsheet's day number, such as 43915")


def _numeral_date(column: Column) -> Term:
    given = Term("column", data=stored(column))
    if column.digits == SERIAL_DIGITS:
        return _serial_date(given, column.name)
    x = scalar.case([(scalar.equal(given, 0.0), math.nan), (given < 1e6, given * 100.0 + 1.0)], given)
    year, months = scalar.floor(x / 1e4), scalar.floor(x / 100.0)
    month, day = months - year * 100.0, x - months * 100.0
    faults = [year < 1000.0, year > 9999.0, month < 1.0, month > 12.0, day < 1.0, day > 31.0]
    wrong = scalar.case([(fault, 1.0) for fault in faults], 0.0) > 0.0
    return scalar.require(
        wrong, seconds(year, month, day), f"{column.name!r} must be a date such as 20200325 or 202003"
    )


def untranslated(step: Term) -> Term:
    """A rewriting rule for engines that lack `translate`: a `replace` for each character."""
    if step.op != "translate":
        return step
    text = step.args[0]
    for pair in zip(*step.data, strict=True):
        text = scalar.call("replace", text, data=pair)
    return text
