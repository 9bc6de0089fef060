"""The tables that compare samplers: their cost, their scores over runs, and their ranks over tasks."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.comparison import Comparison, SamplerResult, comparisons
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.runs import BySeed, Spread
from fer_bench.analysis.sampler_ranks import SamplerRanks, ranks_over_runs, ranks_over_tasks
from fer_bench.analysis.targets import NEAR, Cost
from fer_bench.metrics.paired import LEVEL
from fer_bench.metrics.ranks import Ranking, SignedRanks
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values
from fer_bench.reports.verdicts import SAME_PACE, cost_verdict, factor, runs_verdict


def comparison(boards: list[Board], focus: str | None = None, reference: str | None = None) -> Printout:
    """Each section's last note is its verdict."""
    found, printout = comparisons(boards, focus, reference), Printout([], [])
    over_tasks = ranks_over_tasks(found)
    for compared in found:
        over_runs = ranks_over_runs(compared)
        verdicts = [cost_verdict(compared), *([runs_verdict(compared)] if compared.has_runs else [])]
        rows = [
            _cost_values(each, compared)
            | _run_values(each)
            | _rank_values(each.row.plan.sampler, over_runs, "rank")
            | _rank_values(each.row.plan.sampler, over_tasks, "task_rank")
            | {"verdict": " ".join(verdicts)}
            for each in compared.results
        ]
        printout.rows += rows
        printout.sections.append(_cost_section(compared, rows, verdicts[0]))
        if compared.has_runs:
            printout.sections.append(_runs_section(compared, rows, over_runs, verdicts[1]))
    if over_tasks:
        printout.sections.append(_tasks_section(over_tasks))
    return printout


def friedman_text(ranking: Ranking) -> str:
    return (
        f"Friedman p {'< 0.001' if ranking.p_value < 0.001 else f'= {ranking.p_value:.3f}'}, "
        f"critical difference {ranking.critical_difference:.2f}"
    )


def _cost_values(result: SamplerResult, compared: Comparison) -> dict[str, Any]:
    row, numbers, arrivals = result.row, result.row.numbers(), result.arrivals
    shown = ("proposals", "evaluations", "search_seconds", "search_wall_seconds", "alone_seconds", "tuning_accuracy")
    clock: Cost = "seconds"
    return {
        **row.names(),
        "reference": compared.reference.row.plan.sampler,
        "focus": compared.focus.row.plan.sampler,
        "replayed": row.is_replayed,
        "alone_is_estimated": row.alone_is_estimated,
        **{key: numbers[key] for key in shown},
        **interval_values("accuracy", row.scores.accuracy),
        "compared_seconds": result.seconds,
        "speed_up": result.speed_up,
        "speed_up_alone": result.speed_up_alone,
        **interval_values("difference", result.difference),
        "jobs_near": arrivals.successes,
        "jobs_paired": len(row.jobs),
        "success_rate": arrivals.successes / len(row.jobs),
        "expected_proposals": arrivals.expected("proposals"),
        "expected_seconds": arrivals.expected(clock),
        "seconds_to_near": arrivals.median(clock),
        "evaluations_to_near": arrivals.median("evaluations"),
    }


def _run_values(result: SamplerResult) -> dict[str, Any]:
    tests = result.against_focus
    return {
        "runs": len(result.runs),
        **_measure_values("tuning", result.runs.tuning, tests.tuning if tests else None),
        **_measure_values("accuracy", result.runs.accuracy, tests.accuracy if tests else None),
        **interval_values("focus_lead", tests.people if tests else None),
        "people_p": tests.people.p_value if tests else None,
    }


def _measure_values(measure: str, scores: BySeed, test: SignedRanks | None) -> dict[str, float | None]:
    values = Spread.of(scores)._asdict() if scores else dict.fromkeys(Spread._fields)
    values |= {"p": test.p_value if test else None, "effect": test.effect if test else None}
    return {f"{measure}_{name}": value for name, value in values.items()}


def _rank_values(sampler: str, ranks: SamplerRanks | None, key: str) -> dict[str, float | None]:
    if ranks is None or sampler not in ranks.samplers:
        return {f"tuning_{key}": None, f"accuracy_{key}": None}
    at = ranks.samplers.index(sampler)
    return {
        f"tuning_{key}": float(ranks.tuning.mean_ranks[at]),
        f"accuracy_{key}": float(ranks.accuracy.mean_ranks[at]),
    }


