"""What a comparison on test functions comes to, in sentences about its focus."""

from statistics import fmean

from fer_bench.analysis.samplers.on_functions import HURT_FACTOR, FunctionComparison, Round
from fer_bench.analysis.samplers.verdicts import are_too_few, seeding_note

# A sampler that stops before this share of the budget is named.
_MOST_OF_THE_BUDGET = 0.9


def verdict(compared: FunctionComparison) -> str:
    """How the focus fares as published, and how much of that is left after the shift."""
    return " ".join(filter(None, (_lead(compared), _ranks(compared), _harm(compared), *_cautions(compared))))


def _lead(compared: FunctionComparison) -> str:
    name, rivals, first = compared.focus, compared.rivals, compared.rounds[0]
    if not rivals:
        return ""
    runs = max(len(each.runs[name]) for each in compared.contests)
    if are_too_few(runs, len(rivals)) and not any(each.side(rival) for each in compared.contests for rival in rivals):
        return f"{runs} {'run is' if runs == 1 else 'runs are'} too few to tell whether {name} searches better."
    if not compared.twins:
        return f"Of its {sum(first.tally(rivals))} contests, {name} {_record(first, rivals)}."
    kept, _, reversed_ = fate = compared.fate_of_wins(rivals)
    survival = "It has no win that a shift could test."
    if wins := sum(fate):
        survival = (
            f"Its lead survives the shift in {kept} of the {wins} contests that it won on a function with a twin "
            f"({kept / wins:.0%}), and becomes a loss in {reversed_}."
        )
    return (
        f"Of its {sum(first.tally(rivals))} contests, {name} {_record(first, rivals)} as published; shifted, it "
        f"{_record(compared.rounds[1], rivals)}. {survival}"
    )


def _record(of_round: Round, rivals: list[str]) -> str:
    wins, _, losses = of_round.tally(rivals)
    return f"wins {wins} and loses {losses}"


def _ranks(compared: FunctionComparison) -> str:
    ranks = [f"{rank:.2f}" for each in compared.rounds if (rank := each.rank(compared.focus))]
    if not ranks:
        return ""
    course = f"is {ranks[0]}" if len(ranks) == 1 else f"goes from {ranks[0]} to {ranks[1]}"
    return f"Its mean rank among the {len(compared.samplers)} samplers {course}."


def _harm(compared: FunctionComparison) -> str:
    if not compared.twins:
        return ""
    return (
        f"The shift makes the median error of {compared.focus} over {HURT_FACTOR} times larger on "
        f"{compared.hurt(compared.focus)} of {len(compared.twins)} functions."
    )


def _cautions(compared: FunctionComparison) -> list[str]:
    found = []
    for name in compared.samplers:
        runs = [each.runs[name] for each in compared.contests]
        if (fewest := min(map(len, runs))) < compared.seeds:
            found.append(seeding_note(name, compared.seeds, fewest))
        spent = fmean(run.evaluations for each in runs for run in each.values())
        if spent < _MOST_OF_THE_BUDGET * compared.budget:
            found.append(f"On average {name} stops by itself after {spent:,.0f} of {compared.budget:,} evaluations.")
    return found
