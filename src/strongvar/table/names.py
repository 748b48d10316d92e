"""What a column's name suggests. It only ever tips a decision that the values leave open."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CODES = frozenset({"id", "uid", "uuid", "guid", "key", "code", "zip", "zipcode", "postcode", "postal", "sku", "mcc"})
_CUSTOMERS = frozenset(
    {"customer", "cust", "client", "account", "acct", "applicant", "member", "borrower", "obligor", "debtor", "patient"}
)
_COUNTERS = frozenset(
    {"index", "idx", "row", "rowid", "rownum", "unnamed", "serial", "seq", "ref", "reference", "no", "nr", "number"}
    | {"num", "obs", "record", "case", "application", "user", *_CUSTOMERS}
)
_QUANTITIES = frozenset(
    {"age", "amount", "amt", "balance", "cost", "price", "income", "salary", "limit", "fee", "gain", "loss", "value"}
    | {"count", "cnt", "n", "qty", "quantity", "total", "sum", "mean", "avg", "max", "min", "score", "rate", "pct"}
    | {"year", "years", "months", "days", "hours", "minutes", "seconds", "duration", "tenure", "weight", "size"}
    | {"percent", "percentage", "ratio", "share", "fraction"}
    | {"time", "timestamp", "ts", "date", "epoch", "distance", "revenue", "sales", "spend", "debt", "payment"}
)
_PLACEHOLDERS = frozenset({"var", "variable", "col", "column", "feature", "feat", "attr", "attribute", "field", "num"})
_NATIONAL_IDS = frozenset(
    {"ssn", "sin", "nino", "nin", "passport", "tin", "cpf", "pesel", "bsn", "dni", "nif", "nric", "aadhaar", "curp"}
)
_TIMES = frozenset(
    {"time", "timestamp", "ts", "date", "datetime", "dt", "epoch", "day", "week", "month", "quarter", "year", "period"}
    | {"vintage", "yyyymm", "yyyymmdd"}
)
_MOMENTS = frozenset({"applied", "opened", "closed", "issued", "booked", "created", "registered", "joined", "hired"})
_DATES = frozenset({"date", "dt", "datetime", "dob", "birthdate", "birthday"})
_PEOPLE = _CUSTOMERS | {"applicant", "borrower", "person", "driver", "policy", "holder"}
_PROTECTED = frozenset(
    {"sex", "gender", "male", "female", "race", "ethnicity", "ethnic", "religion", "marital", "marriage", "married"}
    | {"nationality", "citizenship", "citizen", "disability", "pregnant", "pregnancy", "sexual", "veteran", "caste"}
    | {"nativecountry", "nationalorigin", "foreignworker", "personalstatus", "familystatus", "publicassistance"}
)
_SIDES = {"lat": "latitude", "latitude": "latitude"} | dict.fromkeys(("lon", "lng", "long", "longitude"), "longitude")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def names_code(name: str) -> bool:
    """As in MGR_ID, zipCode or id_payment, but not days_id_publish or zip_income."""
    words = words_of(name)
    if not words or words[-1] in _CODES:
        return bool(words)
    return words[0] == "id" or (not _CODES.isdisjoint(words) and _QUANTITIES.isdisjoint(words))


def names_row(name: str) -> bool:
    """As in customer_no or "Unnamed: 0"."""
    return names_code(name) or (not _COUNTERS.isdisjoint(words_of(name)) and not names_quantity(name))


def names_ids(name: str) -> bool:
    """Whether many values under it tell things or people apart by every letter, as under device_hash."""
    return names_row(name) or names_person(name, 2) or not {"hash", "token", "fingerprint"}.isdisjoint(words_of(name))


def names_serial(name: str) -> bool:
    """Whether values that all differ are ids: under systemloanid, or the name that a saved index is given."""
    return name in ("column_1", "level_0") or bool(re.search(r"(?<![aeiou])id$", name.lower()))


def names_customer(name: str) -> bool:
    """As in cust or borrower_id, but not customer_segment."""
    return not _CUSTOMERS.isdisjoint(words_of(name)) and (_COUNTERS | _CODES).issuperset(words_of(name))


def names_quantity(name: str) -> bool:
    return not _QUANTITIES.isdisjoint(words_of(name)) and not names_code(name)


def ends_in_code(name: str) -> bool:
    """As in icd_code, but not zip_density."""
    return words_of(name)[-1:] == ["code"]


def personal_name(name: str) -> str:
    """What a column would hold if its values are long runs of digits, as with mobile_no or SSN; else nothing."""
    words = {*words_of(name), "".join(words_of(name))}
    if names_quantity(name):
        return ""
    if words & {"phone", "telephone", "tel", "mobile", "cellphone", "msisdn", "fax"}:
        return "phone numbers"
    numbered = bool(words & {"no", "nr", "num", "number"})
    if words & {"pan", "iban", "cardnumber", "ccnum"} or (numbered and words & {"card", "cc"}):
        return "card or account numbers"
    official = words & {"national", "tax", "social", "citizen", "personal"} and (numbered or words & {"id", "security"})
    return "national id numbers" if official or words & _NATIONAL_IDS else ""


def names_time(name: str) -> bool:
    """As in event_time or week, but not days_late."""
    return bool(set(words_of(name)[-1:]) & _TIMES)


def names_date(name: str) -> bool:
    """As in issue_d, DateOpened or created_at, but not paid_to_date or amount_at_due_date."""
    words = words_of(name)
    dated = words[:1] == ["date"] or bool({*words[-1:]} & _DATES) or (len(words) > 1 and words[-1] in ("d", "at", "on"))
    return dated and not names_code(name) and (_QUANTITIES - _TIMES | {"to"}).isdisjoint(words)


def names_moment(name: str) -> bool:
    """As in applied or account_opened, which say what happened, and perhaps when."""
    words = words_of(name)
    return bool({*words[-1:]} & _MOMENTS) and _QUANTITIES.isdisjoint(words)


def may_be_key(name: str) -> bool:
    """Whether a column that is no feature is worth a look as the key of a customer."""
    return names_row(name) or bool(personal_name(name)) or bool({"email", "mail"} & set(words_of(name)))


def names_birth(name: str) -> bool:
    return not {"birth", "birthday", "birthdate", "dob", "born"}.isdisjoint(words_of(name))


def coordinate(name: str) -> tuple[str, str] | None:
    """Which side of a place it names, and the rest of it. As in pickup_lon or merchLong, not long_term_debt."""
    words = words_of(name)
    sides = [_SIDES.get(word) if word != "long" or at == len(words) - 1 else None for at, word in enumerate(words)]
    if not (side := next(filter(None, sides), None)):
        return None
    return side, " ".join(
        [*(word for word, own in zip(words, sides, strict=True) if not own), *re.findall(r"\d+", name)]
    )


def names_person(name: str, length: float) -> bool:
    """Whether texts of so many words are people's names or addresses, as under full_name, but not job_name."""
    words = {*words_of(name), "".join(words_of(name))}
    if words & {"address", "addr", "street", "surname", "firstname", "lastname", "fullname", "cardholder"}:
        return True
    people = words & {"first", "last", "full", "middle", "given", "family", "contact", "host", "user", *_CUSTOMERS}
    return "name" in words and (bool(people) or (words == {"name"} and length < 3.5))


def names_nothing(name: str) -> bool:
    """As in x1, V17 or feature_3, whose numbers say only that they are columns."""
    return all(len(word) < 2 or word in _PLACEHOLDERS for word in words_of(name)) and name.isascii()


def names_protected(name: str) -> bool:
    """Whether lending law may protect it: `applicant_age` and `DAYS_BIRTH`, but not `vehicle_age`."""
    words = {*words_of(name), "".join(words_of(name))}
    aged = "age" in words and {*words_of(name)} <= {"age", "of", "in", "years", "group", "band", *_PEOPLE}
    return aged or names_birth(name) or not _PROTECTED.isdisjoint(words)
