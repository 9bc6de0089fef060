"""What a comparison of samplers found, as lines of the frame `comparison`."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.samplers.comparison import Comparison, SamplerResult
from fer_bench.analysis.samplers.runs import FITNESS, Spread
from fer_bench.analysis.samplers.sampler_ranks import SamplerRanks, ranks_over_runs
from fer_bench.analysis.samplers.verdicts import cost_verdict, runs_verdict


class Findings(NamedTuple):
    compared: Comparison
    over_runs: SamplerRanks | None
    cost_verdict: str
    # Empty unless a sampler has several runs.
    runs_verdict: str

    @classmethod
    def of(cls, compared: Comparison) -> "Findings":
        of_runs = runs_verdict(compared) if compared.has_runs else ""
        return cls(compared, ranks_over_runs(compared), cost_verdict(compared), of_runs)

    def values(self, over_tasks: SamplerRanks | None) -> list[dict[str, Any]]:
        """A line for each sampler."""
        return [
            _cost_values(each, self.compared)
            | _run_values(each)
            | rank_values(each.row.plan.sampler, each.runs.scores, self.over_runs, "rank")
            | rank_values(each.row.plan.sampler, each.runs.scores, over_tasks, "task_rank")
            | {"verdict": f"{self.cost_verdict} {self.runs_verdict}".rstrip()}
            for each in self.compared.results
        ]


def _cost_values(result: SamplerResult, compared: Comparison) -> dict[str, Any]:
    row, numbers, arrivals = result.row, result.row.numbers(), result.arrivals
    shown = ("proposals", "evaluations", "search_seconds", "search_wall_seconds", "alone_seconds", "tuning_score")
    return {
        **row.names(),
        "reference": compared.reference.row.plan.sampler,
        "focus": compared.focus.row.plan.sampler,
        "replayed": row.is_replayed,
        "alone_is_estimated": row.alone_is_estimated,
        **{key: numbers[key] for key in shown},
        "metric": row.metric,
        **interval_values("accuracy", row.scores.accuracy),
        **interval_values(row.scores.name_of(row.metric), row.scores.of(row.metric)),
        "compared_seconds": row.spent.search_seconds,
        **interval_values("speed_up", result.speed_up),
        **interval_values("speed_up_alone", result.speed_up_alone),
        **interval_values("difference", result.difference),
        "jobs_near": arrivals.successes,
        "jobs_paired": len(arrivals.by_job),
        "success_rate": arrivals.successes / len(arrivals.by_job),
        "expected_proposals": arrivals.expected("proposals"),
        "expected_seconds": arrivals.expected("seconds"),
        "seconds_to_near": arrivals.median("seconds"),
        "evaluations_to_near": arrivals.median("evaluations"),
    }


def _run_values(result: SamplerResult) -> dict[str, Any]:
    tests, values = result.against_focus, dict[str, Any](runs=len(result.runs), seeds=result.runs.seeds)
    for measure, scores in result.runs.scores.items():
        test = tests.over_runs[measure] if tests else None
        found = Spread.of(scores, low_is_good=measure == FITNESS)._asdict() if scores else dict.fromkeys(Spread._fields)
        found |= {"p": test.p_value if test else None, "effect": test.effect if test else None}
        # The test is from the focus's side, and the counts are from this sampler's.
        tally = (test.losses, test.ties, test.wins) if test else (None, None, None)
        found |= dict(zip(("wins", "ties", "losses"), tally, strict=True))
        values |= {f"{measure}_{name}": value for name, value in found.items()}
    people = tests.people if tests else None
    return values | interval_values("focus_lead", people) | {"people_p": people.p_value if people else None}


def rank_values(sampler: str, measures: Iterable[str], ranks: SamplerRanks | None, key: str) -> dict[str, Any]:
    def rank(measure: str) -> float | None:
        if ranks is None or sampler not in ranks.samplers or measure not in ranks.by_measure:
            return None
        return float(ranks.by_measure[measure].mean_ranks[ranks.samplers.index(sampler)])

    return {f"{measure}_{key}": rank(measure) for measure in measures}
