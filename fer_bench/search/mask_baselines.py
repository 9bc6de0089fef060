"""What a searched mask has to beat: keeping everything, a random mask, and a univariate filter."""

from collections.abc import Sequence

import numpy as np

from fer_bench.core.masks import count_kept, mask_bits, mask_text
from fer_bench.core.ranges import Range
from fer_bench.learners.candidates import Candidate, mask_name
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.interface import Learner
from fer_bench.results.predictions import ALL_KEPT, FILTERED, RANDOM_MASK, PredictionSet
from fer_bench.samplers import AutoSampler
from fer_bench.search.loop import Search
from fer_bench.search.scorer import Measure, Scorer
from fer_bench.search.studies import distributions

# For the other parameters of each baseline. Those chosen with the searched mask would favour that mask.
BASELINE_PROPOSALS = 40


def baseline_predictions(
    learner: Learner, chosen: Candidate, evaluator: Evaluator, measure: Measure, seed: Sequence[int]
) -> dict[str, PredictionSet]:
    """Of the evaluator's last split, which is the outer one. Tuning reads only the inner folds before it.

    The random mask and the filter keep as many units as `chosen` does. One that cannot be fitted is left out.
    """
    if (name := mask_name(learner.space)) is None:
        return {}
    generator, outer, found = np.random.default_rng(seed), len(evaluator.splits) - 1, {}
    shuffled = mask_text(generator.permutation(mask_bits(chosen[name])))
    for baseline, keep in ((ALL_KEPT, None), (RANDOM_MASK, shuffled), (FILTERED, count_kept(chosen[name]))):
        space = {**learner.space, name: Range(kind="choice", choices=[keep])}
        sampler = AutoSampler(
            distributions(space), learner.cheap_parameter, BASELINE_PROPOSALS, int(generator.integers(2**32))
        )
        search = Search(Scorer(evaluator, measure, outer), space, sampler, unused=learner.unused)
        for _ in search.run(BASELINE_PROPOSALS):
            pass
        if (best := search.history.best_position()) is not None:
            predicted = evaluator.predict(outer, search.history.candidate(best))
            found[baseline] = PredictionSet.of(evaluator.splits[outer][1].faces, np.asarray(predicted.classes, int))
    return found
