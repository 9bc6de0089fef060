"""The leaderboard."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from fer_bench.metrics.paired import tied_with_first
from fer_bench.reports import tables
from fer_bench.reports.boards import Board, Standing
from fer_bench.reports.tables import Column, Section, Table, Values


def leaderboard(boards: list[Board]) -> Table:
    several = len({each.store.folder for board in boards for each in board.standings}) > 1
    sections = [_section(board, several) for board in boards]
    rows = [row for section in sections for row in section.rows]
    overall = _mean_ranks(sections)
    ranks = {(row["pipeline"], row["sampler"]): row["mean_rank"] for row in overall.rows}
    for row in rows:
        row["mean_rank"] = ranks.get((row["pipeline"], row["sampler"]))
    return Table([*sections, overall] if overall.rows else sections, rows)


def _section(board: Board, several_sweeps: bool) -> Section:
    ranked = board.complete
    accuracies = [round(each.figures["accuracy"], 12) for each in ranked]
    ties = tied_with_first([each.tally for each in ranked]) if ranked else []
    rows = [
        each.keys
        | {
            "sweep": each.manifest.name,
            "rank": 1 + accuracies.index(accuracies[at]) if each.complete else None,
            "tied_with_best": ties[at] if each.complete else None,
            "jobs_done": len(each.finished),
            "jobs": len(each.plan.job_ids),
        }
        | each.figures
        for at, each in enumerate(board.standings)
    ]
    columns = [
        Column("Rank", _rank, "rank"),
        *([tables.text("Sweep", "sweep")] if several_sweeps else []),
        tables.text("Pipeline", "pipeline"),
        tables.text("Sampler", "sampler"),
        tables.interval("Accuracy %", "accuracy"),
        *([tables.number("Unseen %", "accuracy_unseen", tables.percent)] if rows[0]["seen_in_training"] else []),
        tables.minor(tables.interval("Balanced %", "balanced_accuracy")),
        tables.minor(tables.interval("Macro-F1 %", "macro_f1")),
        *([tables.number("EER %", "equal_error_rate", tables.percent)] if board.standings[0].data.identity else []),
        tables.number("Evals", "evaluations"),
        tables.number("Search s", "search_seconds", tables.seconds),
        tables.minor(tables.number("Fit s", "fit_seconds", tables.seconds)),
        Column("Best parameters", lambda row: tables.parameters(row["best_params"])),
    ]
    return Section(board.title, columns, rows, _notes(board.standings[0], rows))


def _rank(row: Values) -> str:
    if row["rank"] is None:
        return f"({row['jobs_done']}/{row['jobs']})"
    return f"{row['rank']}{'*' if row['tied_with_best'] else ''}"


def _notes(first: Standing, rows: list[dict[str, Any]]) -> list[str]:
    data = first.data
    unit = "subjects" if data.subjects else "images, with near-duplicates together"
    notes = [
        f"{data.images:,} images, {len(data.classes)} classes; chance is {rows[0]['chance']:.1%}. "
        f"95% intervals resample {unit}. Costs are means per job."
    ]
    if len(rows) > 1 and rows[0]["rank"]:
        notes.append("Rows with * cannot be told from the best (paired test, Holm-corrected).")
    if any(row["rank"] is None for row in rows):
        notes.append("Rows with jobs missing are not ranked, and their figures cover the finished jobs alone.")
    if first.plan.leaks:
        notes.append(
            "This protocol lets one person be in training and test, so it does not measure accuracy on new people."
        )
    if seen := rows[0]["seen_in_training"]:
        notes.append(f"{seen:,} test predictions are of images that also occur in training; Unseen leaves them out.")
    if data.placements:
        notes.append(
            f"Faces were placed by: {', '.join(f'{how} {count:,}' for how, count in data.placements.items())}."
        )
    if data.skipped:
        notes.append(f"Skipped files: {data.skipped:,}. `fer-bench data check` lists them.")
    edges, failing = defaultdict(list), []
    for row in rows:
        name = f"{row['pipeline']} / {row['sampler']}"
        for parameter in row["on_edge"]:
            edges[tables.short_names(list(row["best_params"]))[parameter]].append(name)
        if row["failed_candidates"]:
            failing.append(row)
    notes += [f"The best {parameter} is on its range's edge for {_some(names)}." for parameter, names in edges.items()]
    if failing:
        names = [f"{row['pipeline']} / {row['sampler']}" for row in failing]
        notes.append(f"Some candidates could not be fitted for {_some(names)}: {failing[0]['failure']}.")
    return notes


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _mean_ranks(sections: list[Section]) -> Section:
    """Over each data set's first protocol that does not leak, among the rows that all of those have."""
    by_dataset: dict[str, dict[tuple[str, str], float]] = {}
    for section in sections:
        scores = {
            (row["pipeline"], row["sampler"]): round(row["accuracy"], 12) for row in section.rows[::-1] if row["rank"]
        }
        if scores and not section.rows[0]["leaks"]:
            by_dataset.setdefault(section.rows[0]["dataset"], scores)
    common = [key for key in next(iter(by_dataset.values()), {}) if all(key in each for each in by_dataset.values())]

    def rank(key: tuple[str, str], scores: dict[tuple[str, str], float]) -> float:
        return 0.5 + sum((scores[other] > scores[key]) + (scores[other] == scores[key]) / 2 for other in common)

    rows: list[dict[str, Any]] = [
        {"pipeline": key[0], "sampler": key[1], "mean_rank": fmean(rank(key, each) for each in by_dataset.values())}
        for key in (common if len(by_dataset) > 1 and len(common) > 1 else [])
    ]
    columns = [
        tables.number("Mean rank", "mean_rank", "{:.2f}".format),
        tables.text("Pipeline", "pipeline"),
        tables.text("Sampler", "sampler"),
    ]
    return Section(f"Mean rank across {', '.join(by_dataset)}", columns, sorted(rows, key=lambda row: row["mean_rank"]))
