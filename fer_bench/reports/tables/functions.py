"""The tables of samplers on test functions: their errors, as published and shifted, and their standings."""

from statistics import fmean
from typing import Any

from fer_bench.analysis.samplers.function_verdicts import verdict
from fer_bench.analysis.samplers.on_functions import HURT_FACTOR, SOLVED, Contest, FunctionComparison, Round
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section
from fer_bench.reports.tables.comparison import friedman_text

_SIGNS = {1: "+", 0: "=", -1: "-"}


def function_tables(compared: FunctionComparison) -> Printout:
    """The last note is the verdict."""
    said = verdict(compared)
    rows = [
        contest.values(name) | {"seeds": compared.seeds, "mean_rank": each.rank(name), "verdict": said}
        for each in compared.rounds
        for contest in each.own_contests
        for name in compared.samplers
    ]
    sections = [_errors_section(compared, each) for each in compared.rounds]
    return Printout([*sections, _standings_section(compared, rows, said)], rows)


def round_name(of_round: Round) -> str:
    return "shifted" if of_round.is_shifted else "as published"


def _errors_section(compared: FunctionComparison, of_round: Round) -> Section:
    """As papers print it: a column for each sampler, and a few lines for each function."""

    def column(name: str) -> Column:
        return Column(name, lambda line: line["cells"].get(name, ""), "cells", is_minor=name != compared.focus)

    columns = [tables.text("Function", "function"), tables.text("", "statistic"), *map(column, compared.samplers)]
    lines = [line for contest in of_round.own_contests for line in _lines(contest)]
    note = (
        f"The error is the least value found in {compared.budget:,} evaluations, minus the function's minimum; std "
        f"is its standard deviation over {compared.seeds} run{'s' * (compared.seeds > 1)}."
    )
    if compared.rivals:
        note += (
            f" p is Wilcoxon's signed-rank test against {compared.focus}, with Holm's correction for the rivals: "
            f"+ where {compared.focus} is clearly better, - where it is clearly worse, = where neither is shown. "
            "Errors within rounding tie."
        )
    return Section(f"Errors on the test functions, {round_name(of_round)}", columns, lines, [note])


def _lines(contest: Contest) -> list[dict[str, Any]]:
    problem, found = contest.problem, {name: contest.values(name) for name in contest.runs}
    cells = {
        key: {name: "-" if each[key] is None else _scientific(each[key]) for name, each in found.items()}
        for key in ("mean", "std")
    }
    if tested := [name for name, test in contest.tests.items() if test]:
        cells["p"] = {name: f"{tables.p_text(found[name]['p'])} {_SIGNS[contest.side(name)]}" for name in tested}
    labels = [problem.title, f"dim {len(problem.lower)}, min {problem.minimum:.6g}", ""]
    return [
        {"function": label, "statistic": key, "cells": cells[key]} for label, key in zip(labels, cells, strict=False)
    ]


def _scientific(value: float) -> str:
    return f"{value:.2e}" if value else "0"


def _standings_section(compared: FunctionComparison, rows: list[dict[str, Any]], said: str) -> Section:
    lines = [_standing(compared, name, rows) for name in compared.samplers]
    lines.sort(key=lambda line: line[f"rank {len(compared.rounds) - 1}"] or 0)
    columns, legend, tests = [tables.text("Sampler", "sampler")], [], []
    for at, each in enumerate(compared.rounds):
        suffix = " shifted" * at
        if each.ranking:
            columns.append(tables.number(f"Rank{suffix}", f"rank {at}", "{:.2f}".format))
            tests.append(f"{round_name(each).capitalize()}: {friedman_text(each.ranking)}.")
        if compared.rivals:
            columns.append(tables.number(f"+/=/-{suffix}", f"tally {at}", lambda tally: "/".join(map(str, tally))))
    if tests:
        legend.append("Rank is the mean over the functions, by mean error; 1 is the best.")
    if compared.rivals:
        legend.append(
            f"A contest is {compared.focus} against one rival on one function. +/=/- counts the wins, ties and losses "
            f"of {compared.focus} against that row."
        )
    if compared.twins:
        if compared.rivals:
            columns.append(tables.number("Wins kept", "fate", lambda fate: f"{fate.wins} of {sum(fate)}"))
        columns.append(tables.number("Hurt", "hurt"))
        legend.append(
            f"Hurt counts the functions whose shift makes a sampler's median error over {HURT_FACTOR} times larger, "
            f"from at least {SOLVED:g}."
        )
        if fixed := [each.problem.function for each in compared.rounds[1].contests if not each.problem.is_shifted]:
            legend.append(f"{', '.join(fixed)} cannot be shifted, and counts on both sides as it is.")
    columns.append(tables.minor(tables.number("CPU s a run", "seconds", tables.seconds)))
    count, notes = len(compared.rounds[0].contests), [" ".join(legend), " ".join(tests), said]
    title = f"Samplers over {count} function{'s' * (count > 1)}"
    return Section(title, columns, lines, list(filter(None, notes)), is_fitted=True)


def _standing(compared: FunctionComparison, name: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    is_rival = name != compared.focus
    line = {
        "sampler": name,
        "fate": compared.fate_of_wins([name]) if is_rival else None,
        "hurt": compared.hurt(name),
        "seconds": fmean(row["search_seconds"] for row in rows if row["sampler"] == name),
    }
    for at, each in enumerate(compared.rounds):
        line |= {f"rank {at}": each.rank(name), f"tally {at}": each.tally([name]) if is_rival else None}
    return line
