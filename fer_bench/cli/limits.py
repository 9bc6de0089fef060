"""Refusing input that is past a limit at once, ahead of the seconds that importing the engine takes.

The engine applies the same limits, and finds every other fault.
"""

from collections.abc import Mapping
from pathlib import Path

from fer_bench.core.errors import located
from fer_bench.datasets.depth import glance_at_depth


def checked_folder(path: Path) -> Path:
    if path.expanduser().is_dir():
        with located(path):
            glance_at_depth(path.expanduser())
    return path


def check_sweep(sweep: str, data: Mapping[str, str], settings: list[str]) -> None:
    from fer_bench.config.files import find_sweep, read_setting, read_yaml

    file = find_sweep(sweep)
    with located(sweep):
        written = read_yaml(file).get("datasets")
        changed = [read_setting(setting)[0] for setting in settings]
    folders = [Path(path) for path in data.values()]
    # A setting may replace any path that the file gives.
    if isinstance(written, dict) and not any(key.startswith("datasets") for key in changed):
        paths = (
            keys.get("path") if isinstance(keys, dict) else keys for name, keys in written.items() if name not in data
        )
        folders += [file.parent / Path(path).expanduser() for path in paths if path and isinstance(path, str)]
    for folder in folders:
        checked_folder(folder)
