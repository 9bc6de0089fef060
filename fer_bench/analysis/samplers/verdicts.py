"""What a comparison of samplers comes to, in sentences about its focus."""

from fer_bench.analysis.samplers.comparison import Comparison
from fer_bench.analysis.samplers.speed import SpeedUp
from fer_bench.analysis.wording import METRIC_NAMES, factor
from fer_bench.metrics.paired import LEVEL, Difference

# A ratio of times within this of 1 is called equal.
_SAME_PACE = 1.05


def cost_verdict(compared: Comparison) -> str:
    """The focus against the reference, in time and in the sweep's metric."""
    reference, others = compared.reference, compared.results[1:]
    subject = others[0] if compared.focus is reference else compared.focus
    name, other = subject.row.plan.sampler, reference.row.plan.sampler
    speed = f"{name} searches, unlike {other}" if subject.row.spent.proposals else f"{name} does no search"
    on_times = []
    if subject.speed_up:
        rows = subject.row, reference.row
        speed = f"{name} is {_pace(subject.speed_up)} {other} in CPU time"
        if subject.speed_up_alone:
            verb = "is estimated to be" if any(row.alone_is_estimated for row in rows) else "is"
            on_times.append(f"With each candidate fitted alone, {name} {verb} {_pace(subject.speed_up_alone)} {other}.")
        if any(row.is_replayed for row in rows):
            on_times.append("All these times are estimated from a replay.")
    beside = [
        f"; random search with {each.row.spent.proposals:,.0f} proposals is at {100 * each.difference.value:+.1f}"
        for each in others
        if each.row.plan.sampler_role == "baseline" and each is not subject and each.difference
    ]
    gain = _gain(subject.difference, compared.metric) if subject.difference else ""
    return " ".join([f"{speed}{gain}{''.join(beside[:1])}.", *on_times, *_seeding_notes(compared)])


def runs_verdict(compared: Comparison) -> str:
    """Whether the focus searches better and, apart from that, whether it scores better on new people."""
    name, runs = compared.focus.row.plan.sampler, compared.focus.runs
    tests = {each.row.plan.sampler: each.against_focus for each in compared.results if each.against_focus}
    over_runs = {rival: test.over_runs[runs.searched_by] for rival, test in tests.items()}
    searching = {rival: clear_side(test.effect, test.p_value) for rival, test in over_runs.items() if test}
    # A grid is set against each run of its rivals.
    count = len(runs) if runs.is_random else max(len(each.runs) for each in compared.results)
    if not searching or (not any(searching.values()) and are_too_few(count, len(searching))):
        count = count if searching else 1
        search = f"{count} {'run is' if count == 1 else 'runs are'} too few to tell whether {name} searches better"
    else:
        found = _findings(searching, "better than", "worse than", "neither clearly better nor worse than")
        search = f"Over {count} runs on the same folds, {name} searches {found}"
    sides = {rival: clear_side(test.people.value, test.people.p_value) for rival, test in tests.items()}
    people = _findings(sides, "more accurate than", "less accurate than", "neither clearly more nor less accurate than")
    people += _by(compared.metric)
    if compared.board.plan.leaks:
        return f"{search}. On the test images it is {people}; this protocol leaks, so it says nothing of new people."
    data = compared.board.data
    return f"{search}. On new {'images' if data.subjects is None or data.identity else 'people'} it is {people}."


def are_too_few(runs: int, rivals: int) -> bool:
    """Whether even the least p-value that so many pairs can give is no finding, after the correction."""
    return rivals * 2.0 ** (1 - runs) >= LEVEL


def seeding_note(sampler: str, seeds: int, runs: int) -> str:
    return (
        f"The {seeds} seeds of {sampler} count as {runs} run{'s' * (runs > 1)}, because they gave identical searches. "
        "A sampler that is meant to be random must not fix its own seed."
    )


def _seeding_notes(compared: Comparison) -> list[str]:
    return [
        seeding_note(runs.row.plan.sampler, runs.seeds, len(runs))
        for runs in (each.runs for each in compared.results)
        if runs.is_random and len(runs) < runs.seeds
    ]


def _pace(speed_up: SpeedUp) -> str:
    ratio, low, high, _ = speed_up
    if 1 / _SAME_PACE < ratio < _SAME_PACE:
        return "as fast as"
    if low is not None and high is not None and low < 1 < high:
        return "about as fast as"
    return f"{factor(ratio)} times faster than" if ratio > 1 else f"{factor(1 / ratio)} times slower than"


def _gain(difference: Difference, metric: str) -> str:
    if difference.low <= 0 <= difference.high:
        return f", with no clear difference in {METRIC_NAMES[metric].words} ({100 * difference.value:+.1f} points)"
    side = "more" if difference.value > 0 else "less"
    return f", and {100 * abs(difference.value):.1f} points {side} accurate{_by(metric)}"


def _by(metric: str) -> str:
    return "" if metric == "accuracy" else f", by {METRIC_NAMES[metric].words}"


def clear_side(lead: float, p_value: float) -> int:
    """1 if the focus is clearly ahead, -1 if clearly behind, else 0."""
    return 0 if p_value >= LEVEL else 1 if lead > 0 else -1


def _findings(sides: dict[str, int], ahead: str, behind: str, level: str) -> str:
    parts = []
    for side, words in ((1, ahead), (-1, behind), (0, level)):
        names = [name for name, each in sides.items() if each == side]
        if len(names) == len(sides) > 2:
            return f"{words} {'each' if side else 'any'} of the {len(names)} others"
        if names:
            parts.append(f"{words} {' and '.join(filter(None, (', '.join(names[:-1]), names[-1])))}")
    return "; ".join(parts)
