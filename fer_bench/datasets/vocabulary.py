"""One spelling for each expression, subject and split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from fer_bench.core.errors import InputError

_SPELLINGS = {
    "anger": "angry angery",
    "contempt": "contemptuous",
    "disgust": "disgusted",
    "fear": "fearful afraid scared",
    "happiness": "happy",
    "neutral": "neutrality",
    "sadness": "sad",
    "surprise": "surprised suprise",
}
_EXPRESSION_OF = {word: name for name, words in _SPELLINGS.items() for word in (name, *words.split())}
_ABBREVIATED = {name[:length]: name for name in _SPELLINGS for length in (2, 3)}

CODES = {
    "fer2013": ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"),
    "ckplus": ("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise"),
}
CODES["ckplus_csv"] = (*CODES["fer2013"], "contempt")

_SPLIT_OF = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "publictest"), "validation"),
    **dict.fromkeys(("test", "testing", "privatetest"), "test"),
}


@lru_cache(maxsize=4096)
def expression(text: str, abbreviations: bool = True) -> str | None:
    """The expression that `text` spells, as in `ANGRY`, `1angry`, `0_anger` or `AN`."""
    word = re.sub(r"^\d*[\s._-]*|\.$", "", unicodedata.normalize("NFKC", text).strip().lower())
    return _EXPRESSION_OF.get(word) or (_ABBREVIATED.get(word) if abbreviations else None)


def from_code(text: str, codes: str) -> str:
    """The expression with the number `text`, such as `3` or `3.0e+00`, in the table `codes`."""
    names = CODES[codes]
    try:
        return {float(number): name for number, name in enumerate(names)}[float(text)]
    except (KeyError, ValueError):
        table = ", ".join(f"{number} = {name}" for number, name in enumerate(names))
        raise InputError(f"unknown label code '{text.strip()}'. Correct it to one of: {table}.") from None


@lru_cache(maxsize=4096)
def split(text: str) -> str | None:
    return _SPLIT_OF.get(re.sub(r"[\s_-]|set$|data$|images$", "", text.lower()))


def one_spelling(names: Sequence[str]) -> list[str]:
    """Names that differ only in letter case, spacing or Unicode form, all in their commonest spelling."""
    tidy = {name: unicodedata.normalize("NFC", " ".join(name.split())) for name in set(names)}
    counts = Counter(tidy[name] for name in names)
    # Later items win, so the commonest spelling goes last.
    commonest = {folded(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return [commonest[folded(tidy[name])] for name in names]


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def standard_labels(labels: Sequence[str]) -> list[str]:
    """Expression names in place of their spellings. Other labels stay as typed."""
    # `SA` is sadness among `AN` and `HA`, but somebody's initials among `KL` and `TM`.
    distinct = set(labels)
    abbreviations = 2 * sum(expression(label) is not None for label in distinct) > len(distinct)
    return one_spelling([expression(label, abbreviations) or label for label in labels])
