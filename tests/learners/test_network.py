"""A trained network in a sweep: what it learns, what it may see, and how it fails."""

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import output, rows
from support.latex import compiled, paper_tables
from support.pictures import face, save
from support.sweeps import accuracy, mlflow_runs, records, run_jobs
from support.training import FACES, ONE_SPLIT, network_sweep, saved_trainings, trained_answers

from fer_bench import load_results
from fer_bench.api import planned
from fer_bench.core.errors import InputError
from fer_bench.learners.feature_input import SampleRows
from fer_bench.results.store import Store

torch = pytest.importorskip("torch")

from fer_bench.learners.network import trainer  # noqa: E402
from fer_bench.learners.network.augmentation import augmented  # noqa: E402

ONE_JOB = FACES | {"protocol": ONE_SPLIT}


def run(folder, *arguments, **changes):
    summary = run_jobs(folder / "out", network_sweep(folder, *arguments, **changes))
    assert not summary.failures
    return records(folder / "out")


def test_it_learns_and_its_curves_are_shown_and_tracked(tmp_path):
    sweep, out = network_sweep(tmp_path, {"epochs": 16}), tmp_path / "out"
    (forecast,) = rows("plan", sweep)
    assert (forecast["fits"], forecast["warnings"]) == (2, []) and forecast["job_seconds"] > 0
    output("run", sweep, "--workers", 0, "--out", out)
    found = records(out)
    assert accuracy(found) > 0.5 and not (out / "checkpoints").exists()
    assert all(each.outcome.training.threads == 1 and "torch" in each.outcome.versions for each in found)

    curves = load_results(out).training
    assert curves.groupby("fold").epoch.apply(list).tolist() == [list(range(1, 17))] * 2
    assert curves.loss[curves.epoch == 16].max() < curves.loss[curves.epoch == 1].min()
    assert curves.validation_score[curves.kept].tolist() == pytest.approx([each.outcome.tuning_score for each in found])
    logged = [{name.removeprefix("fold_") for name in each.data.metrics} for each in mlflow_runs(out)]
    assert all({"training/loss", "training/validation_score"} <= names for names in logged)
    assert set(curves.validation_faces) == {7} and "As few as 7 faces validate" in output("show", "training", out)
    output("report", out)
    assert any((out / "report_figures").glob("*training*.pdf"))
    latex = "".join(output(*command, out, "--format", "latex") for command in (["leaderboard"], ["show", "training"]))
    assert len(paper_tables(latex)) == 2 and "Validation" in compiled(tmp_path, latex)


def test_shuffled_labels_give_chance(tmp_path):
    generator, expressions = np.random.default_rng(0), ("anger", "happiness", "sadness", "surprise")
    for person in range(40):
        for shown, label in zip(expressions, generator.permutation(expressions), strict=True):
            save(tmp_path / "faces" / label / f"subject{person}_1.png", face(person, shown))
    found = run(tmp_path, {"epochs": 20}, {"path": "faces", "align": False, "protocol": FACES["protocol"]})
    assert accuracy(found) < 0.36
    assert all(each.outcome.training.epochs[-1].loss < 0.9 * each.outcome.training.epochs[0].loss for each in found)


def test_only_training_faces_are_augmented_and_their_people_neither_validate_nor_test(tmp_path, monkeypatch):
    last_read, trained_on, look_up = [], set(), SampleRows.rows

    def noting_rows(inputs, *arguments):
        last_read[:] = inputs.samples.faces.tolist()
        return look_up(inputs, *arguments)

    def noting_augmentation(*arguments):
        trained_on.update(last_read)
        return augmented(*arguments)

    monkeypatch.setattr(SampleRows, "rows", noting_rows)
    monkeypatch.setattr(trainer, "augmented", noting_augmentation)
    (tmp_path / "last.py").write_text("def four(faces, seed):\n    yield faces.groups < 12, faces.groups >= 12")
    sweep = network_sweep(tmp_path, {"epochs": 1}, FACES | {"protocol": "last:four"}, mirror=True)
    run_jobs(tmp_path / "out", sweep)
    with planned(sweep, {}, ()) as (plan, _):
        (faces,) = plan.faces.values()
    (record,) = records(tmp_path / "out")
    sides = [sorted(trained_on), *(record.outcome.predictions[name].faces.unpacked() for name in ("tuning", "test"))]
    assert sorted(np.concatenate(sides)) == list(range(len(faces)))
    assert sum(len(set(faces.subjects[side])) for side in sides) == 16 and len(sides[1]) <= 14


