"""The tables that compare samplers: their cost, their scores over runs, and their ranks over tasks."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.analysis.samplers.findings import Findings, rank_values
from fer_bench.analysis.samplers.runs import FITNESS, TUNING, Runs
from fer_bench.analysis.samplers.sampler_ranks import SamplerRanks, ranks_over_tasks
from fer_bench.analysis.samplers.targets import NEAR
from fer_bench.analysis.wording import METRIC_NAMES, factor
from fer_bench.metrics.paired import LEVEL
from fer_bench.metrics.ranks import Ranking
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values


def comparison(boards: list[Board], focus: str | None = None, reference: str | None = None) -> Printout:
    """Each section's last note is its verdict."""
    found, printout = comparisons(boards, focus, reference), Printout([], [])
    over_tasks = ranks_over_tasks(found)
    for findings in map(Findings.of, found):
        rows = findings.values(over_tasks)
        printout.rows += rows
        printout.sections.append(_cost_section(findings, rows))
        if findings.compared.has_runs:
            printout.sections.append(_runs_section(findings, rows))
    if over_tasks:
        printout.sections.append(_tasks_section(over_tasks))
    return printout


def friedman_text(ranking: Ranking) -> str:
    return (
        f"Friedman p {'< 0.001' if ranking.p_value < 0.001 else f'= {ranking.p_value:.3f}'}, "
        f"critical difference {ranking.critical_difference:.2f}"
    )


def deciding_rankings(ranks: SamplerRanks) -> dict[str, Ranking]:
    """In tuning or fitness, and in the sweep's metric, by the words for those."""
    searching, metric = ranks.searched_by, ranks.metric
    return {searching: ranks.by_measure[searching], METRIC_NAMES[metric].words: ranks.by_measure[metric]}


def searched_for(runs: Runs) -> str:
    return "fitness" if runs.searched_by == FITNESS else "tuning score"


def _cost_section(findings: Findings, rows: list[dict[str, Any]]) -> Section:
    compared, _, verdict, _ = findings
    is_replayed, is_estimated = (any(row[key] for row in rows) for key in ("replayed", "alone_is_estimated"))
    unit, alone = "CPU s" + " (est.)" * is_replayed, " (est.)" * is_estimated
    columns = [
        tables.text("Sampler", "sampler"),
        tables.minor(tables.number("Evals", "evaluations")),
        tables.number(f"Search {unit}", "search_seconds", tables.seconds),
        Column("Speed-up", _speed_up, "speed_up"),
        tables.minor(tables.number(f"Alone{alone}", "speed_up_alone", lambda ratio: f"{factor(ratio)}x")),
        tables.interval(f"{METRIC_NAMES[compared.metric].title} gain", "difference", sign="+"),
        tables.high_first(tables.number("Success %", "success_rate", lambda share: f"{100 * share:.0f}")),
        tables.minor(tables.number("Exp. cost", "expected_proposals")),
        tables.minor(tables.number(f"Exp. {unit}", "expected_seconds", tables.seconds)),
    ]
    reference = compared.reference.row.plan
    legend = (
        f"Means per job, against {reference.sampler}, with 95% intervals. Speed-ups are in CPU time. A search shares "
        f"work between candidates; Alone is the {'estimated ' * is_estimated}speed-up with each one fitted by itself, "
        f"as papers do. Success is the share of searches that came within {100 * NEAR:g} points of the best "
        f"{searched_for(compared.focus.runs)} that any sampler found on their fold, and Exp. is the expected cost of "
        f"one success, in proposals or seconds.{' Replayed times are estimates.' * is_replayed}"
    )
    title = f"{reference.pipeline} on {compared.board.title}"
    return Section(title, columns, rows, [legend, verdict], dataset=reference.dataset, is_fitted=True)


