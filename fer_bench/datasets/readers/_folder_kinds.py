"""Telling from their names that folders hold something other than classes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from fer_bench.datasets import vocabulary

# Schemes of expressions have fewer classes than this. Shards and people run to more.
_MOST_NUMBERED_CLASSES = 20


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})s?"


_NUMBER = r"[ _#-]*\(?\d+\)?"
_STORAGE_WORD = _any_of(
    "image img photo picture pic frame face file data dataset raw original aligned crop cropped resized processed "
    "preprocessed aug augmented backup copy thumbnail thumb tmp temp unsorted unlabeled unlabelled annotation "
    "download export archive jpg jpeg png rgb gray grey grayscale "
    "orig flip flipped mirror mirrored rot rotated blur blurred noise noisy shifted zoomed"
)
_STORAGE = rf"(?:new folder|untitled folder|{_STORAGE_WORD}(?:[ _-]?{_STORAGE_WORD})?)(?:{_NUMBER})?"
_NEVER_A_CLASS = re.compile(
    _any_of("image img data backup copy tmp thumbnail unsorted unlabell?ed augmented new.folder untitled.folder")
    + rf"(?:{_NUMBER})?|.+[ _-](?:copy|backup|aug|augmented)(?:{_NUMBER})?|.+ \(\d\)",
    re.IGNORECASE,
)
_KINDS = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in {
        "splits": _any_of("fold split cv") + _NUMBER + "|eval|evaluation|hold[ _-]?out",
        "people": _any_of(f"{vocabulary.PERSON_WORDS} s p sn id model") + _NUMBER + r"(?:[ _-].*)?|[ab]?[fm]\d{2,}",
        "clips": _any_of("video vid clip seq sequence take trial") + rf"(?:{_NUMBER}|[ _-][a-z])",
        "sessions": _any_of("session ses sess day week visit run cam camera")
        + rf"(?:{_NUMBER}|[ _-][a-z])|(?:19|20)\d\d(?:[_.-]?[01]\d(?:[_.-]?[0-3]\d.*)?)?",
        "storage": rf"(?:.*[ _.-])?{_any_of('part batch shard chunk disk disc dvd vol volume folder dir set')}"
        rf"(?:{_NUMBER}|[ _-][a-z])|{_STORAGE}|\d{{3}}(?:apple|canon|nikon|media)|\d+x\d+|[0-9a-f]{{16,}}",
    }.items()
}


def kind_of(names: Collection[str]) -> str | None:
    """What sibling folders with these names hold, if it is not classes."""
    for kind, pattern in _KINDS.items():
        if 2 * sum(bool(pattern.fullmatch(name)) for name in names) > len(names):
            return kind
    if all(re.fullmatch(r"\d+|[0-9a-f]{2}", name) for name in names) and (
        len(names) > _MOST_NUMBERED_CLASSES or any(re.fullmatch(r"0\d\d+|\d[a-f]|[a-f]\d", name) for name in names)
    ):
        return "people or storage"
    return None


def is_never_a_class(name: str) -> bool:
    return bool(_NEVER_A_CLASS.fullmatch(name))


def split_folders(folders: Iterable[str]) -> dict[str, str]:
    """The split that each folder name stands for: `train`, and also `FER2013Train` beside `FER2013Test`."""
    children = defaultdict(set)
    for folder in folders:
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            children[tuple(parts[:depth])].add(part)
    splits: dict[str, str] = {}
    for siblings in children.values():
        splits |= {name: split for name in siblings if (split := vocabulary.split(name))}
        hinted = {name: split for name in siblings if (split := vocabulary.split_within(name))}
        if len(set(hinted.values())) > 1 and 2 * len(hinted) > len(siblings):
            splits |= hinted
    return splits


def folder_splits(folders: Collection[str]) -> dict[str, str | None]:
    """The split of the images in each folder."""
    splits = split_folders(folders)
    return {folder: next(filter(None, map(splits.get, reversed(folder.split("/")))), None) for folder in folders}
