"""Feature selection from the sweep file to the tables, the figure and the model."""

import numpy as np
import pytest
from support.commands import output, rows
from support.latex import compiled, paper_tables
from support.pictures import class_folders
from support.sweeps import records, run_jobs

from fer_bench import load_model, load_results
from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.headlines import headlines
from fer_bench.analysis.studies import STUDIES
from fer_bench.api import planned
from fer_bench.core.errors import InputError
from fer_bench.core.masks import is_mask, mask_bits
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.loading import faces_of
from fer_bench.reports.figures.studies import drawings_of
from fer_bench.results.store import Store

RENDERED = {"people": 30, "takes": 1}
COLUMNS, PLANTED = 24, [2, 9, 13, 20]


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    """Four columns tell the class in one pipeline, among louder noise. The other has the noise alone."""
    folder, faces = tmp_path_factory.mktemp("masks"), faces_of(synthetic(**RENDERED))
    generator, y, pipelines = np.random.default_rng(0), faces.class_numbers, []
    noise = generator.normal(0, 2, (len(y), COLUMNS))
    planted = noise.copy()
    planted[:, PLANTED] = 2 * np.array([[code >> bit & 1 for bit in range(4)] for code in (0, 1, 2, 4, 8, 7, 15)])[y]
    planted[:, PLANTED] += generator.normal(0, 0.4, (len(y), 4))
    (folder / "images.csv").write_text("\n".join(["path", *faces.names]))
    for name, table in (("planted", planted), ("noise", noise)):
        np.save(folder / f"{name}.npy", table)
        feature = {"precomputed": {"path": str(folder / f"{name}.npy"), "manifest": str(folder / "images.csv")}}
        pipelines += [
            {"name": name, "features": feature, "reduce": {"mask": {"penalty": 0.02}}, "classifier": "nearest"}
        ]
    dataset = {"synthetic": RENDERED, "protocol": {"subject_kfold": {"folds": 3, "inner_folds": 2}}}
    sweep = {"datasets": {"faces": dataset}, "pipelines": pipelines, "samplers": ["ga"], "budget": 400}
    assert not run_jobs(folder / "out", sweep).failures
    return folder / "out"


def test_masks_find_planted_columns_and_beat_keeping_everything(selected):
    found = load_results(selected).masks.query("pipeline == 'planted'")
    masks = np.array(found["mask"].tolist())
    assert masks.shape == (3, COLUMNS) and found.kept.tolist() == masks.sum(axis=1).tolist()
    assert masks[:, PLANTED].all() and np.delete(masks, PLANTED, axis=1).mean() < 0.1
    assert (found.over_all_kept_low > 0.2).all() and (found.over_random_mask_low > 0.2).all()
    assert (found.over_filter.abs() < 0.05).all() and (found.agreement > found.chance_agreement + 0.4).all()


def test_on_noise_the_fitness_improves_and_the_accuracy_stays_at_chance(selected):
    results = load_results(selected)
    for _, tried in results.candidates.query("pipeline == 'noise'").groupby("fold"):
        assert tried.fitness.min() < min(tried.fitness[:20].min(), tried.fitness[:20].mean() - 0.07)
    row = results.leaderboard.set_index("pipeline").loc["noise"]
    assert row.accuracy_low < 1 / 7 < row.accuracy_high < row.tuning_score
    masks = results.masks.query("pipeline == 'noise'")
    assert masks.agreement.mean() < masks.chance_agreement.mean() + 0.15


def test_fitness_and_tuning_score_are_separate_columns_and_the_fitness_chooses(selected):
    results = load_results(selected)
    masks, tried = results.masks, results.candidates.dropna(subset="fitness")
    assert masks.fitness.to_numpy() == pytest.approx(0.98 * (1 - masks.tuning_score) + 0.02 * masks.kept / COLUMNS)
    by_row = results.leaderboard.set_index("pipeline").fitness.to_dict()
    assert by_row == pytest.approx(masks.groupby("pipeline").fitness.mean().to_dict())
    best = tried.groupby(["pipeline", "fold"]).fitness.min()
    assert masks.set_index(["pipeline", "fold"]).fitness.sort_index().to_numpy() == pytest.approx(best.to_numpy())


def test_only_a_jobs_chosen_mask_is_stored_and_none_stands_for_a_row(selected):
    for record in records(selected):
        assert is_mask(record.outcome.best_params["mask__keep"])
        assert not any(map(is_mask, record.outcome.history.params["mask__keep"]))
    kept = load_results(selected).masks.query("pipeline == 'noise'").kept
    (noise,) = (row for row in rows("leaderboard", selected) if row["pipeline"] == "noise")
    assert noise["best_params"] == {"mask__keep": f"{kept.min()} to {kept.max()} of {COLUMNS}"}


@pytest.fixture(scope="module")
def on_cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    sweep = {
        "datasets": {"faces": str(class_folders(folder / "faces", 10, ("anger", "happiness", "surprise")))},
        "protocol": {"subject_kfold": {"folds": 2, "inner_folds": 2}},
        "features": {"lbp": {"grid": 3}},
        "reduce": {"mask": {"units": "cells", "penalty": 0.3, "transfer": "v2"}},
        "classifiers": {"svm": {"C": [1, 8]}},
        "samplers": ["pso", "random"],
        "budget": 30,
        "runs": 2,
    }
    assert not run_jobs(folder / "out", sweep).failures
    return folder


