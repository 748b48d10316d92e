"""Free text: recognising it, and finding terms in it.

A text is first normalised: each separator becomes "_", and capitals become small. A term is then a word or a phrase
between two "_" or, in a script without spaces, a few characters anywhere. So any engine can find one as a substring.
"""

import re
import string
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.columns import Prose
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.names import names_person
from strongvar.table.scalars import date_readings
from strongvar.table.text import distinct, is_text, trimmed
from strongvar.table.units import units_of

GAP = "_"
SEPARATORS = string.punctuation.replace(GAP, "") + " \t\r\n\u00a0\u3000¡¿«»·–—‘’“”•…、。《》「」【】！（），：；？～"
# Thai, kana and Chinese characters.
_UNSPACED_RANGES = ((0x0E00, 0x0E7F), (0x3040, 0x30FF), (0x3400, 0x9FFF))
_UNSPACED = "".join(f"{chr(low)}-{chr(high)}" for low, high in _UNSPACED_RANGES)
_IS_UNSPACED, _HAS_UNSPACED = re.compile(f"[{_UNSPACED}]+"), re.compile(f"[{_UNSPACED}]")
_POINTS = 0x110000
_BLOCK = 1 << 16
_PROBED = 1000
# Text has so many words a row, of which this share are made of letters and recur.
_LEAST_WORDS, _LEAST_RECURRING = 1.5, 0.2
# With this share of the rows in rare values it is read for its words, and with that share for nothing else.
_SOME_RARE, _MOSTLY_RARE = 0.05, 0.5
_LEAST_VALUES = 30
_IDENTIFIERS = "|".join(
    [
        r"[^\s@]*@[^\s@]+|(https?://|www\.)\S+",
        # The start of an IBAN, whose next groups may be letters.
        r"\b[A-Za-z]{2}\d\d( [A-Z\d]{4}\b)+",
        # Letters and then two digits, or three digits that at most single signs part, with all that hangs on them.
        r"([A-Za-z\d]+[-/#*]*)*([A-Za-z][-/#*]*\d\d|\p{Nd}([ ./-]?\p{Nd}){2,})([-/]?[A-Za-z\d])*",
        rf"[{_UNSPACED}]{{1,3}}(先生|女士|小姐|さん|様)",
    ]
)
_CAPITALISED_RUN = r"\p{Lu}[\pL'’]*((\.? +|-)\p{Lu}[\pL'’]*)+"
_CAPITALISED_INSIDE = r"([^\s.!?] +)\p{Lu}\p{Ll}[\pL'’]*"
# A term is no name if this share of its rows has it in small letters, or to start a sentence.
_SMALL_SHARE = 0.2
# A pair of capitalised words may be a name among titles if less than this share of the rows has it.
_RARE_PAIR = 0.02
# Words that are often capitalised, but say what a person does.
_JOBS = frozenset(
    re.findall(
        r"\w+",
        """accountant administrator advisor agent analyst architect assistant associate attorney cashier chef chief
        cleaner clerk consultant coordinator designer developer director doctor driver electrician engineer executive
        junior lawyer manager mechanic nurse officer operator owner pilot plumber police president professor project
        registered retired sales scientist secretary senior software specialist student supervisor teacher technician
        truck waiter worker""",
    )
)