@pytest.mark.parametrize(("scores", "kept"), [([0.1, 1, 0.2, 0.1], 2), ([0.1, 0.6, 0.7, 0.65], 4)])
def test_an_earlier_epoch_is_kept_only_if_it_is_clearly_better(tmp_path, monkeypatch, scores, kept):
    told, weights, run_epoch = iter(scores), [], trainer.Trainer.run_epoch

    def noting_weights(self):
        run_epoch(self)
        weights.append(trainer.packed(self._network.state_dict()))

    monkeypatch.setattr("fer_bench.learners.network.learner._scoring", lambda *_: lambda predicted: next(told))
    monkeypatch.setattr(trainer.Trainer, "run_epoch", noting_weights)
    (record,) = run(tmp_path, {"epochs": 4}, ONE_JOB)
    (checkpoint,) = Store(tmp_path / "out").checkpoints(record.id).read()
    assert (record.outcome.training.kept_epoch, checkpoint.state) == (kept, weights[kept - 1])


def test_halving_stops_most_early_and_a_survivor_is_as_if_it_had_never_paused(tmp_path, monkeypatch):
    network, epochs = {"learning_rate": [1e-6, 1e-5, 3e-3, 1e-2], "weight_decay": [0, 0.05]}, []
    (whole,) = run(tmp_path / "whole", network, ONE_JOB)
    run_epoch = trainer.Trainer.run_epoch
    monkeypatch.setattr(trainer.Trainer, "run_epoch", lambda self: epochs.append(run_epoch(self)))
    (raced,) = run(tmp_path / "raced", network, ONE_JOB, pruner="halving")
    assert len(epochs) == 8 * 1 + 4 * 1 + 2 * 6
    assert raced.outcome.best_params["network__learning_rate"] > 1e-4
    assert raced.outcome.tuning_score == whole.outcome.history.scores[raced.outcome.history.best_position()]
    run(tmp_path / "alone", {name.partition("__")[2]: at for name, at in raced.outcome.best_params.items()}, ONE_JOB)
    assert trained_answers(tmp_path / "alone" / "out")[0][::2] == trained_answers(tmp_path / "raced" / "out")[0][::2]
    assert len(saved_trainings(tmp_path / "raced" / "out")) == 1


@pytest.mark.parametrize("sampler", ["auto", "tpe", {"ssa": {"population": 4}}], ids=str)
def test_every_option_can_be_tuned(tmp_path, sampler):
    network = {
        "model": "small_cnn",
        "size": [16, 20],
        "epochs": {"int": [1, 2]},
        "learning_rate": {"log": [1e-4, 1e-2]},
        "frozen": [0, 1],
        **{name: {"float": [0, 0.5]} for name in ("weight_decay", "augmentation", "label_smoothing", "class_balance")},
    }
    (record,) = run(tmp_path, network, ONE_JOB, samplers=[sampler], budget=4)
    assert len(record.outcome.best_params) == 8 and None not in record.outcome.history.scores


def test_inner_folds_that_are_asked_for_are_used_and_the_whole_fold_is_then_trained_on(tmp_path):
    faces = FACES | {"protocol": {"holdout": {"repeats": 1, "inner_folds": 2}}}
    (record,) = run(tmp_path, {"epochs": 2, "learning_rate": [1e-3, 1e-2]}, faces)
    tuned, tested = (record.outcome.predictions[name].faces.shape[0] for name in ("tuning", "test"))
    assert tuned + tested == 16 * 7
    assert [each.validation_score for each in record.outcome.training.epochs] == [None, None]