def _runs_section(findings: Findings, rows: list[dict[str, Any]]) -> Section:
    compared, ranks, _, verdict = findings
    focus, metric = compared.focus.row, METRIC_NAMES[compared.metric]
    by_fitness = compared.focus.runs.searched_by == FITNESS
    best = "fitness, which is better when lower," if by_fitness else f"tuning {metric.words}"
    columns = [
        tables.text("Sampler", "sampler"),
        *(_measure_columns("Fitness", FITNESS) if by_fitness else _measure_columns("Tuning %", TUNING)),
        *_measure_columns(f"{metric.title} %", compared.metric),
        tables.p_value("People p", "people_p"),
    ]
    notes = [
        f"Mean ± standard deviation over {max(row['runs'] for row in rows)} runs, of the best {best} "
        f"and of the {metric.words} on the outer folds. p is Wilcoxon's signed-rank test "
        f"against {focus.plan.sampler}, and r its effect size, above 0 where {focus.plan.sampler} is ahead. Runs share "
        "their folds, so p speaks of the samplers' randomness. People p also resamples the test people, or images "
        f"if there are no ids, and so speaks of {metric.words} on new data. Each column of p has Holm's correction."
    ]
    if ranks:
        tests = ". In ".join(f"{words}: {friedman_text(each)}" for words, each in deciding_rankings(ranks).items())
        notes.append(f"Among the {len(ranks.samplers)} samplers with a budget and several runs, in {tests}.")
    title = f"Runs of {focus.plan.pipeline} on {compared.board.title}"
    return Section(title, columns, rows, [*notes, verdict], dataset=focus.plan.dataset, is_fitted=True)


def _measure_columns(title: str, measure: str) -> list[Column]:
    def shown(share: float) -> str:
        return f"{share:.4f}" if measure == FITNESS else f"{100 * share:.2f}"

    def mean_and_std(row: Values) -> str:
        known = [shown(value) for key in ("mean", "std") if (value := row[f"{measure}_{key}"]) is not None]
        return " ± ".join(known) or "-"

    spread = [
        Column(title, mean_and_std, f"{measure}_mean"),
        tables.minor(tables.number("Best", f"{measure}_best", shown)),
        tables.minor(tables.number("Worst", f"{measure}_worst", shown)),
    ]
    return [
        *(spread if measure == FITNESS else map(tables.high_first, spread)),
        tables.p_value("p", f"{measure}_p"),
        tables.number("r", f"{measure}_effect", "{:+.2f}".format),
    ]


def _tasks_section(ranks: SamplerRanks) -> Section:
    rows: list[dict[str, Any]] = [
        {"sampler": name, **rank_values(name, ranks.by_measure, ranks, "task_rank")} for name in ranks.samplers
    ]
    rows.sort(key=lambda row: row[f"{ranks.searched_by}_task_rank"])
    columns = [
        tables.text("Sampler", "sampler"),
        tables.number(f"{ranks.searched_by.capitalize()} rank", f"{ranks.searched_by}_task_rank", "{:.2f}".format),
        tables.number(f"{METRIC_NAMES[ranks.metric].title} rank", f"{ranks.metric}_task_rank", "{:.2f}".format),
    ]
    tests = [
        f"{'differ' if ranking.p_value < LEVEL else 'do not clearly differ'} in {measure} ({friedman_text(ranking)})"
        for measure, ranking in deciding_rankings(ranks).items()
    ]
    notes = [
        "Mean ranks, of which 1 is the best. A task is a pipeline on a data set. Grids are left out, having no budget.",
        f"Over {ranks.blocks} tasks, the samplers {', and '.join(tests)}.",
    ]
    return Section(f"Samplers over {ranks.blocks} tasks", columns, rows, notes, is_fitted=True)


def _speed_up(row: Values) -> str:
    if row["speed_up"] is None or row["sampler"] == row["reference"]:
        return "-" if row["speed_up"] is None else "1x"
    return tables.times(row["speed_up"], row["speed_up_low"], row["speed_up_high"])
