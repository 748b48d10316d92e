"""Reading a category in SQL and PMML, where `Spelling.level` is not at hand.

This adds four primitives on text. `trim` strips BLANKS, and gives "" for a missing value. `lower` is lower case.
`bare` drops a numeral's needless zeros. Levels are looked up by their bare form, so "01", "1" and "1.0" meet.
`whole_text` drops only the ".0" of a whole number, for keys.
"""

from collections import Counter
from dataclasses import replace

from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.table.scalars import MISSING_WORDS, bare

# Groups 1 to 3, joined, are the bare form. It is written in what the engines' regular expressions have in common.
NUMERAL = "^(-?)0*([1-9][0-9]*|0)(?:([.][0-9]*[1-9])0*|[.]0*)?$"

_OTHER_FORMS = {"0": ("-0", "false", "False", "FALSE"), "1": ("true", "True", "TRUE")}


def spelled(step: Term) -> Term:
    """A rewriting rule: the steps that read a category column, on its raw text."""
    column = step.args[0].data if step.args and step.args[0].op == "column" else None
    if column is None or column.kind != "category":
        return step
    text = scalar.call("trim", step.args[0])
    if step.op == "translate":
        return replace(step, args=(text,))
    if step.op == "level":
        return scalar.call("bare", text)
    if step.op == "key":
        blank, nothing = (Term("constant", data=value) for value in ("", None))
        return scalar.case([(scalar.equal(text, blank), nothing)], scalar.call("whole_text", text))
    if step.op == "missing" and column.spelling.coded:
        return scalar.find(scalar.call("lower", text), dict.fromkeys(sorted(MISSING_WORDS), 1), 0) > 0
    if step.op == "missing":
        return scalar.equal(text, Term("constant", data=""))

    spellings = Counter(map(bare, column.spelling.kept))
    by_form: dict[str, int] = {}
    as_written: dict[str, int] = {}
    for level, cell in step.data:
        form = bare(level)
        if spellings[form] > 1:
            as_written[level] = cell
            if level.removeprefix("-").isdigit():
                as_written[f"{level}.0"] = cell
        else:
            by_form |= dict.fromkeys([form, *_OTHER_FORMS.get(form, ()), *[level] * level.isalpha()], cell)
    numerals = any(form[:1] in "-0123456789" for form in by_form)
    found = scalar.find(scalar.call("bare", text) if numerals else text, by_form, step.args[1])
    return scalar.find(text, as_written, found)


def untranslated(step: Term) -> Term:
    """A rewriting rule for engines that lack `translate`: a `replace` for each character."""
    if step.op != "translate":
        return step
    text = step.args[0]
    for pair in zip(*step.data, strict=True):
        text = scalar.call("replace", text, data=pair)
    return text
