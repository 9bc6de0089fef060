"""The parts of feature selection: masks as text, their units, transfer functions, and samplers on one vector."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest

from fer_bench import catalog, features
from fer_bench.analysis.studies.masks import agreements
from fer_bench.core.masks import MaskSpace, abridged, count_kept, is_mask, mask_bits, mask_text
from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.core.traits import FeatureTraits
from fer_bench.estimators import ExactPCA, KernelSVM, Mask, UnitVariance
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import MIRRORED, ORIGINAL
from fer_bench.jobs import Component
from fer_bench.learners.chain.masked_svm import MaskedSVMEvaluator
from fer_bench.learners.chain.steps import Chain, Step
from fer_bench.learners.evaluator import Data, Sides
from fer_bench.pruners import FoldPruner
from fer_bench.samplers import GeneticSampler
from fer_bench.search.assembly import build_sampler
from fer_bench.search.loop import Search
from fer_bench.search.scorer import LabelMetric, Scorer, penalty_of
from fer_bench.search.transfer import S_SHAPED, V_SHAPED, MaskMaker


def masks_of(units, **options):
    return Range(kind="mask", mask=MaskSpace(unit="columns", offered=units, **options))


@given(st.lists(st.booleans(), min_size=1, max_size=70))
def test_a_mask_comes_back_from_its_text(bits):
    text = mask_text(np.array(bits))
    assert is_mask(text) and mask_bits(text).tolist() == bits and count_kept(text) == sum(bits)
    assert abridged(text) == f"{sum(bits)} of {len(bits)}" and not is_mask(abridged(text))


@given(st.integers(2, 12), st.integers(0, 30))
def test_groups_are_neighbours_of_nearly_equal_size(units, more):
    X = np.arange(units + more, dtype=float)[None]
    groups = [Mask(mask_text(np.arange(units) == unit), units).fit_transform(X)[0] for unit in range(units)]
    assert np.array_equal(np.concatenate(groups), X[0]) and np.ptp([len(each) for each in groups]) <= 1


def test_the_filter_is_scikit_learns(labelled):
    X, y = labelled
    assert np.array_equal(Mask(20).fit(X, y).columns_, SelectKBest(k=20).fit(X, y).get_support(indices=True))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gabor", {"grid": 4, "scales": 1}),
        ("lbp", {"grid": 3, "region": "mouth", "radius": 1}),
        ("lpq", {}),
        ("hog", {}),
        ("sift", {}),
        ("lgbp", {"size": 96, "sigma": 1, "grid": 3}),
        ("pixels", {"size": "8x12", "standardize": False}),
    ],
)
def test_a_cell_lies_where_its_columns_see_a_mark(name, options):
    entry, images = catalog.lookup("feature", name), np.full((2, 96, 96), 90, np.uint8)
    images[1, 70:76, 14:20] = np.random.default_rng(0).integers(256, size=(6, 6))
    (cells, *_), grid = (
        (layout := FeatureTraits.of(entry.make).layout(entry.defaults | options)).parts.values(),
        layout.grid,
    )
    plain, marked = entry.make(images, **options)
    change = np.bincount(cells.of(len(plain)), np.abs(marked - plain))
    assert len(change) == grid.rows * grid.columns and all(
        len(plain) % np.prod(each) == 0 for each in layout.parts.values()
    )
    row, column = np.divmod(np.arange(len(change)), grid.columns)
    down = grid.top + (np.average(row, weights=change) + 0.5) / grid.rows * (grid.bottom - grid.top)
    across = grid.left + (np.average(column, weights=change) + 0.5) / grid.columns * (grid.right - grid.left)
    assert (down, across) == pytest.approx((73 / 96, 17 / 96), abs=0.12)


def test_gabors_first_scale_is_the_bank_of_one_scale(faces):
    options, images = catalog.lookup("feature", "gabor").defaults, faces.images[:2]
    parts = FeatureTraits.of(features.gabor).layout(options).parts
    for part, kept, smaller in (
        ("scales", np.arange(5) == 0, {"scales": 1}),
        ("filters", np.arange(40) < 16, {"scales": 2}),
        ("orientations", np.arange(8) % 2 == 0, {"orientations": 4}),
    ):
        chosen = Mask(mask_text(kept), *parts[part]).fit_transform(features.gabor(images))
        assert chosen == pytest.approx(features.gabor(images, **smaller), abs=1e-5)


def test_transfer_functions_have_their_published_values():
    at_one = [each(np.array(1.0)) for each in (S_SHAPED | V_SHAPED).values()]
    assert at_one == pytest.approx([0.8808, 0.7311, 0.6225, 0.5826, 0.7899, 0.7616, 0.7071, 0.6391], abs=1e-4)


def test_an_s_shape_keeps_and_a_v_shape_flips_with_its_chance():
    at_one, middle = np.full(10_000, 0.6), np.full(10_000, 0.5)
    assert mask_bits(MaskMaker("threshold", [0]).mask_at(at_one)).all()
    assert mask_bits(MaskMaker("s2", [0]).mask_at(at_one)).mean() == pytest.approx(0.7311, abs=0.015)
    flipping = MaskMaker("v2", [0])
    best, _ = flipping.mask_at(at_one), flipping.tell(0.9)
    assert mask_bits(flipping.mask_at(middle)).mean() == pytest.approx(1 - 0.7616, abs=0.015)
    flipping.tell(0.1)
    assert flipping.mask_at(at_one) == best


def test_agreement_by_chance_is_that_of_random_masks():
    generator = np.random.default_rng(0)
    found, chance = np.mean(agreements([generator.permutation(30) < size for size in [5, 20] * 40]), axis=0)
    assert found == pytest.approx(chance, abs=0.01)
    assert agreements([np.array([1, 1, 0]), np.array([1, 0, 0])]) == [pytest.approx((1 / 2, 1 / 3))] * 2


class Matching:
    """The share of the units that are as in a pattern."""

    spare_core_seconds = 0.0
    pattern = np.arange(24) % 3 == 0

    def __call__(self, candidates):
        scores = [float(np.mean(mask_bits(each["keep"]) == self.pattern)) for each in candidates]
        return [CandidateScore("complete", each, without_penalty=each) for each in scores]

    def observe(self, score):
        pass


def climb(objective, lower, upper, seed):
    generator = np.random.default_rng(seed)
    best = generator.uniform(lower, upper)
    loss = objective(best)
    while True:
        point = np.where(generator.random(len(best)) < 0.1, generator.uniform(lower, upper), best)
        if (found := objective(point)) <= loss:
            best, loss = point, found


def searched(sampler, transfer="threshold", budget=400, journal=()):
    space = {"C": Range.parse({"int": [1, 5]}), "keep": masks_of(24)}
    made = build_sampler(Component(name=sampler), space, "C", budget, 0)
    search = Search(Matching(), space, made, mask_maker=MaskMaker(transfer, [0]))
    return list(search.run(budget, journal=journal)), search.history


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampler",
    [
        *("auto", "ga", "pso", "gwo", "woa", "de", "cmaes", "ssa", "ssa_recentred", f"{__name__}:climb"),
        "niapy.algorithms.basic:ParticleSwarmAlgorithm",
        "mealpy.swarm_based.GWO:OriginalGWO",
    ],
)
def test_an_optimiser_learns_a_mask(sampler):
    if sampler.startswith("mealpy"):
        pytest.importorskip("mealpy")
    history = searched(sampler, budget=600)[1]
    # Masks that have learned nothing match half of the pattern.
    assert history.proposals == 600 and np.mean(history.scores[-100:]) > 0.6


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_optunas_samplers_propose_masks(sampler):
    history = searched(sampler, budget=12)[1]
    assert len(set(history.params["keep"])) == 12 and history.params == searched(sampler, budget=12)[1].params


@pytest.mark.parametrize("transfer", ["s1", "v4"])
def test_a_resumed_search_draws_the_same_masks(transfer):
    batches, whole = searched("pso", transfer, 100)
    new, resumed = searched("pso", transfer, 100, batches[:3])
    assert len(new) == len(batches) - 3 and (resumed.params, resumed.fitness) == (whole.params, whole.fitness)


def test_the_genetic_algorithm_flips_bits():
    sampler, parents = GeneticSampler(crossover=0, mutation=1), np.full((20, 6), 0.9)
    sampler.categorical, sampler.in_mask = np.zeros(6, bool), np.arange(6) > 0
    sampler.start(parents, np.zeros(20))
    assert sampler.ask(np.random.default_rng(0))[:, 1:] == pytest.approx(0.1)


def masked_svm(X, y, before=(), variants=(ORIGINAL,)):
    """Its last split holds faces that the first does not. A variant's row is its face's, reversed."""

    def rows(side):
        return np.where(side.variant_numbers[:, None], X[side.faces, ::-1], X[side.faces])

    space = {"mask__keep": masks_of(6, penalty=0.5), "svm__C": Range.parse([1, 8])}
    chain = Chain([], [*before, Step("mask", Mask(units=6)), Step("", UnitVariance()), Step("svm", KernelSVM())])
    inner = np.random.default_rng(0).permutation(len(y))[20:]
    sides = [(np.delete(inner, np.s_[at::3]), inner[at::3]) for at in range(3)] + [(inner, np.arange(len(y)))]
    splits = [(Samples.of(train, variants), Samples.of(test)) for train, test in sides]
    data = Data(lambda train, test: Sides(rows(train), rows(test)), lambda side: y[side.faces])
    return MaskedSVMEvaluator(chain, data, splits, space=space), space


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gamma": "auto"},
        {"gamma": 4},
        {"gamma": 2000},
        {"kernel": "linear"},
        {"class_weight": "balanced"},
        {"cache_size": 0.01},
    ],
)
@pytest.mark.parametrize("made", [{}, {"before": [Step("pca", ExactPCA(12))]}, {"variants": (ORIGINAL, MIRRORED)}])
def test_shared_fits_predict_as_plain_ones(labelled, options, made):
    evaluator, settings = masked_svm(*labelled, **made)[0], {f"svm__{name}": value for name, value in options.items()}
    # The two round differently, so each may stop anywhere within the tolerance, and a face may lie that near a border.
    settings |= {"svm__C": 8, "svm__tol": 1e-5}
    candidates = [{"mask__keep": mask_text(np.arange(6) < kept), **settings} for kept in (1, 4)]
    for split in (0, 2, 3):
        (train, test), labels = evaluator.data.inputs(*evaluator.splits[split]), evaluator.labels(split).train
        for candidate, shared in zip(candidates, evaluator.predictions(split, candidates), strict=True):
            assert np.array_equal(shared, evaluator.chain.fitted(candidate, train, labels).predict(test).classes)


def test_an_empty_mask_fails_and_a_pruner_goes_by_the_fitness(labelled):
    evaluator, space = masked_svm(*labelled)
    scorer = Scorer(evaluator, LabelMetric("accuracy"), 3, FoldPruner(), penalty=penalty_of(space))
    nothing, few, everything = ({"mask__keep": mask_text(np.arange(6) < kept), "svm__C": 8} for kept in (0, 2, 6))
    empty, leader = scorer([nothing, few])
    assert empty.state == "failed" and "keeps nothing" in empty.reason
    assert 1 - leader.value == pytest.approx(0.5 * (1 - leader.without_penalty) + 0.5 * 2 / 6)
    scorer.observe(leader)
    assert scorer([everything])[0].state == "stopped"