def prose(name: str, cells: pa.Array) -> Prose | None:
    """Whether a column of categories is text. Names and addresses are none: their words are people's."""
    if not is_text(cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type):
        return None
    codes, values = distinct(cells)
    if len(values) < _LEAST_VALUES:
        return None
    counts = np.bincount(codes + 1)[1:]
    if (rare := counts[counts < LEAST_NAMED_ROWS].sum() / counts.sum()) < _SOME_RARE:
        return None
    some = trimmed(values.take(np.arange(0, len(values), len(values) // _PROBED + 1))).to_pylist()
    if 2 * sum("" not in units_of([text]) or date_readings(text) != (None, None) for text in some) > len(some):
        return None  # Such as "21 years and 2 months".
    words = re.findall(rf"[{_UNSPACED}]|(?<![\w@])[^\W\d_{_UNSPACED}]{{2,}}(?![\w@])", "\n".join(some).lower())
    recurring = sum(count for count in np.unique(words, return_counts=True)[1].tolist() if count > 1)
    spaced = np.mean([" " in text or bool(_HAS_UNSPACED.search(text)) for text in some])
    if len(words) < _LEAST_WORDS * len(some) or recurring < _LEAST_RECURRING * len(words) or spaced < 0.5:
        return None
    return None if names_person(name, len(words) / len(some)) else "free" if rare >= _MOSTLY_RARE else "levels"


def capitals(terms: Iterable[str]) -> dict[str, str]:
    """The capitals to make small, so as to find these terms."""
    letters = sorted({*"".join(terms)})
    return {big: small for small in letters if len(big := small.upper()) == 1 and big != small and big.lower() == small}


def term_of(text: str) -> str:
    """A user's word or phrase, as a term."""
    return " ".join(re.sub(f"[{re.escape(SEPARATORS + GAP)}]", " ", text.lower()).split())


def needle(term: str) -> str:
    """What a normalised text holds if it has the term."""
    return term if _IS_UNSPACED.fullmatch(term) else GAP + term.replace(" ", GAP) + GAP


def normalised(texts: pa.Array, terms: Sequence[str] | None = None) -> pa.Array:
    """For these terms or, without any, for all that there may be."""
    texts = pc.utf8_lower(texts) if terms is None else pc.ascii_lower(texts)
    for big, small in capitals(terms or ()).items():
        texts = texts if big.isascii() else pc.replace_substring(texts, big, small)
    separators = "".join(f"\\x{{{ord(sign):x}}}" for sign in SEPARATORS)
    gap, nothing = pa.scalar(GAP, texts.type), pa.scalar("", texts.type)
    return pc.binary_join_element_wise(gap, pc.replace_substring_regex(texts, f"[{separators}]", GAP), gap, nothing)


def occurrences(texts: Sequence[str], terms: Sequence[str]) -> np.ndarray:
    """Two rows: the position of a text and that of a term in it, for each such pair in order. Each term `is_short`."""
    words = list(dict.fromkeys(word for term in terms if not _IS_UNSPACED.fullmatch(term) for word in term.split(" ")))
    places, listed = {word: at for at, word in enumerate(words)}, pa.array(words, pa.large_string())
    keys = np.array(
        [
            _key([*map(ord, t)] if _IS_UNSPACED.fullmatch(t) else [_POINTS + places[w] for w in t.split(" ")])
            for t in terms
        ],
        np.int64,
    )
    order, blocks = np.argsort(keys), [np.zeros((2, 0), np.int32)]
    for start in range(0, len(texts), _BLOCK):
        block = normalised(pa.array(texts[start : start + _BLOCK], pa.large_string()), terms)
        tokens, parents = _tokens(block)
        found = _grams(
            np.asarray(pc.index_in(tokens, listed).fill_null(-1)),
            parents,
            block if any(map(_IS_UNSPACED.fullmatch, terms)) else None,
        )
        at = order[keys[order].searchsorted(found[1]).clip(max=len(keys) - 1)]
        known = keys[at] == found[1]
        blocks.append(_pairs(found[0][known] + start, at[known]))
    return np.hstack(blocks)


def vocabulary(texts: Sequence[str], rows: np.ndarray, most: int) -> list[str]:
    """The commonest terms that at least 10 rows hold, where each text stands for so many `rows`.

    Nothing counts in a mail address, a link or what could be a phone's or an account's number, and no name is a term.
    """
    plain = pc.replace_substring_regex(pa.array(texts, pa.large_string()), _IDENTIFIERS, ",")
    tokens, parents = _tokens(block := normalised(plain))
    codes, words = distinct(tokens)
    usable = ~np.asarray(pc.match_substring_regex(words, rf"^$|\d{{3}}|[{_UNSPACED}]|^.{{30}}|\pC"))
    parents, keys = _grams(np.where(usable[codes], codes, -1), parents, block)
    keys, columns = np.unique(keys, return_inverse=True)
    parents, columns = _pairs(parents, columns)
    counts, found = np.bincount(columns, rows[parents]), {}
    for at in np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts >= LEAST_NAMED_ROWS))].tolist():
        parts = [part - 1 for part in divmod(int(keys[at]), 1 << 31) if part]
        term = "".join(map(chr, parts)) if parts[0] < _POINTS else " ".join(words[p - _POINTS].as_py() for p in parts)
        # A text that is one number or truth value is respelled when it is read, so those are no terms.
        if not re.fullmatch(r"[\d ]+|true|false", term) and term == term_of(term):
            found[term] = counts[at]
    return sorted(found.keys() - _names(plain, rows, found)) if found else []