def test_a_diverged_candidate_fails_alone(tmp_path):
    (record,) = run(tmp_path, {"learning_rate": [1e30, 1e-3], "epochs": 2}, ONE_JOB)
    assert record.outcome.best_params == {"network__learning_rate": 1e-3}
    assert "diverged in epoch 1. Lower learning_rate" in record.outcome.history.failures[0]


@pytest.mark.parametrize(
    ("network", "module", "reason"),
    [
        ({"learning_rate": 1e30}, "", "diverged"),
        ({"frozen": 3}, "", "only 2 stages"),
        ({}, "build = lambda classes: nn.Flatten()", "a score for each of 7 classes"),
        ({}, "build = lambda classes: 1", "must return a torch module"),
        ({"size": 32}, "", "shapes cannot be multiplied"),
        ({}, "Pause.forward = lambda self, values: values.new_empty(2**50)", "Lower its batch_size, now 16"),
    ],
)
def test_a_job_that_cannot_train_says_why(tmp_path, network, module, reason):
    sweep = network_sweep(tmp_path, network, ONE_JOB)
    (tmp_path / "tiny.py").write_text((tmp_path / "tiny.py").read_text() + module)
    (failure,) = run_jobs(tmp_path / "out", sweep).failures
    assert reason in failure.reason


def test_a_batch_that_the_machine_cannot_hold_is_refused_before_the_system_kills_the_job(tmp_path, monkeypatch):
    scarce = psutil.virtual_memory()._replace(available=100_000)
    monkeypatch.setattr("psutil.virtual_memory", lambda: scarce)
    (failure,) = run_jobs(tmp_path / "out", network_sweep(tmp_path, faces=ONE_JOB)).failures
    assert "Lower its batch_size, now 16, or its size, now 24" in failure.reason


@pytest.mark.parametrize(
    ("network", "changes", "message"),
    [
        ({"model": ["small_cnn", "tiny:build"]}, {}, "cannot be tuned"),
        ({"epoch": 3}, {}, "epoch.*epochs"),
        ({"epochs": 0}, {}, "greater than or equal to 1"),
        ({"model": "nowhere.model"}, {}, "does not exist"),
        ({"model": "tiny.py"}, {}, "no whole model"),
        ({"model": "small_cnn", "module": "tiny:build"}, {}, "Leave it out"),
        ({"learning_rate": [0.1, 0.2]}, {"replay": True}, "replay: false"),
    ],
)
def test_a_faulty_network_is_refused_before_any_job(tmp_path, network, changes, message):
    with pytest.raises(InputError, match=message):
        run_jobs(tmp_path / "out", network_sweep(tmp_path, network, **changes))


def test_changed_code_trains_again(tmp_path):
    sweep = network_sweep(tmp_path, {"epochs": 1}, ONE_JOB)
    assert [run_jobs(tmp_path / "out", sweep)[:2] for _ in range(2)] == [(1, 0), (0, 1)]
    (tmp_path / "tiny.py").write_text((tmp_path / "tiny.py").read_text().replace("ReLU", "GELU"))
    assert run_jobs(tmp_path / "out", sweep)[:2] == (1, 0)


def test_a_named_pipeline_keeps_its_model_when_an_option_changes(tmp_path):
    changed = [{"small_cnn": {"epochs": 3}}, {"small_cnn": {"name": "other", "network": {"epochs": 3}}}]
    with planned(network_sweep(tmp_path, pipelines=changed), {}, ()) as (plan, _):
        first, second = (plan.first_job(row).pipeline.learner for row in plan.rows)
    assert first == second and (first.options["model"], first.options["epochs"]) == ("small_cnn", 3)


@given(st.integers(0, 2**32 - 1), st.floats(0.1, 3), st.integers(16, 40))
def test_augmentation_keeps_the_shape_follows_the_seed_and_spares_its_input(seed, strength, side):
    pictures = torch.rand(4, 3, side, side)
    before, found = pictures.clone(), []
    for _ in range(2):
        torch.manual_seed(seed)
        found.append(augmented(pictures, strength))
    assert torch.equal(*found) and found[0].shape == pictures.shape and found[0].isfinite().all()
    assert torch.equal(pictures, before) and not torch.equal(found[0], pictures)
    assert torch.equal(augmented(pictures, 0), before)
