"""The sweep and the commands of docs/how-to/reviewers.md, run on a smaller scale, and each study in its five places."""

import csv
import io
import json
import re
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest
from support.commands import output, rows
from support.examples import DOCS, files_of, follow
from support.latex import compiled, paper_tables
from support.pictures import face, save

from fer_bench import load_results
from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.headlines import headlines
from fer_bench.analysis.studies import STUDIES
from fer_bench.reports.figures.figure_files import FigureFolder
from fer_bench.reports.page.parts import PartMaker
from fer_bench.results.store import Store
from fer_bench.tracking.contents import study_metrics

PAGE = (DOCS / "how-to" / "reviewers.md").read_text()
ASKED = ["robustness", "learning_curve", "per_group", "differences", "transfer"]
NAMES = ["dataset", "protocol", "pipeline", "sampler"]
SMALLER = ["budget=1", "train_sizes=0.5", "protocol=[{subject_kfold: {folds: 2, inner_folds: 2}}, cross_dataset]"]
QUICK = [word for setting in (*SMALLER, "corruptions=[{noise: 40}, cover_mouth]") for word in ("--set", setting)]
# Files in CK+'s and CMU's layouts replace the rendered sets, which have no groups.
QUICK += ["--data", "ours=photos", "--data", "other=cmu_faces"]


def write_sets():
    for person in range(8):
        for number, (word, name) in enumerate({"angry": "anger", "happy": "happiness", "sad": "sadness"}.items()):
            save(Path(f"photos/{name}/S{person:03}_00{number}_00000017.png"), face(person, name))
            pose, eyes = ("left", "straight", "up")[(person + number) % 3], ("open", "sunglasses")[person % 2]
            save(Path(f"cmu_faces/p{person}/p{person}_{pose}_{word}_{eyes}.pgm"), face(20 + person, name))


