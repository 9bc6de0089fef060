import numpy as np
import pytest
from support.commands import output
from support.listings import listed, manifest, touch, write
from support.pictures import face, save
from support.sweeps import SMALL, mlflow_runs, run_jobs

from fer_bench import load_faces, load_results
from fer_bench.core.errors import InputError
from fer_bench.datasets.attributes import attribute_columns
from fer_bench.faces.loading import joined
from fer_bench.metrics.gaps import largest_gap
from fer_bench.results.store import Store
from fer_bench.tracking.sync import sync


def described_set(root, people, split=None):
    """`split` gives a person's part of an official split."""
    lines = ["path,label,subject,Sex,site" + ",split" * bool(split)]
    for person in people:
        for expression in ("anger", "happiness", "surprise"):
            for take, site in enumerate(("A+", "A*") if person % 5 else ("", "#N/A")):
                path = save(root / f"{person}_{expression}_{take}.png", face(person, expression, take))
                part = f",{split(person)}" if split else ""
                lines.append(f"{path.name},{expression},P{person},{'fm'[person % 2]},{site}{part}")
    return write(root / "manifest.csv", *lines).parent


def groups_of(path, **options):
    return {name: values.tolist() for name, values in attribute_columns(listed(path, **options).images).items()}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            ["an2i_left_happy_open.pgm", "an2i_up_sad_sunglasses.pgm"],
            {"pose": ["left", "up"], "eyes": ["open", "sunglasses"]},
        ),
        (
            ["AF01ANS.JPG", "BM02HAHL.JPG"],
            {"pose": ["straight", "half left"], "sex": ["female", "male"], "session": ["A", "B"]},
        ),
        (
            ["Rafd045_01_Kid_female_angry_left.jpg", "Rafd090_02_Kid_male_sad_left.jpg"],
            {"pose": ["045", "090"], "sex": ["female", "male"]},
        ),
        (["yaleB01_P00A+010E+00.pgm", "yaleB02_P00A-060E+20.pgm"], {"light": ["subset 1", "subset 4"]}),
        (["subject01.happy.gif", "subject02.leftlight.gif"], {"condition": ["happy", "leftlight"]}),
    ],
)
def test_readers_keep_what_file_names_tell(tmp_path, names, expected):
    assert groups_of(touch(tmp_path, *names)) == expected


def test_readers_keep_light_from_folders_and_raf_dbs_annotation(tmp_path):
    oulu = touch(tmp_path / "oulu", *(f"VL/{light}/P001/Anger/000.jpeg" for light in ("Dark", "Weak")))
    assert groups_of(oulu, light="all") == {"light": ["dark", "weak"]}
    names = ["test_0001", "train_00001", "train_00002"]
    raf = touch(tmp_path / "raf", *(f"Image/aligned/{name}_aligned.jpg" for name in names))
    write(raf / "EmoLabel/list_patition_label.txt", *(f"{name}.jpg {at + 1}" for at, name in enumerate(names)))
    for name, codes in zip(names, ("101", "024", "2x2"), strict=True):
        write(raf / f"Annotation/manual/{name}_manu_attri.txt", *["1.5\t2.5"] * 5, *codes)
    found = groups_of(raf)
    assert (found["sex"], found["age"]) == (["female", "male", ""], ["4-19", "70+", ""])


def test_a_manifests_columns_are_read_as_spreadsheets_leave_them(tmp_path):
    table = manifest(
        tmp_path, "label,POSE,Age band,x", "sad,Left,2,a", "happy,left,2.0,b", "sad,left,NaN,c", "happy,up,3,d"
    )
    assert groups_of(table) == {"pose": ["left", "left", "left", "up"]}
    assert groups_of(table, groups="age_band")["age_band"] == ["2", "2", "", "3"]
    with pytest.raises(InputError, match="'Age band'"):
        groups_of(table, groups=["Age bnd"])
    with pytest.raises(InputError, match="51 different values"):
        groups_of(manifest(tmp_path / "many", "label,age", *(f"sad,{age}" for age in range(51))), groups="age")


