"""What people tell runs and experiments apart by: names, colours and a description."""

import html
import re
from collections.abc import Mapping, Sequence
from colorsys import hls_to_rgb
from itertools import chain

from fer_bench.analysis.boards import Board
from fer_bench.analysis.headlines import headlines
from fer_bench.core.errors import printable
from fer_bench.jobs import Job
from fer_bench.results.schema import RowPlan

_LONGEST_NAME = 250
# MLflow refuses a description of over 5,000 letters.
_LONGEST_SETS, _LONGEST_ANSWERS = 200, 3000
_LEAKS = "LEAKS "
_GOLDEN_TURN = (3 - 5**0.5) / 2

_DESCRIPTION = """\
Leaderboard rows of fer_bench on {datasets}. Metrics that start with `fold_` are of single folds.
{answers}
A run is one pipeline, tuned by one sampler, and scored over all its test folds. \
Its child runs are those folds, and one of them can score far better or worse than the whole.

Rank rows only within one data set and protocol, as the menu of views does. \
A run named LEAKS has the same people or images in training and test, so its scores are too high; \
the filter `tags.leaks = 'false'` leaves those out.

Scores are shares from 0 to 1, and `_low` and `_high` give a 95% interval. \
Times are CPU seconds for one fold, except `search_wall_seconds`. \
`best_so_far` is the best tuning score after each proposal, and is no test score."""


def _colour(place: int) -> str:
    """Any few in a row are far apart in hue, and those whose hues come close differ in lightness."""
    channels = hls_to_rgb((0.58 + place * _GOLDEN_TURN) % 1, (0.42, 0.64, 0.26)[place % 3], 0.75)
    return "#" + bytes(round(255 * each) for each in channels).hex()


# Left alone, MLflow picks one of a few colours by chance.
COLOURS = [_colour(place) for place in range(300)]


def colour_at(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def run_name(plan: RowPlan, job: Job, is_row: bool) -> str:
    """Charts show some 20 letters of a name, so it starts with what tells apart the runs of one view."""
    leak, place = _LEAKS if plan.leaks else "", "" if is_row else f", seed {job.seed}, fold {job.fold}"
    replay = " (replayed)" if job.replay else ""
    name = f"{leak}{plan.sampler}{place}: {plan.pipeline}{replay} on {plan.dataset}, {plan.protocol}"
    return printable(name)[:_LONGEST_NAME]


def is_our_name(name: str, params: Mapping[str, str]) -> bool:
    """Whether a run still has the name that a sync gave it. Up to 0.2, that held `pipeline / sampler`."""
    sampler, pipeline, protocol = (params.get(key, "") for key in ("sampler", "pipeline", "protocol"))
    is_as_today = name.removeprefix(_LEAKS).startswith((f"{sampler}:", f"{sampler},")) and name.endswith(protocol)
    return is_as_today or f"{pipeline} / {sampler}" in name


def description(rows: Sequence[RowPlan], boards: list[Board]) -> str:
    """Of an experiment, in Markdown. It has the answers that the report opens with, as many as fit."""
    datasets = _as_text(", ".join(dict.fromkeys(row.dataset for row in rows))[:_LONGEST_SETS])
    answers = ""
    for headline in chain.from_iterable(headlines(boards).values()):
        place, question, answer = map(_as_text, (headline.board.title, headline.question, headline.answer))
        paragraph = f"\n{place}. **{question}** {answer}\n"
        if len(answers + paragraph) > _LONGEST_ANSWERS:
            answers += "\n`fer-bench report` has the other answers.\n"
            break
        answers += paragraph
    return _DESCRIPTION.format(datasets=datasets, answers=answers)


def _as_text(words: str) -> str:
    """So that Markdown shows them as they are."""
    return re.sub(r"[\\`*_~\[\]]", r"\\\g<0>", html.escape(printable(words), quote=False))