def test_samplers_are_compared_by_their_fitness(on_cells):
    results = load_results(on_cells / "out")
    by_run = results.masks.groupby(["sampler", "seed"]).fitness.mean()
    for line in results.comparison.itertuples():
        assert (line.fitness_best, line.fitness_worst) == pytest.approx(
            by_run[line.sampler].agg(["min", "max"]).tolist()
        )
    (rival,) = results.comparison.query("sampler != focus").itertuples()
    assert np.sign(rival.fitness_effect) == np.sign((by_run[rival.sampler] - by_run[rival.focus]).sum())


def test_the_tables_of_masks_and_of_their_samplers_are_each_one_float(on_cells, tmp_path):
    latex = "".join(
        output(*command, on_cells / "out", "--format", "latex") for command in (["show", "masks"], ["compare"])
    )
    masks, *others = paper_tables(latex).values()
    assert len(others) == 2 and all(title in masks for title in ("Fitness", "Kept", "filter", r"\textbf"))
    assert "Agreement" in compiled(tmp_path, latex)


def test_the_first_answer_is_what_the_masks_gained(on_cells):
    results, (found,) = load_results(on_cells / "out"), headlines(read_boards([Store(on_cells / "out")])).values()
    own = results.masks[results.masks.sampler == results.comparison.focus[0]]
    assert [each.topic for each in found] == ["masks", "samplers", "pipelines"]
    assert f"{own.sampler.iloc[0]} keeps {own.kept.mean():.0f} of 9 cells" in found[0].answer
    assert f"test faces: {100 * own.over_all_kept.iloc[0]:+z.1f} points" in found[0].answer


def test_cells_are_drawn_on_the_mean_face(on_cells):
    (found,) = STUDIES["masks"].of(read_boards([Store(on_cells / "out")]))
    (drawing,), shares = drawings_of("masks", found), np.mean([line["mask"] for line in found[0].lines], axis=0)
    (face,), (discs,) = drawing.figure.axes[0].images, drawing.figure.axes[0].collections
    assert face.get_array().std() > 10 and discs.get_offsets()[5].tolist() == pytest.approx([5 / 6, 1 / 2])
    assert discs.get_widths() ** 2 == pytest.approx(shares * (0.7 / 3) ** 2)


def test_a_pipeline_with_a_mask_exports_and_predicts(on_cells):
    output("export", on_cells / "out", "--out", on_cells / "faces.model")
    model, photos = load_model(on_cells / "faces.model"), sorted((on_cells / "faces" / "surprise").iterdir())
    kept = mask_bits(model.description.best_params["mask__keep"])
    assert 0 < kept.sum() < 9 and np.array_equal(
        model.fitted.trunk[0].estimator.columns_, np.flatnonzero(np.repeat(kept, 59))
    )
    assert {each["label"] for each in rows("predict", on_cells / "faces.model", *photos)} == {"surprise"}


def plan_of(reduce, features="hog", **more):
    dataset = {"synthetic": {"people": 6, "takes": 1}, "protocol": {"subject_kfold": {"folds": 2}}}
    pipeline = {"features": features, "reduce": reduce, "classifier": "nearest"}
    with planned({"datasets": {"faces": dataset}, "pipelines": [pipeline], **more}, {}, ()) as (plan, _):
        return plan


def top_row(image):
    return image[0]


def corners(image):
    return image[::47, ::47]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "reduce", "offered"),
    [
        ("hog", "mask", 1764),
        ("hog", [{"pca": {"n_components": 7}}, "standardize", "mask"], 7),
        ("hog", ["pca", {"mask": {"units": 5}}], 5),
        ("gabor", {"mask": {"units": "Filters"}}, 40),
        (["hog", "gabor"], "mask", 1764 + 1440),
        (["hog", {"lbp": {"reduce": {"mask": {"units": "cells"}}}}], [], 36),
        (f"{__name__}:top_row", "mask", 48),
        ([f"{__name__}:top_row", f"{__name__}:corners"], "mask", 48 + 4),
        ({"pixels": {"size": 100}}, "mask", 10_000),
    ],
)
def test_planning_counts_the_units(features, reduce, offered):
    assert plan_of(reduce, features).jobs[0].pipeline.mask.offered == offered


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reduce", "more", "message"),
    [
        ("mask", {"samplers": "grid"}, "grid cannot try every mask .* ga"),
        ("mask", {"replay": True}, "replay: false"),
        ("mask", {"samplers": "cmaes"}, "up to 500 units.*units: 500"),
        ("mask", {"samplers": "tpe"}, "up to 100 units"),
        ("mask", {"features": {"pixels": {"size": 101}}}, "10,201 columns are above the limit.*groups"),
        (["pca", "mask"], {}, "depends on the fold.*groups"),
        ({"mask": {"units": "filters"}}, {}, "columns, cells, orientations"),
        ([{"pca": {"n_components": 7}}, {"mask": {"units": "cells"}}], {}, "not yet reduced"),
        ({"mask": {"units": 2000}}, {}, "only 1,764 columns"),
        ({"mask": {"penalty": 1}}, {}, "less than 1"),
        ({"mask": {"penalty": [0.1, 0.2]}}, {}, "penalty is not tuned"),
        (["mask", "mask"], {}, "several masks"),
    ],
)
def test_what_cannot_be_searched_is_refused_with_the_way_out(reduce, more, message):
    with pytest.raises(InputError, match=message):
        plan_of(reduce, **more)