def test_groups_run_no_job_add_up_to_the_row_and_reach_mlflow(tmp_path):
    keys = {"path": str(described_set(tmp_path / "faces", range(8))), "protocol": {"subject_kfold": {"folds": 2}}}
    folder, sweep = tmp_path / "out", SMALL | {"features": {"pixels": {"size": 5}}, "seeds": [0, 1], "budget": 2}
    run_jobs(folder, sweep | {"datasets": {"mine": keys}})
    assert set(load_results(folder).per_group.group) == {"sex"}
    sweep["datasets"] = {"mine": keys | {"groups": ["site"]}}
    assert run_jobs(folder, sweep).ran == 0
    results = load_results(folder)
    predictions, lines = results.predictions, results.per_group.set_index(["group", "value"])
    totals = lines.groupby("group")[["tested", "correct"]].sum()
    assert totals.to_numpy().tolist() == [[len(predictions), predictions.correct.sum()]] * 2
    by_sex = predictions.groupby(predictions.subject.map(lambda name: "fm"[int(name[1:]) % 2])).correct.mean()
    assert lines.accuracy["sex"].to_dict() == pytest.approx(by_sex.to_dict())
    assert lines.gap["sex", "f"] == pytest.approx(abs(by_sex.f - by_sex.m))
    assert lines.tested["site", "(not given)"] == 24 and "(not given)" not in {*lines.best, *lines.worst}
    assert "train_sizes" in output("show", "learning_curve", folder)

    def row_run():
        sync([Store(folder)], lambda row, folder: None)
        (run,) = (
            each
            for each in mlflow_runs(folder)
            if "interval_95" in each.data.tags and each.data.params["sampler"] == "ssa"
        )
        return run

    alone = row_run()
    assert alone.data.metrics["per_group/sex/f/accuracy"] == pytest.approx(by_sex.f, abs=1e-4)
    assert sum(name.startswith("per_group/site/") and name.endswith("accuracy") for name in alone.data.metrics) == 3
    run_jobs(folder, sweep | {"features": [sweep["features"], "hog"], "samplers": "ssa"})
    first = load_results(folder).differences.difference[0]
    sync([Store(folder)], lambda row, folder: None)
    runs = {run.info.run_id: run.data.metrics for run in mlflow_runs(folder)}
    assert abs(runs[alone.info.run_id]["differences/from_best_other/difference"]) == pytest.approx(first, abs=1e-4)


def test_across_sets_only_the_official_test_part_is_tested_with_its_groups(tmp_path):
    train = load_faces(described_set(tmp_path / "a", range(3)), align=False)
    test = load_faces(described_set(tmp_path / "b", range(3, 9), lambda at: "train" if at < 7 else "test"), align=False)
    both, (_, taken) = joined(train, test)
    assert np.array_equal(taken, test.in_split("test")) and len(taken) == 12
    assert both.attributes["sex"][both.in_split("test")].tolist() == test.attributes["sex"][taken].tolist()
    assert len(joined(test, train)[0].in_split("train")) == len(test)


@pytest.mark.parametrize(("rates", "is_within_people"), [((0.7,) * 4, True), ((0.7,) * 4, False), ((0.6, 0.8), False)])
def test_the_gaps_interval_covers_the_true_gap(rates, is_within_people):
    generator, people = np.random.default_rng(0), np.repeat(np.arange(24), 12)
    groups = (np.arange(len(people)) if is_within_people else people) % len(rates)
    gaps = []
    for _ in range(400):
        luck = generator.uniform(-0.2, 0.2, 24)[people]
        gaps.append(largest_gap(generator.random(len(people)) < np.array(rates)[groups] + luck, groups, people).size)
    assert np.mean([each.low <= np.ptp(rates) <= each.high for each in gaps]) >= 0.93
    assert np.mean([each.low > 0 for each in gaps]) > 0.4 or not np.ptp(rates)


def test_a_gap_is_not_sure_where_nothing_was_seen_to_vary():
    people = np.repeat(np.arange(6), 2)
    assert largest_gap(np.ones(12, bool), people % 2, people).size.high > 0.3
    assert largest_gap(people > 0, (people > 0).astype(int), people).size == (1, 0, 1)
