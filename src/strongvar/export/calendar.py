"""The calendar in plain arithmetic, for back ends whose own date functions cannot be relied on."""

from strongvar.formula import scalar
from strongvar.formula.scalar import Term


def seconds(year: Term, month: Term, day: Term) -> Term:
    """From 1970-01-01 to the start of that day."""
    # Counted from March, a year ends with its leap day.
    early = scalar.case([(month < 3.0, 1.0)], 0.0)
    years, months = year - early, month + early * 12.0 - 3.0
    leap_days = scalar.floor(years / 4.0) - scalar.floor(years / 100.0) + scalar.floor(years / 400.0)
    return (years * 365.0 + leap_days + scalar.floor((months * 153.0 + 2.0) / 5.0) + day - 719_469.0) * 86_400.0
