"""Finding subject ids in the names of a user's own files."""

import re
from collections.abc import Sequence

from fer_bench.core.errors import InputError
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import basename, even_sample
from fer_bench.datasets.readers._names import Naming
from fer_bench.datasets.readers.standard import ckplus48, cmu, jaffe, kdef, orl, rafd, yale_a, yale_b

_PERSON = "|".join(["s", "p", *vocabulary.PERSON_WORDS.split()])
_NAMINGS = (
    *(reader.NAMING for reader in (jaffe, ckplus48, orl, yale_b, yale_a, cmu, kdef, rafd)),
    # A folder or the start of a file name, as in `subject_07/` or `S12_happy.png`.
    Naming(rf"/(?P<subject>(?:{_PERSON})[ _-]?\d+)(?:/|[ _.-][^/]*\.[^/]+$)"),
    # Anywhere in a file name, as in `happy_subject12.png`. A lone letter needs more digits to be telling.
    Naming(
        rf"[/ _-](?P<subject>(?:{'|'.join(vocabulary.PERSON_WORDS.split())})[ _-]?\d+|[sp]\d\d\d?(?=_))[ _.-][^/]*$"
    ),
)


def named_subjects(names: Sequence[str]) -> dict[str, str]:
    """The subject of each image whose name tells it."""
    sample = even_sample(names)
    namings = [naming for naming in _NAMINGS if any(map(naming.find, sample))]
    # One way of naming that fits all is preferred to a mixture.
    namings.sort(key=lambda naming: not all(map(naming.find, sample)))
    found = {name: next(filter(None, (naming.find(name) for naming in namings)), None) for name in names}
    return {name: match["subject"] for name, match in found.items() if match}


def subjects_by_pattern(names: Sequence[str], subject_pattern: str) -> dict[str, str]:
    try:
        pattern = re.compile(subject_pattern)
    except re.error as error:
        raise InputError(f"subject_pattern '{subject_pattern}' is not a regular expression: {error}.") from None
    subjects = {}
    for name in names:
        match = pattern.search(basename(name)) or pattern.search(name)
        subjects[name] = match[pattern.groupindex.get("subject", min(pattern.groups, 1))] if match else ""
        if not subjects[name]:
            raise InputError(f"subject_pattern '{subject_pattern}' finds no subject in {name}. Correct one of them.")
    return subjects
