"""The pipeline to use and what to expect of it, as a line of the frame `best` and in words."""

from typing import Any

from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.selection import Exclusion, Selection
from fer_bench.analysis.wording import METRIC_NAMES, in_words, percent
from fer_bench.core.errors import some

_EXCLUSIONS = {
    Exclusion.INCOMPLETE: "with jobs missing",
    Exclusion.MADE_ELSEWHERE: "made elsewhere",
    Exclusion.NO_TUNING_SCORE: "with no tuning score",
    Exclusion.OTHER_METRIC: "tuned for another metric",
}


def selection_values(selection: Selection) -> dict[str, Any]:
    row = selection.row
    return {
        **row.names(),
        **selection.scores.values(),
        "metric": row.metric,
        **interval_values("estimate", selection.scores.of(row.metric)),
        **interval_values("estimate_unseen", selection.scores.unseen.get(row.metric)),
        "tuning_score": row.tuning_score,
        "best_params": row.setting.params,
        "rows_compared": len(selection.wins),
        "share_of_folds_won": selection.wins[row] / sum(selection.wins.values()),
        "clearly_leads": len(selection.wins) > 1 and bool(_lead(selection)) and not selection.rivals,
        "left_out": [name for name, _ in selection.left_out],
        "answer": answer(selection),
    }


def answer(selection: Selection, with_notes: bool = True) -> str:
    """The choice, its estimate and whether it clearly leads, in a few sentences. Then the chosen row's notes."""
    return " ".join(filter(None, answer_sentences(selection, with_notes)))


def answer_sentences(selection: Selection, with_notes: bool = True) -> tuple[str, str]:
    """`answer` in two parts: the choice with its estimate, and the rest."""
    plan = selection.row.plan
    notes = [*plan.protocol_notes, *plan.pipeline_notes] if with_notes else []
    rest = filter(None, [_beside_own_score(selection), _lead(selection), *notes])
    return f"{choice(selection)} {_estimate(selection)}", " ".join(rest)


def choice(selection: Selection) -> str:
    """The row, and those that took no part in the choice."""
    row, reasons = selection.row, dict(_EXCLUSIONS)
    if selection.is_among_samplers:
        chosen = (
            f"The rows differ only by sampler. To have one model, {row.name} is taken by its tuning score, which is no "
            "test of the samplers."
        )
    elif len(selection.wins) > 1:
        chosen = f"Best by tuning score: {row.name}."
    elif row.tuning_score is None and any(why is Exclusion.NO_TUNING_SCORE for _, why in selection.left_out):
        chosen = (
            f"No row has a tuning score, so the first listed is taken: {row.name}. Run the sweep again to get them."
        )
        del reasons[Exclusion.NO_TUNING_SCORE]
    else:
        chosen = f"{row.name} is taken." if selection.left_out else f"{row.name} is the only row to choose."
    names = {words: [name for name, why in selection.left_out if why is reason] for reason, words in reasons.items()}
    return " ".join([chosen, *(f"Left out, {words}: {some(rows)}." for words, rows in names.items() if rows)])


def _estimate(selection: Selection) -> str:
    scores, metric = selection.scores, selection.row.metric
    words = f"Expect {in_words(scores.of(metric))}{_in(metric)}"
    if len(selection.wins) > 1:
        words += " from choosing by tuning score"
    if scores.leads_with_unseen:
        whole = in_words(getattr(scores, metric))
        return f"{words} on people and pictures that the two sets do not share. With the shared ones it is {whole}."
    if scores.seen_in_training and scores.unseen:
        words += f", or {in_words(scores.unseen[metric])} without the copies of training images"
    return f"{words}{', but this protocol leaks' if selection.board.plan.leaks else ''}."


def _beside_own_score(selection: Selection) -> str:
    """Why the estimate is not the chosen row's score on the leaderboard. Nothing if the two read the same."""
    row = selection.row
    estimate, own = (percent(scores.of(row.metric).value) for scores in (selection.scores, row.scores))
    if estimate == own:
        return ""
    return (
        f"That is not this row's own {own}%: it tests the choosing too, by taking in each fold the row that tuned best "
        "there."
    )


def _lead(selection: Selection) -> str:
    """Nothing if the board has no other pipeline."""
    row, board, rivals = selection.row, selection.board, selection.rivals
    if all(other.plan.pipeline_digest == row.plan.pipeline_digest for other in board.ranked):
        return ""
    if not rivals:
        return "It clearly leads the other pipelines."
    if ahead := [other for other in rivals if board.differ_clearly(row, other)]:
        return f"On the test folds it is clearly behind {some([other.name for other in ahead])}."
    names = dict.fromkeys(other.plan.pipeline for other in rivals)
    return f"It has no clear lead over {some(list(names))}."


def _in(metric: str) -> str:
    """A score with no name is an accuracy."""
    return "" if metric == "accuracy" else f" in {METRIC_NAMES[metric].words}"
