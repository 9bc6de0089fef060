"""One spelling for each expression, subject and split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, TypeAlias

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

# What folders, file names and columns call a person.
PERSON_WORDS = "sub subj subject person participant actor patient speaker user volunteer"

# The set whose numbers the labels are, or the class that each label stands for.
Codes: TypeAlias = Literal["fer2013", "ckplus", "rafdb", "affectnet", "ferplus"] | dict[int | str, str]
CODES = {
    "fer2013": ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"),
    "ckplus": ("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise"),
    "rafdb": ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral"),
    "affectnet": ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt"),
    "ferplus": ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt"),
}
_FIRST_CODES = {"rafdb": 1}

_SPLIT_WORDS = {
    "train": "train training entrenamiento treino treinamento entrainement entraînement apprentissage "
    "trainingsdaten 训练 训练集 訓練 訓練集 学習 학습 훈련",
    "validation": "val valid validation dev publictest validacion validación validacao validação validierung "
    "验证 验证集 驗證 驗證集 検証 검증",
    "test": "test testing privatetest prueba pruebas teste testdaten 测试 测试集 測試 測試集 テスト 테스트",
}
_SPLIT_OF = {word: name for name, words in _SPLIT_WORDS.items() for word in words.split()}


@lru_cache(maxsize=4096)
def expression(text: str, abbreviations: bool = True) -> str | None:
    """The expression that `text` spells, as in `ANGRY`, `1angry`, `0_anger` or `AN`."""
    word = re.sub(r"^\d*[\s._-]*|\.$", "", unicodedata.normalize("NFKC", text).strip().lower())
    return _EXPRESSION_OF.get(word) or (_ABBREVIATED.get(word) if abbreviations else None)


def expression_in_full(text: str) -> str | None:
    """For a name that could be anything, so that an abbreviation such as `an` would be chance."""
    return expression(text, abbreviations=False)


def misspelt_expression(text: str) -> str | None:
    """The expression that `text` nearly spells, as `hapy` does."""
    if expression(text):
        return None
    alike = [word for word in _EXPRESSION_OF if word[0] == caseless(text)[:1]]
    return next(map(expression, get_close_matches(caseless(text), alike, n=1, cutoff=0.8)), None)


def are_expressions(names: Collection[str]) -> bool:
    """Whether most of `names` spell expressions."""
    return 2 * sum(expression(name) is not None for name in names) > len(names)


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Equal for any two spellings of one class."""
    return expression(label) or caseless(label)


def from_code(text: str, codes: Codes) -> str:
    """The class that `text`, such as `3` or `3.0e+00`, stands for. An expression's name needs no code."""
    if name := _by_code(codes).get(_code(text)) or expression(text):
        return name
    raise InputError(f"unknown label code '{text.strip()}'. Correct it to one of {meanings(codes)}, or set codes.")


def meanings(codes: Codes) -> str:
    return ", ".join(f"{code} = {name}" for code, name in _by_code(codes).items())


def _by_code(codes: Codes) -> dict[str, str]:
    pairs = enumerate(CODES[codes], _FIRST_CODES.get(codes, 0)) if isinstance(codes, str) else codes.items()
    return {_code(str(code)): name for code, name in pairs}


@lru_cache(maxsize=4096)
def _code(text: str) -> str:
    try:
        return str(float(text)).removesuffix(".0")
    except ValueError:
        return caseless(text)


@lru_cache(maxsize=4096)
def split(text: str) -> str | None:
    return _SPLIT_OF.get(re.sub(r"[\s_-]|set$|data$|images$", "", caseless(text)))


def split_within(text: str) -> str | None:
    """The one split that a word of `text` names, as in `FER2013Train` or `test_v2`."""
    found = set(filter(None, map(split, words(text))))
    return split(text) or (found.pop() if len(found) == 1 else None)


def words(text: str) -> list[str]:
    """In lower case, parted at digits, punctuation and capitals."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]


def one_spelling(names: Sequence[str]) -> list[str]:
    """Names that differ only in letter case, spacing or Unicode form, all in their commonest spelling."""
    tidy = {name: unicodedata.normalize("NFC", " ".join(name.split())) for name in set(names)}
    counts = Counter(tidy[name] for name in names)
    # Later items win, so the commonest spelling goes last.
    commonest = {caseless(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return [commonest[caseless(tidy[name])] for name in names]


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def standard_labels(labels: Sequence[str]) -> list[str]:
    """Expression names in place of their spellings. Other labels stay as typed."""
    # `SA` is sadness among `AN` and `HA`, but somebody's initials among `KL` and `TM`.
    abbreviations = are_expressions(set(labels))
    return one_spelling([expression(label, abbreviations) or label for label in labels])