def _names(texts: pa.Array, rows: np.ndarray, counts: dict[str, float]) -> set[str]:
    """Of terms that so many rows hold, those that are mostly capitalised in a run, or inside a sentence.

    Among titles that says little. There a name is a rare pair of words that hardly occur apart, in texts that differ.
    """

    def having(pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(texts, pattern))

    def holding(some: pa.Array, weight: np.ndarray) -> dict[str, float]:
        owners, found = occurrences(some.to_pylist(), list(counts))
        return dict(zip(counts, np.bincount(found, weight[owners], len(counts)), strict=True))

    bare = pc.replace_substring_regex(texts, _CAPITALISED_RUN, ",")
    if rows @ having(r"\b(der|das|und|für|eine?)\b") < rows.sum() / 5:  # German capitalises every noun.
        bare = pc.replace_substring_regex(bare, _CAPITALISED_INSIDE, r"\1,")
    names = {
        term for term, left in holding(bare, rows).items() if left < max(counts[term] * _SMALL_SHARE, LEAST_NAMED_ROWS)
    }
    names = {term for term in names if not _JOBS.issuperset(term.split())}
    small = having(r"(^| )\p{Ll}")
    if rows @ small > 3 * rows @ (having(_CAPITALISED_RUN) & ~small):
        return names
    apart, words = holding(texts, np.ones(len(texts))), set[str]()
    for term in names:
        bound = all(counts.get(word, np.inf) < 1.25 * counts[term] for word in term.split())
        if " " in term and bound and counts[term] < min(_RARE_PAIR * rows.sum(), 2 * apart[term]):
            words.update(term.split() if _JOBS.isdisjoint(term.split()) else ())
    return {term for term in counts if not words.isdisjoint(term.split())}


def _tokens(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The words, with an empty one between two separators, and the text that each is in."""
    lists = pc.split_pattern(texts, GAP)
    return lists.flatten(), np.asarray(pc.list_parent_indices(lists))


def _key(parts: Sequence[int]) -> int:
    return parts[0] + 1 if len(parts) == 1 else (parts[0] + 1 << 31) + parts[1] + 1


def _grams(words: np.ndarray, parents: np.ndarray, texts: pa.Array | None) -> tuple[np.ndarray, np.ndarray]:
    """The text and the key of each word and pair of words, and likewise of the texts' characters without spaces.

    `words` are numbered, with -1 for one of no interest. Each text starts and ends with such a one.
    """
    runs = [(np.where(words < 0, -1, words.astype(np.int64) + _POINTS), parents)]
    if texts is not None and pc.any(pc.match_substring_regex(texts, f"[{_UNSPACED}]")).as_py():
        points = np.frombuffer("".join(texts.to_pylist()).encode("utf-32-le"), np.uint32).astype(np.int64)
        unspaced = np.any([(points >= low) & (points <= high) for low, high in _UNSPACED_RANGES], axis=0)
        runs.append((np.where(unspaced, points, -1), np.arange(len(texts)).repeat(np.asarray(pc.utf8_length(texts)))))
    found = []
    for units, owners in runs:
        single = np.flatnonzero(units >= 0)
        paired = single[units[single + 1] >= 0]
        found += [
            (owners[single], units[single] + 1),
            (owners[paired], (units[paired] + 1 << 31) + units[paired + 1] + 1),
        ]
    return np.concatenate([owners for owners, _ in found]), np.concatenate([keys for _, keys in found])


def _pairs(texts: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The distinct ones, in order."""
    keys = np.sort((texts.astype(np.int64) << 32) + terms)
    return np.array(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32), np.int32)


def is_short(term: str) -> bool:
    """Whether `occurrences` can find it."""
    return bool(term) and term == term_of(term) and len(term if _IS_UNSPACED.fullmatch(term) else term.split()) <= 2
