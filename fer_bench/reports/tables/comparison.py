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
from fer_bench.reports.tables import NO_VALUE, Column, Printout, Section, Values, captions

_SAMPLER = tables.text("Sampler", "sampler")


def comparison(boards: list[Board], focus: str | None = None, reference: str | None = None) -> Printout:
    """For each pipeline, its scores over runs if it has several, and its cost. Then the ranks over tasks."""
    found, printout = comparisons(boards, focus, reference), Printout([], [])
    over_tasks = ranks_over_tasks(found)
    for findings in map(Findings.of, found):
        rows = findings.values(over_tasks)
        printout.rows += rows
        if findings.compared.has_runs:
            printout.sections.append(_runs_section(findings, rows))
        printout.sections.append(_cost_section(findings, rows))
    if over_tasks:
        printout.sections.append(_tasks_section(over_tasks, boards[0].rows[0].sweep.name))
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
    compared, board, metric = findings.compared, findings.compared.board, METRIC_NAMES[findings.compared.metric]
    reference = compared.reference.row.plan
    is_replayed, is_estimated = (any(row[key] for row in rows) for key in ("replayed", "alone_is_estimated"))
    unit = "CPU s" + " (est.)" * is_replayed
    alone = tables.explained(
        tables.number("Alone" + " (est.)" * is_estimated, "speed_up_alone", lambda ratio: f"{factor(ratio)}x"),
        f"A search shares work between candidates; Alone is the {'estimated ' * is_estimated}speed-up with each one "
        "fitted by itself, as papers do.",
    )
    success = tables.explained(
        tables.high_first(tables.number("Success %", "success_rate", lambda share: f"{100 * share:.0f}")),
        f"Success is the share of searches that came within {100 * NEAR:g} points of the best "
        f"{searched_for(compared.focus.runs)} that any sampler found on their fold.",
    )
    expected = [
        tables.explained(tables.minor(column), "Exp. is the expected cost of one success, in proposals or seconds.")
        for column in (
            tables.number("Exp. cost", "expected_proposals"),
            tables.number(f"Exp. {unit}", "expected_seconds", tables.seconds),
        )
    ]
    seconds = tables.number(f"Search {unit}", "search_seconds", tables.seconds)
    costs = [
        tables.explained(tables.number("Evals", "evaluations"), captions.EVALS)._replace(is_minor=True),
        tables.with_best(seconds, [row for row in rows if row["proposals"]], low_is_good=True),
        tables.explained(
            Column("Speed-up", _speed_up, "speed_up"),
            f"Costs are means per fold. Speed-up and Gain are against {reference.sampler}, with 95% intervals.",
        ),
        tables.with_best(success, rows)._replace(is_minor=True),
        alone._replace(is_minor=True),
        *expected,
    ]
    scores = [
        tables.with_best(
            tables.share(f"{metric.title} %", compared.reference.row.scores.name_of(compared.metric)), rows
        ),
        tables.interval("Gain", "difference", sign="+"),
    ]
    return Section(
        f"{reference.pipeline} on {board.title}",
        [_SAMPLER, *tables.grouped("Test faces", scores), *tables.grouped("Search", costs)],
        rows,
        [*(["Replayed times are estimates."] if is_replayed else []), *captions.protocol_notes(board)],
        reference.dataset,
        is_fitted=True,
        answer=findings.cost_verdict,
        caption=(
            f"The cost of tuning {reference.pipeline} with each sampler, and the test {metric.words} that it gives, "
            f"on {captions.tested_on(board)}. Gain is in points."
        ),
        label=captions.label(board, "cost", reference.pipeline),
    )


def _runs_section(findings: Findings, rows: list[dict[str, Any]]) -> Section:
    compared, ranks, board = findings.compared, findings.over_runs, findings.compared.board
    focus, metric, runs = compared.focus.row.plan, METRIC_NAMES[compared.metric], max(row["runs"] for row in rows)
    searched_by = compared.focus.runs.searched_by
    best = "fitness, which is better when lower" if searched_by == FITNESS else f"tuning {metric.words}"
    people_p = tables.explained(
        tables.p_value("People p", "people_p"),
        "Runs share their folds, so p speaks of the samplers' randomness. People p also resamples the test people, or "
        f"images if there are no ids, and so speaks of {metric.words} on new data.",
    )
    # A sampler whose seeds gave identical searches has fewer runs than a caption says.
    has_fewer = any(each.runs.is_random and len(each.runs) < runs for each in compared.results)
    searching = _measure_columns(findings, searched_by, rows)
    testing = [*_measure_columns(findings, compared.metric, rows), people_p]
    columns = [
        _SAMPLER,
        *([tables.number("Runs", "runs")] if has_fewer else []),
        *tables.grouped("Fitness" if searched_by == FITNESS else "Tuning %", searching),
        *tables.grouped(f"Test {metric.words} %", testing),
    ]
    notes = []
    if ranks:
        tests = ". In ".join(f"{words}: {friedman_text(each)}" for words, each in deciding_rankings(ranks).items())
        notes.append(f"Among the {len(ranks.samplers)} samplers with a budget and several runs, in {tests}.")
    return Section(
        f"{runs} runs of {focus.pipeline} on {board.title}",
        columns,
        rows,
        [*notes, *captions.protocol_notes(board)],
        focus.dataset,
        is_fitted=True,
        answer=findings.runs_verdict,
        caption=(
            f"Samplers over {runs} runs of {focus.pipeline} on {captions.tested_on(board)}: the mean and standard "
            f"deviation of the best {best}, and of the {metric.words} on the outer test folds."
        ),
        label=captions.label(board, "runs", focus.pipeline),
    )


