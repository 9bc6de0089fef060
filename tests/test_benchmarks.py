"""The benchmarks' own tools. `python -m benchmarks --tiny` runs the benchmarks."""

import sys

import pytest

from benchmarks import __main__ as runner
from benchmarks.harness import Data
from benchmarks.processes import workspace


@pytest.mark.parametrize("is_tiny", [False, True])
def test_a_module_gives_its_output_or_its_failure_in_a_new_process_as_in_this_one(is_tiny: bool) -> None:
    with workspace(Data(None, is_tiny)) as space:
        (path := space.folder / "one.json").write_text("[1]")
        usage = space.module("json.tool", "--compact", path, space.folder / "out.json")
        assert (space.folder / "out.json").read_text() == "[1]\n"
        assert usage.cpu_seconds > 0
        assert "January 2000" in space.module("calendar", 2000, 1).output
        with pytest.raises(SystemExit, match=r"(?s)calendar soon failed.*invalid"):
            space.module("calendar", "soon")


@pytest.mark.parametrize(
    ("benchmark", "complaint"),
    [(lambda data: iter(()), "measured nothing"), (lambda data: data.path("london"), "needs london")],
)
def test_a_benchmark_that_was_asked_for_and_gives_nothing_fails(monkeypatch, tmp_path, benchmark, complaint) -> None:
    monkeypatch.setitem(runner.BENCHMARKS, "hollow", benchmark)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "hollow", "--tiny", "--data", str(tmp_path)])
    with pytest.raises(SystemExit, match=complaint):
        runner.main()
