"""`folds`, and predictions that were made elsewhere."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import output, refusal, rows
from support.sweeps import SMALL, records, run_jobs, saved

from fer_bench import load_results
from fer_bench.core.errors import InputError
from fer_bench.datasets.outside_predictions import PredictionTable

OURS = "hog+pca+svm"
SWEEP = SMALL | {"samplers": "grid"}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def written(path, lines, delimiter=","):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(lines)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    run_jobs(folder / "out", SWEEP)
    (folder / "ours.csv").write_text(output("show", "predictions", folder / "out", "--format", "csv"))
    (folder / "folds.csv").write_text(output("folds", saved(folder, SWEEP), "--format", "csv"))
    return folder


@pytest.fixture
def lines(folder):
    return [
        {key: each[key] for key in ("image", "fold", "predicted")} for each in table((folder / "ours.csv").read_text())
    ]


def with_file(folder, path, **keys):
    sweep = SWEEP | {"pipelines": [{"name": "theirs", "predictions": str(path), **keys}]}
    summary = run_jobs(folder / "out", sweep)
    return summary, load_results(folder / "out")


def assert_as_ours(found):
    by_pipeline = {name: list(own.predicted) for name, own in found.predictions.groupby("pipeline")}
    assert by_pipeline["theirs"] == by_pipeline[OURS]


def test_folds_are_those_that_the_jobs_test(folder):
    listed = table((folder / "folds.csv").read_text())
    assert list(listed[0]) == ["dataset", "fold", "image", "side"]
    for record in records(folder / "out"):
        own = [each for each in listed if each["fold"] == str(record.job.fold)]
        assert [each["image"] for each in own if each["side"] == "test"] == record.tested.names
        assert len({each["image"] for each in own}) == len(own) == len(listed) // 2


def test_folds_need_no_pipeline_and_no_file_of_predictions_yet(folder, tmp_path):
    sweep = {"datasets": SMALL["datasets"], "pipelines": [{"predictions": "later.csv"}]}
    assert output("folds", saved(tmp_path, sweep), "--format", "csv") == (folder / "folds.csv").read_text()


def test_a_rows_own_predictions_give_its_figures_exactly(folder):
    summary, found = with_file(folder, folder / "ours.csv")
    board = found.leaderboard.set_index("pipeline")
    figures = [name for name in board if name.startswith(("accuracy", "balanced", "macro", "tested", "rank"))]
    assert board.loc["theirs", figures].tolist() == board.loc[OURS, figures].tolist()
    assert board.made_elsewhere.to_dict() == {OURS: False, "theirs": True}
    assert summary.reused >= 2
    assert "made elsewhere" in output("leaderboard", folder / "out")


def test_even_a_perfect_one_is_not_chosen_or_exported(folder, tmp_path):
    perfect = [
        {"image": each["image"], "predicted": each["label"]} for each in table((folder / "ours.csv").read_text())
    ]
    _, found = with_file(folder, written(tmp_path / "perfect.csv", perfect))
    assert found.leaderboard.set_index("pipeline").accuracy["theirs"] == 1
    (best,) = rows("best", folder / "out")
    assert (best["pipeline"], best["left_out"]) == (OURS, ["theirs / none"])
    assert "made elsewhere" in refusal("export", folder / "out", "--pipeline", "theirs", "-o", tmp_path / "m")


def test_a_sweep_of_outside_rows_alone_has_a_board_and_no_best(folder, tmp_path):
    run_jobs(tmp_path, {"datasets": SMALL["datasets"], "pipelines": [{"predictions": str(folder / "ours.csv")}]})
    assert [each["pipeline"] for each in rows("leaderboard", tmp_path)] == ["ours"]
    assert "elsewhere" in refusal("best", tmp_path)


def test_it_is_read_as_people_save_it(folder, lines, tmp_path):
    spelt = {"happiness": "Happy", "anger": "ANGRY", "sadness": "sad"}
    typed = [
        {
            "Fold": f"Fold {int(each['fold']) + 1}",
            "File name": "C:\\data\\" + each["image"].upper().replace("/", "\\"),
            "Prediction": spelt.get(each["predicted"], each["predicted"]),
        }
        for each in reversed(lines)
    ]
    path = written(tmp_path / "theirs.csv", typed, ";")
    path.write_text("\ufeffMy results\n\n" + path.read_text() + ";;\n", "utf-8")
    assert_as_ours(with_file(folder, path)[1])


def test_the_list_of_folds_can_be_filled_in_with_codes(folder, lines, tmp_path):
    classes = sorted({each["predicted"] for each in lines})
    code = {each["image"]: classes.index(each["predicted"]) for each in lines}
    listed = table((folder / "folds.csv").read_text())
    filled = [each | {"predicted": code[each["image"]] if each["side"] == "test" else ""} for each in listed]
    path = written(tmp_path / "theirs.csv", filled)
    assert_as_ours(with_file(folder, path, codes=dict(enumerate(classes)))[1])
    with pytest.raises(InputError, match="codes"):
        with_file(folder, path)
    tested = next(each for each in filled if each["side"] == "test")
    with pytest.raises(InputError, match=f"folds differ from ours.*trains on {tested['image']}"):
        with_file(folder, written(path, [*filled, tested | {"side": "train"}]), codes=dict(enumerate(classes)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda first, rest: rest, "lacks 1 of the test images: {image}"),
        (lambda first, rest: [first, *rest, first], "{image} is predicted twice, in rows 2 and"),
        (lambda first, rest: [first | {"image": "nobody.png"}, *rest], "row 2: unknown image 'nobody.png'"),
        (lambda first, rest: [first | {"predicted": "bored"}, *rest], "row 2: unknown class 'bored'"),
        (lambda first, rest: [first | {"predicted": ""}, *rest], "row 2: it has no predicted class"),
        (lambda first, rest: [first | {"fold": "1"}, *rest], "folds differ from ours: in row 2, fold 1 tests {image}"),
        (lambda first, rest: [each | {"fold": "0"} for each in (first, *rest)], "folds differ from ours"),
        (lambda first, rest: [first | {"fold": "2"}, *rest], "folds differ from ours: in row 2"),
        (lambda first, rest: [first | {"dataset": "other"}, *rest], "row 2: unknown dataset 'other'"),
        (lambda first, rest: [first | {"anger": "1"}, *rest], "a score for some classes, but none for"),
        (lambda first, rest: [{"image": first["image"], "guess": "sad"}], "no column 'predicted'"),
    ],
)
def test_a_flaw_is_refused_by_name(folder, lines, tmp_path, spoil, message):
    path = written(tmp_path / "theirs.csv", spoil(lines[0], lines[1:]))
    with pytest.raises(InputError, match=message.format(**lines[0])):
        with_file(folder, path)


@given(seed=st.integers(0, 1000), folds=st.integers(1, 4), repeats=st.integers(1, 2))
def test_any_order_of_rows_and_numbering_of_folds_is_read_alike(faces, tmp_path_factory, seed, folds, repeats):
    generator = np.random.default_rng(seed)
    tests = [part for _ in range(repeats) for part in np.array_split(generator.permutation(40), folds)]
    scores = [generator.random((len(each), len(faces.classes))).round(3) for each in tests]
    lines = [
        {"image": faces.names[face], "fold": number, "predicted": faces.classes[row.argmax()]}
        | {f"p_{name}": str(value).replace(".", ",") for name, value in zip(faces.classes, row, strict=True)}
        for number, test, own in zip(generator.permutation(len(tests)), tests, scores, strict=True)
        for face, row in zip(test, own, strict=True)
    ]
    file = PredictionTable(written(tmp_path_factory.mktemp("any") / "a.csv", generator.permutation(lines), ";"))
    found = file.on_folds(file.lines, faces, tests)[0]
    # Folds that test the same faces cannot be told apart.
    assert sorted(sorted(each.scores.tolist()) for each in found) == sorted(sorted(each.tolist()) for each in scores)
    if folds > 1:
        assert [each.classes.tolist() for each in found] == [each.argmax(axis=1).tolist() for each in scores]
