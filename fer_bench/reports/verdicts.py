"""What a comparison of samplers comes to, in sentences about its focus."""

from fer_bench.analysis.comparison import Comparison
from fer_bench.metrics.paired import LEVEL, Difference

# A ratio of times within this of 1 is called equal.
SAME_PACE = 1.05


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"


def cost_verdict(compared: Comparison) -> str:
    """The focus against the reference, in time and accuracy."""
    reference, others = compared.reference, compared.results[1:]
    subject = others[0] if compared.focus is reference else compared.focus
    name, other = subject.row.plan.sampler, reference.row.plan.sampler
    speed = f"{name} searches, unlike {other}" if subject.row.costs.proposals else f"{name} does no search"
    if subject.speed_up and subject.speed_up_alone:
        rows = subject.row, reference.row
        replayed = ", by times estimated from a replay" if any(row.is_replayed for row in rows) else ""
        estimated = ", estimated" if any(row.alone_is_estimated for row in rows) else ""
        pace, alone = _pace(subject.speed_up), _pace(subject.speed_up_alone)
        speed = (
            f"{name} is {pace} {'as' if pace == 'as fast' else 'than'} {other}{replayed} "
            f"({alone} with each candidate fitted alone{estimated})"
        )
    beside = [
        f"; random search with {each.row.costs.proposals:,.0f} proposals is at {100 * each.difference.value:+.1f}"
        for each in others
        if each.row.plan.sampler_role == "baseline" and each is not subject and each.difference
    ]
    return f"{speed}{_accuracy(subject.difference) if subject.difference else ''}{''.join(beside[:1])}."


def runs_verdict(compared: Comparison) -> str:
    """Whether the focus searches better and, apart from that, whether it is more accurate on new people."""
    name = compared.focus.row.plan.sampler
    tests = {each.row.plan.sampler: each.against_focus for each in compared.results if each.against_focus}
    searching = {rival: _side(test.tuning.effect, test.tuning.p_value) for rival, test in tests.items() if test.tuning}
    runs = len(compared.focus.runs)
    # The least p-value that this many pairs can give, after the correction.
    if not any(searching.values()) and len(searching) * 2.0 ** (1 - runs) >= LEVEL:
        search = f"{runs} {'run is' if runs == 1 else 'runs are'} too few to tell whether {name} searches better"
    else:
        found = _findings(searching, "better than", "worse than", "neither clearly better nor worse than")
        search = f"Over {runs} runs on the same folds, {name} searches {found}"
    sides = {rival: _side(test.people.value, test.people.p_value) for rival, test in tests.items()}
    people = _findings(sides, "more accurate than", "less accurate than", "neither clearly more nor less accurate than")
    if compared.board.plan.leaks:
        return f"{search}. On the test images it is {people}; this protocol leaks, so it says nothing of new people."
    data = compared.board.data
    return f"{search}. On new {'images' if data.subjects is None or data.identity else 'people'} it is {people}."


def _pace(ratio: float) -> str:
    if 1 / SAME_PACE < ratio < SAME_PACE:
        return "as fast"
    return f"{factor(ratio)} times faster" if ratio > 1 else f"{factor(1 / ratio)} times slower"


def _accuracy(difference: Difference) -> str:
    if difference.low <= 0 <= difference.high:
        return f", with no clear difference in accuracy ({100 * difference.value:+.1f} points)"
    return f", and {100 * abs(difference.value):.1f} points {'more' if difference.value > 0 else 'less'} accurate"


def _side(lead: float, p_value: float) -> int:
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