def add_theirs(folds):
    """A model that sees anger in everybody."""
    tested = [
        line for line in csv.DictReader(io.StringIO(folds)) if (line["dataset"], line["side"]) == ("ours", "test")
    ]
    lines = [f"ours,{line['image']},anger" for line in tested]
    Path("theirs.csv").write_text("\n".join(["dataset,image,predicted", *lines]))
    with Path("revision.yaml").open("a") as sweep:
        sweep.write("  - " + re.search(r"`({name: theirs.*?})`", PAGE)[1])


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The results folder, and what each command printed."""
    with (
        chdir(tmp_path_factory.mktemp("revision")),
        patch("fer_bench.cli.sweeps._update_mlflow"),
        patch("fer_bench.api.following"),
    ):
        write_sets()
        Path("revision.yaml").write_text(files_of(PAGE)["revision.yaml"])
        add_theirs(output("folds", "revision.yaml", "--format", "csv", *QUICK))
        printed = follow(PAGE, run=[*QUICK, "--workers", 0], folds=QUICK)
        printed["per_group"] = output("show", "per_group", "--dataset", "other")
        return Path("results/revision").absolute(), printed


@pytest.fixture(scope="module")
def frames(done):
    return load_results(done[0])


def test_each_command_prints_its_answer(done):
    folder, printed = done
    assert all(name in printed["run"] for name in ("gabor", "both", "theirs")) and "train size" not in printed["run"]
    assert "cover_mouth" in printed["robustness"] and re.search(r"made\s+elsewhere:\s+theirs", printed["robustness"])
    assert "50%" in printed["learning_curve"] and "Largest gaps" in printed["per_group"]
    assert r"\begin{tabular}" in printed["differences"] and "On other" in printed["transfer"]
    assert list((folder.parents[1] / "maps").glob("**/*.png"))


@pytest.mark.parametrize("name", ASKED)
def test_a_study_is_a_frame_and_a_table_in_every_format(done, frames, name):
    frame = getattr(frames, name)
    assert list(frame.columns) == ["dataset", "protocol", "leaks", "pipeline", "sampler", *STUDIES[name].columns]
    assert rows("show", name, done[0]) == json.loads(
        json.dumps(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    )
    for form in ("markdown", "csv"):
        assert "gabor" in output("show", name, done[0], "--format", form)


def test_each_study_is_one_float_of_a_paper_with_the_leaderboards_scores(done, frames, tmp_path):
    latex = "".join(output("show", name, done[0], "--format", "latex") for name in ASKED)
    found = paper_tables(latex)
    own = frames.leaderboard.query("dataset == 'ours' and pipeline != 'theirs'")
    plain = next(line for line in found["revision-robustness-ours"].splitlines() if line.startswith("none &"))
    assert re.findall(r"\d+\.\d", plain) == [f"{100 * each:.1f}" for each in own.accuracy]
    assert re.search(r"^\w+ & theirs & ", found["revision-differences-ours"], re.MULTILINE)
    everything = output("show", "robustness", done[0], "--format", "latex", "--all-columns")
    assert "Holm p" not in found["revision-robustness-ours"] and "Holm p" in everything
    assert "On other" in compiled(tmp_path, latex + "\\clearpage\n" + everything)


def test_a_study_is_a_section_of_the_page_with_figures_and_has_metrics(done, tmp_path):
    boards = [each for each in read_boards([Store(done[0])]) if each.plan.dataset == "other"]
    shown = [part for _, part in PartMaker(boards, FigureFolder(tmp_path)).studies()]
    assert {view.topic for view in shown if view.tables and view.figures} == set(ASKED)
    assert any("a rendered face" in figure.caption for view in shown for figure in view.figures)
    assert {name.partition("/")[0] for name, _, _ in study_metrics(boards[0], boards[0].ranked[0])} == set(ASKED)


def test_the_studies_agree_with_the_leaderboard(frames):
    board = frames.leaderboard.set_index(NAMES)
    counted = board.apply(lambda row: row[row.ranked_by], axis=1)

    def of_rows(frame):
        return counted[list(map(tuple, frame[NAMES].to_numpy()))].to_numpy()

    whole = frames.learning_curve.query("train_size == 1")
    assert list(whole.accuracy) == pytest.approx(of_rows(whole))
    assert list(frames.transfer.accuracy) == pytest.approx(of_rows(frames.transfer))
    for frame in (frames.robustness, frames.learning_curve):
        assert list(frame.accuracy + frame["drop"]) == pytest.approx(of_rows(frame))
        assert set(frame.pipeline) == {"gabor", "hog", "both"}
    pairs = frames.differences
    others = pairs.drop(columns=["pipeline", "sampler"]).rename(columns=lambda name: name.removeprefix("other_"))
    assert list(pairs.difference) == pytest.approx(of_rows(pairs) - of_rows(others))
    cells = frames.transfer.query("pipeline == 'hog'")
    assert sorted(zip(cells.train, cells.test, strict=True)) == [
        (a, b) for a in ("other", "ours") for b in ("other", "ours")
    ]


def test_each_study_is_answered_at_the_top_with_its_frames_figures(done, frames):
    found = headlines(read_boards([Store(done[0])]))
    own, across = ({each.topic: each.answer for each in found[name]} for name in ("other", "ours to other"))
    assert [*own] == ["pipelines", "robustness", "learning_curve", "per_group"]
    chosen = frames.best.set_index("dataset").pipeline
    curve = frames.learning_curve.query(f"dataset == 'other' and pipeline == '{chosen['other']}'")
    assert "scores {:.1%} in place of {:.1%}".format(*curve.accuracy) in own["learning_curve"]
    lines = frames.robustness.query(f"dataset == 'other' and pipeline == '{chosen['other']}'")
    hurt = lines.query("drop > 0 and corrected_p < 0.05")
    assert (f"to {hurt.accuracy.min():.1%}." if len(hurt) else "No corruption") in own["robustness"]
    cell = frames.transfer.query(f"dataset == 'ours to other' and pipeline == '{chosen['ours to other']}'")
    assert f"scores {cell.accuracy.item():.1%} [" in across["transfer"]
