"""The last release, as a peer. It is taken from this clone's history, and runs on the installed libraries."""

import io
import os
import resource
import subprocess
import sys
import tarfile
from compileall import compile_dir
from pathlib import Path

RELEASE = "31bccc7"
HERE = Path(__file__).parents[1]
# An editable install can take an import before PYTHONPATH does, and the race would be against ourselves.
_PATH_FIRST = """
import importlib.machinery, sys
sys.meta_path.insert(0, importlib.machinery.PathFinder)
"""


def unpack_release(folder: Path) -> Path:
    """Returns the folder for PYTHONPATH."""
    archive = subprocess.check_output(
        ["git", "-C", HERE, "archive", RELEASE, "fer_bench", "dashboards", "search_spaces"]
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(code := folder / "release", filter="data")
    for name in ("dashboards", "search_spaces"):
        (code / name).rename(code / "fer_bench" / name)
    (code / "sitecustomize.py").write_text(_PATH_FIRST)
    compile_dir(code, quiet=1)
    cpu_seconds(code, folder, "-c", f"import fer_bench; assert fer_bench.__file__.startswith({str(code)!r})")
    return code


def cpu_seconds(code: Path, cache: Path, *arguments: str | Path) -> float:
    """The CPU time of Python with `arguments`, where `fer_bench` is the one in `code`."""
    environment = os.environ | {"PYTHONPATH": str(code), "FER_BENCH_CACHE": str(cache)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-P", *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
