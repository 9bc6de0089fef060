"""What `list` prints."""

import json
from contextlib import suppress
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import Any

from fer_bench.core.cache import cache_folder, fingerprint, mark_used
from fer_bench.core.files import replacing
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section


def inventory() -> Printout:
    rows = _cached_rows()
    columns = [
        tables.text("Name", "name"),
        tables.prose(tables.text("About", "about")),
        Column("Defaults", lambda row: tables.parameters(row["options"]), is_prose=True),
    ]
    sections = []
    for kind in dict.fromkeys(row["kind"] for row in rows):
        found = [row for row in rows if row["kind"] == kind]
        sections.append(Section(f"{kind.title()}s", columns[: 2 + any(row["options"] for row in found)], found))
    return Printout(sections, rows)


def _cached_rows() -> list[dict[str, Any]]:
    """Importing every component takes seconds, so the list is kept until our source or the plug-ins change."""
    sources = [*_folder("fer_bench").rglob("*.py"), *_folder("fer_bench.search_spaces").rglob("*.yaml")]
    plug_ins = [
        each for package in distributions() for each in package.entry_points if each.group.startswith("fer_bench.")
    ]
    version = fingerprint(sorted(each.read_text(encoding="utf-8") for each in sources), sorted(map(repr, plug_ins)))
    path = cache_folder() / "lists" / f"{version}.json"
    with suppress(OSError, ValueError, TypeError):
        mark_used(path)
        checksum, rows = json.loads(path.read_bytes())
        if checksum == fingerprint(rows):
            return rows
    rows = json.loads(json.dumps(_rows()))
    with suppress(OSError), replacing(path) as file:
        file.write(json.dumps([fingerprint(rows), rows]).encode())
    return rows


def _folder(package: str) -> Path:
    return Path(str(files(package)))


def _rows() -> list[dict[str, Any]]:
    from fer_bench import catalog
    from fer_bench.config.files import built_in, read_yaml
    from fer_bench.core.ranges import Range
    from fer_bench.core.traits import ReducerTraits
    from fer_bench.datasets.layouts import LAYOUTS
    from fer_bench.datasets.readers import KNOWN
    from fer_bench.faces.variants import TRAINING_VARIANTS
    from fer_bench.learners.kinds import LEARNERS

    rows: list[dict[str, Any]] = []

    def add(kind: str, name: str, about: str, options: Any = ()) -> None:
        rows.append({"kind": kind, "name": name, "about": about, "options": dict(options)})

    for kind, folder in (("sweep", ""), ("pipeline", "pipelines")):
        for name, path in built_in(folder).items():
            add(kind, name, read_yaml(path)["about"])
    for part, entries in catalog.CATALOG.items():
        for name, entry in entries.items():
            bounded = ReducerTraits.of(entry.make).rank_limits
            tuned = {key: str(Range.parse(each, key in bounded)) for key, each in entry.ranges.items()}
            add(part, name, entry.summary, catalog.settable(part, entry.defaults) | tuned)
        for name, import_path in catalog.registered(part).items():
            add(part, name, f"From {import_path}.")
    for name, learner in LEARNERS.items():
        add("learner", name, catalog.CatalogEntry(learner).summary, catalog.CatalogEntry(learner.options).defaults)
    for name, variant in TRAINING_VARIANTS.items():
        add("variant", name, catalog.CatalogEntry(type(variant)).summary)
    for name, reader in LAYOUTS.items():
        entry = catalog.CatalogEntry(reader)
        add("layout", name, entry.summary, entry.defaults)
    citations = {layout.name: layout.citation for layout in KNOWN}
    return [row | {"citation": citations.get(row["name"])} if row["kind"] == "layout" else row for row in rows]