def _cost_section(compared: Comparison, rows: list[dict[str, Any]], verdict: str) -> Section:
    is_replayed, is_estimated = (any(row[key] for row in rows) for key in ("replayed", "alone_is_estimated"))
    unit, alone = ("CPU s" if compared.in_cpu_time else "s") + " (est.)" * is_replayed, " (est.)" * is_estimated
    columns = [
        tables.text("Sampler", "sampler"),
        tables.minor(tables.number("Evals", "evaluations")),
        tables.number(f"Search {unit}", "compared_seconds", tables.seconds),
        tables.number("Speed-up", "speed_up", _speed_up),
        tables.number(f"Alone{alone}", "speed_up_alone", _speed_up),
        tables.interval("Accuracy gain", "difference", sign="+"),
        tables.high_first(tables.number("Success %", "success_rate", lambda share: f"{100 * share:.0f}")),
        tables.number("Exp. cost", "expected_proposals"),
        tables.minor(tables.number(f"Exp. {unit}", "expected_seconds", tables.seconds)),
    ]
    reference = compared.reference.row.plan
    legend = (
        f"Means per job, against {reference.sampler}. A search shares work between candidates; Alone is the "
        f"{'estimated ' * is_estimated}speed-up with each one fitted by itself, as papers do. A job succeeds when it "
        f"comes within {100 * NEAR:g} points of {reference.sampler}'s best tuning score, and Exp. is the expected cost "
        f"of one success, in proposals or seconds.{' Replayed times are estimates.' * is_replayed}"
    )
    title = f"{reference.pipeline} on {compared.board.title}"
    return Section(title, columns, rows, [legend, verdict], dataset=reference.dataset, is_fitted=True)


def _runs_section(
    compared: Comparison, rows: list[dict[str, Any]], ranks: SamplerRanks | None, verdict: str
) -> Section:
    focus = compared.focus.row
    columns = [
        tables.text("Sampler", "sampler"),
        *_measure_columns("Tuning %", "tuning"),
        *_measure_columns("Accuracy %", "accuracy"),
        tables.p_value("People p", "people_p"),
    ]
    notes = [
        f"Mean ± standard deviation over {max(row['runs'] for row in rows)} runs, of the best tuning "
        f"{focus.metric.replace('_', ' ')} and of the accuracy on the outer folds. p is Wilcoxon's signed-rank test "
        f"against {focus.plan.sampler}, and r its effect size, above 0 where {focus.plan.sampler} is ahead. Runs share "
        "their folds, so p speaks of the samplers' randomness. People p also resamples the test people, or images "
        "if there are no ids, and so speaks of accuracy on new data. Each column of p has Holm's correction."
    ]
    if ranks:
        notes.append(
            f"Among the {len(ranks.samplers)} samplers with a budget and several runs, in tuning: "
            f"{friedman_text(ranks.tuning)}. In accuracy: {friedman_text(ranks.accuracy)}."
        )
    title = f"Runs of {focus.plan.pipeline} on {compared.board.title}"
    return Section(title, columns, rows, [*notes, verdict], dataset=focus.plan.dataset, is_fitted=True)


def _measure_columns(title: str, measure: str) -> list[Column]:
    def percent(share: float) -> str:
        return f"{100 * share:.2f}"

    def mean_and_std(row: Values) -> str:
        known = [percent(value) for key in ("mean", "std") if (value := row[f"{measure}_{key}"]) is not None]
        return " ± ".join(known) or "-"

    return [
        tables.high_first(Column(title, mean_and_std, f"{measure}_mean")),
        tables.minor(tables.high_first(tables.number("Best", f"{measure}_best", percent))),
        tables.minor(tables.high_first(tables.number("Worst", f"{measure}_worst", percent))),
        tables.p_value("p", f"{measure}_p"),
        tables.number("r", f"{measure}_effect", "{:+.2f}".format),
    ]


def _tasks_section(ranks: SamplerRanks) -> Section:
    rows: list[dict[str, Any]] = [
        {"sampler": name, **_rank_values(name, ranks, "task_rank")} for name in ranks.samplers
    ]
    rows.sort(key=lambda row: row["tuning_task_rank"])
    columns = [
        tables.text("Sampler", "sampler"),
        tables.number("Tuning rank", "tuning_task_rank", "{:.2f}".format),
        tables.number("Accuracy rank", "accuracy_task_rank", "{:.2f}".format),
    ]
    findings = [
        f"{'differ' if ranking.p_value < LEVEL else 'do not clearly differ'} in {measure} ({friedman_text(ranking)})"
        for measure, ranking in (("tuning", ranks.tuning), ("accuracy", ranks.accuracy))
    ]
    notes = [
        "Mean ranks, of which 1 is the best. A task is a pipeline on a data set. Grids are left out, having no budget.",
        f"Over {ranks.blocks} tasks, the samplers {', and '.join(findings)}.",
    ]
    return Section(f"Samplers over {ranks.blocks} tasks", columns, rows, notes, is_fitted=True)


def _speed_up(ratio: float) -> str:
    return f"{factor(1 / ratio)}x slower" if ratio <= 1 / SAME_PACE else f"{factor(ratio)}x"
