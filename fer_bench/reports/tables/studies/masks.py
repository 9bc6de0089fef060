"""Feature selection: the fitness that papers print beside the accuracy on new people, and the simpler choices."""

from dataclasses import replace

from fer_bench.analysis.studies.masks import means
from fer_bench.analysis.studies.study import Line, RowLines
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import NO_VALUE, Column, Section, Values, captions
from fer_bench.reports.tables.studies import board_section
from fer_bench.results.predictions import ALL_KEPT, FILTERED, RANDOM_MASK

_BASELINE_TITLES = {ALL_KEPT: "Over all kept", RANDOM_MASK: "Over random", FILTERED: "Over filter"}


def sections(found: list[RowLines]) -> list[Section]:
    board, metric = found[0].board, METRIC_NAMES[found[0].board.metric]
    lines: list[Line] = [row.names() | row.scores.values() | means(own) for _, row, own in found]
    fitness = tables.explained(
        tables.with_best(tables.number("Fitness", "fitness", "{:.4f}".format), lines, low_is_good=True),
        "Fitness is (1 - penalty) x error + penalty x share kept, and lower is better. It comes from the inner folds "
        f"on which the mask was chosen, so it flatters it. Only {metric.title} is from test faces that the choice "
        "never saw.",
    )
    agreement = tables.explained(
        Column("Agreement", _agreement, "agreement", high_is_good=True, is_minor=True),
        "Agreement is the share of the units in either of two folds' masks that are in both (Jaccard's index). In "
        "parentheses is that of random masks of the same sizes.",
    )
    kept = Column("Kept", lambda line: f"{line['kept']:,.1f} of {line['offered']:,.0f}", "kept")
    score = tables.with_best(tables.interval(f"{metric.title} %", board.score_name), lines)
    has_baselines = any(line[f"over_{name}"] is not None for line in lines for name in _BASELINE_TITLES)
    leads = [_lead(name, metric.words) for name in _BASELINE_TITLES] if has_baselines else []
    columns = [
        *tables.grouped("Inner folds", [fitness, tables.minor(tables.share("Tuning %", "tuning_score"))]),
        *tables.grouped("Masks", [kept, agreement]),
        *tables.grouped("Test faces", [score, *leads]),
    ]
    caption = f"Feature selection by each sampler, with 95% intervals of the test {metric.words}"
    section = board_section("Feature selection", caption, found, columns, lines=lines)
    return [replace(section, label=captions.label(board, "masks"))]


def _lead(baseline: str, metric: str) -> Column:
    key = f"over_{baseline}"
    meaning = (
        f"Over is the lead in points of {metric} over keeping all units, a random mask, and a filter by the F between "
        "the classes. The last two keep as many units as the searched mask, and each has its own tuning."
    )
    lead = tables.explained(
        tables.interval(_BASELINE_TITLES[baseline], key, sign="+"),
        f"{meaning} Its 95% intervals are paired, and not corrected for their number.",
    )
    stars = f"{meaning} * marks a lead whose paired 95% interval, with no correction, leaves out 0."
    return tables.starred(lead, lambda line: line[f"{key}_low"] > 0 or line[f"{key}_high"] < 0, stars)


def _agreement(line: Values) -> str:
    return NO_VALUE if line["agreement"] is None else f"{line['agreement']:.2f} ({line['chance_agreement']:.2f})"