def _measure_columns(findings: Findings, measure: str, rows: list[dict[str, Any]]) -> list[Column]:
    """A paper tests how well a sampler searched over its runs, and the test score over people alone."""
    focus, is_low = findings.compared.focus.row.plan.sampler, measure == FITNESS

    def shown(share: float) -> str:
        return f"{share:.4f}" if is_low else f"{100 * share:.2f}"

    def mean_and_std(row: Values) -> str:
        known = [shown(value) for key in ("mean", "std") if (value := row[f"{measure}_{key}"]) is not None]
        return " ± ".join(known) or NO_VALUE

    def wins_ties_losses(row: Values) -> str:
        counts = [row[f"{measure}_{key}"] for key in ("wins", "ties", "losses")]
        return NO_VALUE if None in counts else "/".join(map(str, counts))

    spread = [
        tables.with_best(Column("Mean ± SD", mean_and_std, f"{measure}_mean"), rows, is_low),
        tables.minor(tables.number("Best", f"{measure}_best", shown)),
        tables.minor(tables.number("Worst", f"{measure}_worst", shown)),
    ]
    rank = tables.explained(_rank("Rank", f"{measure}_rank", rows), "Rank is Friedman's mean over the runs.")
    p_value = tables.explained(
        tables.p_value("p", f"{measure}_p"),
        f"p is Wilcoxon's signed-rank test against {focus}, without tied runs; each column of p has Holm's correction.",
    )
    tally = tables.explained(
        Column("W/T/L", wins_ties_losses, f"{measure}_wins"),
        f"W/T/L counts the runs that the row's sampler won, tied and lost against {focus}.",
    )
    effect = tables.explained(
        tables.number("Focus r", f"{measure}_effect", "{:+.2f}".format),
        f"Focus r is the effect size in favour of {focus}, which gets +1 for winning every run that is not tied.",
    )
    return [
        *(spread if is_low else map(tables.high_first, spread)),
        *([rank] if findings.over_runs else []),
        p_value if measure in (FITNESS, TUNING) else tables.minor(p_value),
        tables.minor(tally),
        tables.minor(effect),
    ]


def _rank(title: str, key: str, rows: list[dict[str, Any]]) -> Column:
    return tables.with_best(tables.number(title, key, "{:.2f}".format), rows, low_is_good=True)


def _tasks_section(ranks: SamplerRanks, sweep: str) -> Section:
    rows: list[dict[str, Any]] = [
        {"sampler": name, **rank_values(name, ranks.by_measure, ranks, "task_rank")} for name in ranks.samplers
    ]
    rows.sort(key=lambda row: row[f"{ranks.searched_by}_task_rank"])
    columns = [
        _SAMPLER,
        _rank(f"{ranks.searched_by.capitalize()} rank", f"{ranks.searched_by}_task_rank", rows),
        _rank(f"{METRIC_NAMES[ranks.metric].title} rank", f"{ranks.metric}_task_rank", rows),
    ]
    tests = [
        f"{'differ' if ranking.p_value < LEVEL else 'do not clearly differ'} in {measure} ({friedman_text(ranking)})"
        for measure, ranking in deciding_rankings(ranks).items()
    ]
    found = f"Over {ranks.blocks} tasks, the samplers {', and '.join(tests)}."
    return Section(
        f"Samplers over {ranks.blocks} tasks",
        columns,
        rows,
        ["A task is a pipeline on a data set. Rank 1 is the best. Grids are left out, having no budget."],
        is_fitted=True,
        answer=found,
        caption=f"Friedman's mean ranks of the samplers. {found}",
        label=f"{sweep} ranks",
    )


def _speed_up(row: Values) -> str:
    if row["speed_up"] is None or row["sampler"] == row["reference"]:
        return NO_VALUE if row["speed_up"] is None else "1x"
    return tables.times(row["speed_up"], row["speed_up_low"], row["speed_up_high"])
