"""Finding the currency or the unit that a column writes its numbers with."""

from collections import Counter
from collections.abc import Sequence

from strongvar.table.scalars import DURATIONS, number_readings, quantities

_CODES = "usd eur gbp jpy cny rmb chf cad aud nzd inr brl mxn zar sek nok dkk pln czk huf rub try krw sgd hkd aed ngn"
_MORE_CODES = "kes idr php thb myr vnd cop clp ars pen egp sar ils uah ron pkr bdt twd rs rp rm kr r fr ksh tl"
_CURRENCIES = frozenset(f"{_CODES} {_MORE_CODES}".split())
_LONGEST = 20


def units_of(texts: Sequence[str]) -> Counter[str]:
    """How many of the texts have each unit. "" counts those that are no number with a unit, and none are plain numbers.

    All units of time count as the shortest among them.
    """
    units = Counter(unit for text in texts if number_readings(text) == (None, None) for unit in _units(text))
    if times := [unit for unit in units if unit in DURATIONS]:
        total = sum(units.pop(unit) for unit in times)
        units[min(times, key=DURATIONS.__getitem__)] = total
    return units


def is_currency(unit: str) -> bool:
    return unit in _CURRENCIES or (len(unit) <= 3 and unit[-1] in "$€£¥₹₽₩₺₦")


def _units(text: str) -> list[str]:
    """Before a number only a currency counts, since other words there make a code: A11, Zone 5."""
    before, parts = quantities(text)
    after = [unit for _, unit in parts]
    if not parts or any(number_readings(number) == (None, None) for number, _ in parts):
        return [""]
    if before:
        # A letter alone is a currency only if a blank follows: R 120, but not R120.
        return [before if is_currency(before) and after == [""] and (len(before) > 1 or " " in text.strip()) else ""]
    if all(unit in DURATIONS for unit in after):
        return [min(after, key=DURATIONS.__getitem__)]
    # A letter straight after a number makes a code too: 17B.
    plausible = (
        len(after) == 1
        and len(after[0]) <= _LONGEST
        and (len(after[0]) > 1 or " " in text.strip() or not text.isascii())
    )
    return after if plausible and len(after[0].split()) <= 2 else [""]
