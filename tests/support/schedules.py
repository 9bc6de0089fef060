"""Searching a toy surface, on a clock by which each new candidate takes a second."""

from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.search.assembly import function_sampler
from fer_bench.search.loop import MAX_PROPOSALS, Search

BUDGET = 120
SPACE = {name: Range.parse({"float": [-5, 5]}) for name in "xy"}


class Terraces:
    """A bowl with level steps, as accuracies have."""

    spare_core_seconds = 0

    def __init__(self):
        self.seconds = 0

    def __call__(self, candidates):
        self.seconds += len(candidates)
        return [
            CandidateScore("complete", -round(sum((at - 1) ** 2 for at in each.values()), 1)) for each in candidates
        ]

    def observe(self, score):
        pass


def search_by(sampler, space=SPACE):
    scorer = Terraces()
    search = Search(scorer, space, sampler)
    search._wall_seconds = lambda: scorer.seconds
    return search


def searched(optimiser, options=None, seed=0, seconds=None):
    budget = None if seconds else BUDGET
    search = search_by(function_sampler(optimiser, options or {}, SPACE, budget, seed))
    list(search.run(budget or MAX_PROPOSALS, seconds))
    return search.history
