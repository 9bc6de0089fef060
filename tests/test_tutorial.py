"""The commands of docs/tutorial.md, run as they are written."""

import re
import shlex
from pathlib import Path

from support.commands import output
from support.latex import compiled, paper_tables
from support.pictures import face, save

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()


def test_the_tutorial_leads_to_a_table_and_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person in range(20):
        for folder, expression in (("anger", "anger"), ("happy", "happiness"), ("surprise", "surprise")):
            save(
                tmp_path / "faces" / folder / f"S{person:03}_00{len(folder) % 4}_00000017.png", face(person, expression)
            )
    name, sweep = re.search(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.S).groups()
    Path(name).write_text(sweep)
    printed = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S)).splitlines():
        _, command, *arguments = shlex.split(line.partition(" > ")[0])
        printed[command] = output(command, *arguments, *(["--workers", 0] if command == "run" else []))
    header = re.search(r"^Rank .*", PAGE, re.M)[0]
    assert header.split() in [line.split() for line in printed["run"].splitlines()]
    assert printed["leaderboard"].count("+pca+") >= 4
    assert list(paper_tables(printed["leaderboard"])) == ["study-leaderboard-faces"]
    assert list(Path("results/study/report_figures").glob("*.pdf"))
    assert len(re.findall(r"\.png +anger ", printed["predict"])) >= 15
    assert "gabor+pca+svm" in compiled(tmp_path, printed["leaderboard"])
