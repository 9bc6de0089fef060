"""What `list` prints."""

import inspect
from typing import Any

from fer_bench import catalog
from fer_bench.config.files import built_in, read_yaml
from fer_bench.core.parameters import defaults
from fer_bench.core.ranges import Range
from fer_bench.datasets.layouts import LAYOUTS
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section


def inventory() -> Printout:
    rows: list[dict[str, Any]] = []

    def add(kind: str, name: str, about: str, options: Any = ()) -> None:
        rows.append({"kind": kind, "name": name, "about": about, "options": dict(options)})

    for kind, folder in (("sweep", ""), ("pipeline", "pipelines")):
        for name, path in built_in(folder).items():
            add(kind, name, read_yaml(path)["about"])
    for part, entries in catalog.CATALOG.items():
        for name, entry in entries.items():
            fixed = {
                key: value
                for key, value in entry.defaults.items()
                if part != "sampler" or key not in catalog.SAMPLER_CONTEXT
            }
            tuned = {key: str(Range.parse(each, key in entry.rank_limits)) for key, each in entry.ranges.items()}
            add(part, name, entry.summary, fixed | tuned)
        for name, import_path in catalog.registered(part).items():
            add(part, name, f"From {import_path}.")
    for name, reader in LAYOUTS.items():
        add("layout", name, (inspect.getdoc(reader) or "").partition("\n")[0], defaults(reader))

    columns = [
        tables.text("Name", "name"),
        tables.text("About", "about"),
        Column("Defaults", lambda row: tables.parameters(row["options"])),
    ]
    kinds = dict.fromkeys(row["kind"] for row in rows)
    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in kinds}
    return Printout(
        [
            Section(f"{kind.title()}s", columns[: 2 + any(row["options"] for row in found)], found)
            for kind, found in groups.items()
        ],
        rows,
    )
