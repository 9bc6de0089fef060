"""Subject ids as spreadsheets and merges leave them."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import ListedImage

# What programs write in place of a value. `Nan` is a name.
_WRITTEN_FOR_MISSING = re.compile(r"(?i:#[a-z/0]+[!?]|#n/?[avd]|#null|n/a|n\.a\.|<na>|\\n|null)|nan|NaN|NAN")
_TYPED_FOR_MISSING = re.compile(r"[\W_]+|-1(\.0)?|-99+|none|unknown|missing|undefined|not available", re.IGNORECASE)
# These are also initials or names: JAFFE has an NA.
_PERHAPS_MISSING = ("na", "nan", "nil", "nd", "unk", "tbd")


def is_written_for_missing(cell: str) -> bool:
    return bool(_WRITTEN_FOR_MISSING.fullmatch(cell))


def check_for_missing(images: Sequence[ListedImage]) -> list[str]:
    """Refuse ids that stand for a missing value, and return a note on each that may."""
    first_rows = {image.subject: image.row for image in reversed(images) if image.subject}
    unsure = [subject for subject in first_rows if vocabulary.caseless(subject) in _PERHAPS_MISSING]
    numbered = sum(any(map(str.isdigit, subject)) for subject in first_rows)
    among_numbers = 2 * numbered > len(first_rows) - len(unsure)
    for subject, row in first_rows.items():
        if (
            is_written_for_missing(subject)
            or _TYPED_FOR_MISSING.fullmatch(subject)
            or (among_numbers and subject in unsure)
        ):
            raise InputError(
                f"row {row}: the subject '{subject}' stands for a missing value, and its images could show anyone. "
                "Fill in who they show, or remove those rows."
            )
    return [
        f"The subject '{subject}' (row {first_rows[subject]}) is taken for one person. "
        "If it stands for a missing value, fill in who is shown."
        for subject in unsure
    ]


def one_number_format(names: Sequence[str], what: str) -> tuple[list[str], list[str]]:
    """`names` with `010`, `10` and `10.0`, or `S01` and `S1`, in one spelling; and a note if that changed any."""
    spellings = defaultdict(list)
    for name in sorted(set(names)):
        spellings[_without_format(name)].append(name)
    chosen: dict[str, str] = {}
    for group in spellings.values():
        # Spreadsheets drop zeros in front and add them behind, so this is the likeliest original.
        original = max(group, key=lambda name: (bool(re.fullmatch(r"[\w -]*", name)), len(name)))
        chosen |= dict.fromkeys(group, original)
    merged = [" = ".join(group) for group in spellings.values() if len(group) > 1]
    note = f"{what} that differ only in how a number is written are taken as one: {some(merged)}. If not, rename them."
    return [chosen[name] for name in names], [note] if merged else []


def lost_prefixes(subjects: Collection[str]) -> list[str]:
    """A doubt if ids come both bare and after the one prefix in use, as `7` and `S07` do."""
    bare = {int(match[1]): subject for subject in subjects if (match := re.fullmatch(r"([0-9]{1,18})(\.0)?", subject))}
    prefixed = [match for subject in subjects if (match := re.fullmatch(r"([^\W\d_]+)[ _-]?([0-9]{1,18})", subject))]
    pairs = [f"{bare[int(match[2])]} and {match[0]}" for match in prefixed if int(match[2]) in bare]
    if not pairs or len({match[1].lower() for match in prefixed}) > 1:
        return []
    return [f"The subjects {min(pairs)} could be one person. If so, write all ids in one way."]


def _without_format(name: str) -> str | Decimal:
    text = re.sub(r"^'|(?<=\d),00?$", "", vocabulary.caseless(name))
    if re.fullmatch(r"[0-9]+(\.0*)?|[0-9](\.[0-9]+)?e\+[0-9]{1,2}", text):
        return Decimal(text)
    return re.sub(r"^([^\W\d_]+)[ _-]?0*(?=[0-9]+$)", r"\1", text)
