"""What `data check` prints."""

from collections import defaultdict
from pathlib import Path

from fer_bench.analysis.audit import Audit
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section


def audit_table(found: Audit, sheet: Path) -> Printout:
    """The audit in words, with the place of its contact sheet."""

    def counts(values: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in values.items())

    def such_as(files: list[str]) -> str:
        return f"{len(files):,}, such as {files[0]}" if files else "none"

    def pairs(count: int, groups: list[list[str]]) -> str:
        return f"{count:,}, such as {' = '.join(groups[0][:2])}" if count else "none"

    per_subject = list(found.images_by_subject.values())
    misses = {"Eyes not found": such_as(found.without_eyes), "Face not found": such_as(found.without_face)}
    across, alike = found.copies_across_subjects, list(map(len, found.lookalike_groups))
    facts = {
        "Layout": found.layout,
        "Images": f"{found.images:,}, used at {found.size[0]} x {found.size[1]}",
        "Subjects": f"{len(per_subject):,}, with {_span(per_subject)} images each" if per_subject else "not known",
        "Classes": counts(found.classes),
        "Official split": counts(found.splits) or "none",
        "Alignment": counts(found.alignment) or "off",
        **(misses if found.alignment else {}),
        "Duplicates": pairs(found.duplicates, found.duplicate_groups),
        "Near duplicates": pairs(found.near_duplicates, found.near_duplicate_groups),
        **({"Copies across subjects": pairs(len(across), across)} if per_subject else {}),
        **({"Look-alikes": f"{len(alike):,} groups, with {_span(alike)} images each"} if alike else {}),
        "Conflicting labels": pairs(len(found.conflicting_labels), found.conflicting_labels),
        "Blank images": such_as(found.blank),
        **{f"Overlap of {split} with train": counts(shared) for split, shared in found.overlap.items()},
        "Protocol": found.protocol or "none fits",
        "Contact sheet": str(sheet),
    }
    rows = [{"what": what, "found": text} for what, text in facts.items()]
    columns = [tables.text("What", "what"), tables.prose(tables.text("Found", "found"))]
    sections = [Section("Data check", columns, rows, [*found.notes, "--format json lists every subject and file."])]
    by_reason = defaultdict(list)
    for each in found.skipped:
        by_reason[each["reason"]].append(each["path"])
    if by_reason:
        skipped = [
            {"reason": reason, "files": len(paths), "examples": ", ".join(paths[:3])}
            for reason, paths in by_reason.items()
        ]
        columns = [
            tables.prose(tables.text("Reason", "reason")),
            tables.number("Files", "files"),
            tables.prose(tables.text("Such as", "examples")),
        ]
        sections.append(Section("Skipped", columns, skipped))
    return Printout(sections, rows)


def _span(counts: list[int]) -> str:
    return f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
