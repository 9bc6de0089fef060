"""The leaderboard."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fer_bench.analysis.best import answer
from fer_bench.analysis.boards import Board, MeanRanks, mean_ranks
from fer_bench.analysis.selection import select
from fer_bench.analysis.wording import METRIC_NAMES, percent
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values, captions

_TIES = "Rows with * cannot be told from the top row (paired test, Holm-corrected)."


class _Remark(NamedTuple):
    """A footnote to the pipelines that it holds for, such as the data that their network was trained on."""

    mark: str
    text: str
    pipelines: list[str]


def leaderboard(boards: list[Board], brief: bool = False) -> Printout:
    """A section for each board, then the mean ranks. `brief` leaves out what `run` has said already."""
    several = len({row.store.folder for board in boards for row in board.rows}) > 1
    overall = mean_ranks(boards)
    sections = [_section(board, overall, several, brief) for board in boards]
    rows = [row for section in sections for row in section.rows]
    return Printout([*sections, _overall(overall, boards[0].rows[0].sweep.name)] if overall.ranks else sections, rows)


def _section(board: Board, overall: MeanRanks, several_sweeps: bool, brief: bool) -> Section:
    rows = [board.values(row, overall) for row in board.listed]
    has_ties = sum(bool(row["tied_with_best"]) for row in rows) > 1

    def rank(row: Values) -> str:
        if row["rank"] is None:
            return f"({row['jobs_done']}/{row['jobs']})"
        return f"{row['rank']}{'*' if has_ties and row['tied_with_best'] else ''}"

    remarks = _remarks(board)

    def pipeline(row: Values) -> str:
        marks = [remark.mark for remark in remarks if remark.text in row["notes"]]
        return " ".join([row["pipeline"], *marks])

    samplers = list(dict.fromkeys(row.plan.sampler for row in board.rows if row.spent.proposals))
    has_rivals = len(samplers) > 1 or len({row.plan.pipeline for row in board.rows}) < len(board.rows)
    columns = [
        Column("Rank", rank, "rank", meaning=_TIES * has_ties),
        Column("Pipeline", pipeline),
        tables.text("Sampler", "sampler")._replace(in_paper=has_rivals),
        *tables.grouped("Test faces", _score_columns(board, rows)),
        *tables.grouped("Mean cost of a fold", _cost_columns(board)),
        *([tables.text("Sweep", "sweep")] if several_sweeps else []),
        Column("Best parameters", lambda row: tables.parameters(row["best_params"]), in_paper=False, is_prose=True),
    ]
    selection, metric = select(board), METRIC_NAMES[board.metric].words
    notes = [
        *([f"Ranks and tests go by {metric}."] if board.metric != "accuracy" else []),
        *_warnings(board),
        *(f"{each.mark} {', '.join(each.pipelines)}: {each.text}" for each in remarks),
        *([] if brief else [_about_the_test(board)]),
        *(["Rows with jobs missing are not ranked, and cover the finished jobs alone."] if board.unranked else []),
    ]
    protocol = captions.protocol_in_words(board)
    caption = f"Pipelines ranked by {metric} on {board.plan.dataset} under {protocol}, with 95% intervals."
    if samplers:
        are_all_tuned = all(row["evaluations"] for row in rows)
        which = "Parameters" if are_all_tuned else "In rows with Evals above 0, parameters"
        by = "" if has_rivals else f" by {samplers[0]}"
        caption += f" {which} were tuned{by} within each training fold."
    # After a run, the verdict on the samplers is the answer, and naming one of them here would read as a second.
    said = answer(selection, with_notes=False) if selection and not (brief and selection.is_among_samplers) else ""
    return Section(
        board.title,
        columns,
        rows,
        notes,
        board.plan.dataset,
        is_fitted=True,
        heading="Leaderboard",
        answer=said,
        advice=[*([] if brief else _data_notes(board)), *_row_notes(board)],
        caption=caption,
        label=captions.label(board, "leaderboard"),
    )


def _score_columns(board: Board, rows: Sequence[Values]) -> list[Column]:
    ranked = [row for row in rows if row["rank"] is not None]
    columns = [tables.with_best(column, ranked) for column in tables.scores(board.metric, board.listed[0].scores)]
    if board.data.identity:
        error_rate = tables.explained(
            tables.number("EER %", "equal_error_rate", percent), "EER is the equal error rate."
        )
        columns.append(tables.with_best(error_rate, ranked, low_is_good=True))
    return columns


def _cost_columns(board: Board) -> list[Column]:
    """A paper gets the cost of searching and, if a row was trained without a search, that of fitting."""
    unit = "CPU s" + " (est.)" * all(row.is_replayed for row in board.rows)
    searches = {row.spent.proposals > 0 for row in board.rows if not row.is_from_elsewhere}
    fit = tables.number(f"Fit {unit}", "fit_seconds", tables.seconds)
    evaluations = tables.explained(tables.number("Evals", "evaluations"), captions.EVALS * (True in searches))
    return [
        evaluations._replace(in_paper=True in searches),
        tables.number(f"Search {unit}", "search_seconds", tables.seconds)._replace(in_paper=True in searches),
        fit._replace(is_minor=True in searches, in_paper=False in searches),
    ]


def _remarks(board: Board) -> list[_Remark]:
    pipelines: dict[str, dict[str, None]] = defaultdict(dict)
    for row in board.listed:
        for text in row.own_notes:
            pipelines[text][row.plan.pipeline] = None
    return [_Remark(f"({number})", text, list(pipelines[text])) for number, text in enumerate(pipelines, start=1)]


def _warnings(board: Board) -> list[str]:
    notes = captions.protocol_notes(board)
    scores = board.listed[0].scores
    if (seen := scores.seen_in_training) and scores.leads_with_unseen:
        notes.append(f"{seen:,} test predictions are of people or pictures in both sets; Unshared leaves them out.")
    elif seen and not scores.unseen:
        notes.append("Every test image, or its person, is in training too, so nothing new was tested.")
    elif seen:
        notes.append(f"{seen:,} test predictions are of images with a copy in training; Copy-free leaves them out.")
    return notes


def _about_the_test(board: Board) -> str:
    data, scores = board.data, (board.ranked or board.rows)[0].scores
    without_ids = "groups of look-alikes" if board.plan.by_lookalikes else "images, with near-duplicates together"
    return (
        f"{scores.tested_images:,} images tested, {len(data.classes)} classes; chance is {scores.chance:.1%} in "
        f"accuracy. 95% intervals resample {'subjects' if data.subjects else without_ids}. Costs are means per fold."
    )


def _data_notes(board: Board) -> list[str]:
    data, notes = board.data, []
    if data.framing:
        notes.append(f"Framing: {data.framing.rstrip('.')}.")
    if data.placements:
        placements = ", ".join(f"{how} {count:,}" for how, count in data.placements.items())
        notes.append(f"Faces were placed by: {placements}.")
    if data.skipped:
        notes.append(f"Skipped files: {data.skipped:,}. `fer-bench data check` lists them.")
    return [*notes, *data.notes]


def _row_notes(board: Board) -> list[str]:
    names = captions.shortest_names(board.listed)
    edges: dict[str, list[str]] = defaultdict(list)
    for row in board.listed:
        short = tables.short_names(list(row.setting.params))
        for parameter in row.setting.on_edge:
            edges[short[parameter]].append(names[row])
    notes = [f"The best {name} is on its range's edge for {some(rows)}." for name, rows in edges.items()]
    if any(row.jobs[0].mask for row in board.rows):
        notes.append("Each fold has a mask of its own. `fer-bench show masks` sets them against keeping everything.")
    if failing := [row for row in board.rows if row.failure]:
        which = some([names[row] for row in failing])
        notes.append(f"Some candidates could not be fitted for {which}: {failing[0].failure}.")
    return notes


def _overall(overall: MeanRanks, sweep: str) -> Section:
    rows = [
        {"pipeline": pipeline, "sampler": sampler, "mean_rank": rank}
        for (pipeline, sampler), rank in sorted(overall.ranks.items(), key=lambda item: item[1])
    ]
    columns = [
        tables.with_best(tables.number("Mean rank", "mean_rank", "{:.2f}".format), rows, low_is_good=True),
        tables.text("Pipeline", "pipeline"),
        tables.text("Sampler", "sampler"),
    ]
    title = f"Mean rank across {', '.join(overall.datasets)}"
    caption = f"{title}, by test score under each set's first protocol that does not leak."
    return Section(title, columns, rows, is_fitted=True, caption=caption, label=f"{sweep} mean ranks")
