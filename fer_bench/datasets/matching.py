"""Matching a table to the files: which images its paths mean, and where its labels and the folders differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tables import IMAGE_SUFFIX


class ImageIndex:
    """Finds images by the end of their paths, since tables leave out folders and suffixes, or add other folders."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending = defaultdict(list)
        for name in names:
            for ending in _endings(name):
                self._by_ending[ending].append(name)

    def closest(self, typed: str) -> list[str]:
        """The images whose paths end most like `typed`."""
        return next(filter(None, map(self._by_ending.get, _endings(typed))), [])


def ends_alike(one: str, other: str) -> bool:
    """Whether one path is the other with more folders in front."""
    ones, others = _endings(one), _endings(other)
    return ones[0] in others or others[0] in ones


def _endings(path: str) -> list[str]:
    """From the longest to the file's stem."""
    parts = IMAGE_SUFFIX.sub("", path).replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def disagreeing(cells: Sequence[str], folders: Sequence[str], are_labels: bool = False) -> list[int]:
    """Where a column and the images' folders tell different classes. Nowhere, if they are about different things."""
    pairs = [*zip(map(vocabulary.label_key, cells), map(vocabulary.label_key, folders), strict=True)]
    values, classes = {cell for cell, _ in pairs}, {folder for _, folder in pairs}
    share_words = 2 * len(values & classes) > min(len(values), len(classes)) and not all(map(str.isdigit, values))
    if share_words or (vocabulary.are_expressions(values) and vocabulary.are_expressions(classes)):
        return [position for position, (cell, folder) in enumerate(pairs) if cell != folder]
    # Codes, or words of another language, agree if each stands for one folder.
    meaning = {cell: folder for (cell, folder), _ in reversed(Counter(pairs).most_common())}
    wrong = [position for position, (cell, folder) in enumerate(pairs) if meaning[cell] != folder]
    return wrong if are_labels or (len(values) == len(classes) and len(wrong) < len(pairs) / 4) else []
