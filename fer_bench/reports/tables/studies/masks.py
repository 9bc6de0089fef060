"""Feature selection: the fitness that papers print beside the accuracy on new people, and the simpler choices."""

from fer_bench.analysis.studies.masks import means
from fer_bench.analysis.studies.study import Line, RowLines
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section, Values
from fer_bench.reports.tables.studies import board_section
from fer_bench.results.predictions import ALL_KEPT, FILTERED, RANDOM_MASK

_BASELINE_TITLES = {ALL_KEPT: "Over all kept", RANDOM_MASK: "Over random", FILTERED: "Over filter"}


def sections(found: list[RowLines]) -> list[Section]:
    board, metric = found[0].board, METRIC_NAMES[found[0].board.metric]
    lines: list[Line] = [row.names() | row.scores.values() | means(own) for _, row, own in found]
    score = tables.interval(f"{metric.title} %", board.score_name)
    columns = [
        tables.number("Fitness", "fitness", "{:.4f}".format),
        tables.share("Tuning %", "tuning_score"),
        score,
        Column("Kept", lambda line: f"{line['kept']:,.1f} of {line['offered']:,.0f}", "kept"),
        Column("Agreement (chance)", _agreement, "agreement", high_is_good=True),
    ]
    notes = [
        "Fitness is (1 - penalty) x error + penalty x share kept, and lower is better. It and Tuning come from the "
        f"inner folds on which the mask was chosen, so they flatter it. Only {metric.title} is from test faces that "
        "the choice never saw.",
        "Agreement is the share of the units in either of two folds' masks that are in both (Jaccard's index). In "
        "brackets is that of random masks of the same sizes.",
    ]
    shown = [board_section("Feature selection", found, columns, notes, lines)]
    if compared := [line for line in lines if any(line[f"over_{each}"] is not None for each in _BASELINE_TITLES)]:
        leads = [tables.interval(title, f"over_{name}", sign="+") for name, title in _BASELINE_TITLES.items()]
        note = (
            f"Points of {metric.words} by which the searched masks lead, with paired 95% intervals that are not "
            "corrected for their number. The random mask and the filter keep as many units as the searched mask of "
            "their fold; the filter takes those with the highest F between the classes. Each has its own tuning of "
            "the other parameters."
        )
        shown.append(board_section("Masks against simpler choices", found, leads, [note], compared))
    return shown


def _agreement(line: Values) -> str:
    return "-" if line["agreement"] is None else f"{line['agreement']:.2f} ({line['chance_agreement']:.2f})"
