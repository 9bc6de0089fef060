"""The leaderboard."""

from collections import defaultdict
from typing import NamedTuple

from fer_bench.analysis.best import answer
from fer_bench.analysis.boards import Board, MeanRanks, mean_ranks
from fer_bench.analysis.rows import LEAK_NOTE
from fer_bench.analysis.selection import select
from fer_bench.analysis.wording import METRIC_NAMES, percent
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values


class _Remark(NamedTuple):
    """A footnote to the pipelines that it holds for, such as the data that their network was trained on."""

    mark: str
    text: str
    pipelines: list[str]


def leaderboard(boards: list[Board], brief: bool = False) -> Printout:
    """A section for each board, then the mean ranks. `brief` leaves out what `run` has said of the data already."""
    several = len({row.store.folder for board in boards for row in board.rows}) > 1
    overall = mean_ranks(boards)
    sections = [_section(board, overall, several, brief) for board in boards]
    rows = [row for section in sections for row in section.rows]
    return Printout([*sections, _overall(overall)] if overall.ranks else sections, rows)


def _section(board: Board, overall: MeanRanks, several_sweeps: bool, brief: bool) -> Section:
    rows = [board.values(row, overall) for row in board.listed]
    has_ties = sum(bool(row["tied_with_best"]) for row in rows) > 1

    def rank(row: Values) -> str:
        if row["rank"] is None:
            return f"({row['jobs_done']}/{row['jobs']})"
        return f"{row['rank']}{'*' if has_ties and row['tied_with_best'] else ''}"

    remarks, unit = _remarks(board), "CPU s" + " (est.)" * all(row.is_replayed for row in board.rows)

    def pipeline(row: Values) -> str:
        marks = [remark.mark for remark in remarks if remark.text in row["notes"]]
        return " ".join([row["pipeline"], *marks])

    columns = [
        Column("Rank", rank, "rank"),
        Column("Pipeline", pipeline),
        tables.text("Sampler", "sampler"),
        *tables.scores(board.metric, board.listed[0].scores),
        *([tables.number("EER %", "equal_error_rate", percent)] if board.data.identity else []),
        tables.number("Evals", "evaluations"),
        tables.number(f"Search {unit}", "search_seconds", tables.seconds),
        tables.minor(tables.number(f"Fit {unit}", "fit_seconds", tables.seconds)),
        *([tables.text("Sweep", "sweep")] if several_sweeps else []),
        Column("Best parameters", lambda row: tables.parameters(row["best_params"])),
    ]
    selection = select(board)
    notes = [
        *([answer(selection, with_notes=False)] if selection else []),
        *([f"Ranks and tests go by {METRIC_NAMES[board.metric].words}."] if board.metric != "accuracy" else []),
        *(["Rows with * cannot be told from the top row (paired test, Holm-corrected)."] if has_ties else []),
        *_warnings(board),
        *(f"{each.mark} {', '.join(each.pipelines)}: {each.text}" for each in remarks),
        *([] if brief else _data_notes(board)),
        *_row_notes(board),
    ]
    return Section(board.title, columns, rows, notes, board.plan.dataset, is_fitted=True, heading="Leaderboard")


def _remarks(board: Board) -> list[_Remark]:
    pipelines: dict[str, dict[str, None]] = defaultdict(dict)
    for row in board.listed:
        for text in row.own_notes:
            pipelines[text][row.plan.pipeline] = None
    return [_Remark(f"({number})", text, list(pipelines[text])) for number, text in enumerate(pipelines, start=1)]


def _warnings(board: Board) -> list[str]:
    notes = [*([LEAK_NOTE] if board.plan.leaks else []), *board.plan.protocol_notes]
    scores = board.listed[0].scores
    if (seen := scores.seen_in_training) and scores.leads_with_unseen:
        notes.append(f"{seen:,} test predictions are of people or pictures in both sets; Unshared leaves them out.")
    elif seen and not scores.unseen:
        notes.append("Every test image, or its person, is in training too, so nothing new was tested.")
    elif seen:
        notes.append(f"{seen:,} test predictions are of images with a copy in training; Copy-free leaves them out.")
    return notes


def _data_notes(board: Board) -> list[str]:
    data, scores = board.data, (board.ranked or board.rows)[0].scores
    without_ids = "groups of look-alikes" if board.plan.by_lookalikes else "images, with near-duplicates together"
    unit = "subjects" if data.subjects else without_ids
    notes = [
        f"{scores.tested_images:,} images tested, {len(data.classes)} classes; chance is {scores.chance:.1%} in "
        f"accuracy. 95% intervals resample {unit}. Costs are means per job.",
    ]
    if data.framing:
        notes.append(f"Framing: {data.framing.rstrip('.')}.")
    if data.placements:
        placements = ", ".join(f"{how} {count:,}" for how, count in data.placements.items())
        notes.append(f"Faces were placed by: {placements}.")
    if data.skipped:
        notes.append(f"Skipped files: {data.skipped:,}. `fer-bench data check` lists them.")
    return [*notes, *data.notes]


def _row_notes(board: Board) -> list[str]:
    notes = ["Rows with jobs missing are not ranked, and cover the finished jobs alone."] if board.unranked else []
    edges: dict[str, list[str]] = defaultdict(list)
    for row in board.listed:
        short = tables.short_names(list(row.setting.params))
        for parameter in row.setting.on_edge:
            edges[short[parameter]].append(row.name)
    notes += [f"The best {name} is on its range's edge for {some(rows)}." for name, rows in edges.items()]
    if any(row.jobs[0].mask for row in board.rows):
        notes.append("Each fold has a mask of its own. `fer-bench show masks` sets them against keeping everything.")
    if failing := [row for row in board.rows if row.failure]:
        names = some([row.name for row in failing])
        notes.append(f"Some candidates could not be fitted for {names}: {failing[0].failure}.")
    return notes


def _overall(overall: MeanRanks) -> Section:
    rows = [
        {"pipeline": pipeline, "sampler": sampler, "mean_rank": rank}
        for (pipeline, sampler), rank in sorted(overall.ranks.items(), key=lambda item: item[1])
    ]
    columns = [
        tables.number("Mean rank", "mean_rank", "{:.2f}".format),
        tables.text("Pipeline", "pipeline"),
        tables.text("Sampler", "sampler"),
    ]
    return Section(f"Mean rank across {', '.join(overall.datasets)}", columns, rows, is_fitted=True)
