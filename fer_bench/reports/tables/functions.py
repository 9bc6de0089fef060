"""The tables of samplers on test functions: their errors, as published and shifted, and their standings."""

from dataclasses import replace
from statistics import fmean, mean, mode
from typing import Any

from fer_bench.analysis.samplers.function_verdicts import verdict
from fer_bench.analysis.samplers.on_functions import HURT_FACTOR, SOLVED, Contest, FunctionComparison, Round
from fer_bench.reports import tables
from fer_bench.reports.tables import NO_VALUE, Column, Printout, Section
from fer_bench.reports.tables.comparison import friedman_text

_SIGNS = {1: "+", 0: "=", -1: "-"}


def function_tables(compared: FunctionComparison) -> Printout:
    """The standings with the verdict, then the errors."""
    said = verdict(compared)
    rows = [
        contest.values(name) | {"seeds": compared.seeds, "mean_rank": each.rank(name), "verdict": said}
        for each in compared.rounds
        for contest in each.own_contests
        for name in compared.samplers
    ]
    sections = [_errors_section(compared, each) for each in compared.rounds]
    return Printout([_standings_section(compared, rows, said), *sections], rows)


def round_name(of_round: Round) -> str:
    return "shifted" if of_round.is_shifted else "as published"


def _errors_section(compared: FunctionComparison, of_round: Round) -> Section:
    """As papers print it: a column for each sampler, and a few lines for each function."""

    def column(name: str) -> Column:
        return Column(
            name,
            lambda line: line["cells"].get(name, ""),
            "cells",
            is_best=lambda line: name in line["best"],
            is_titled_by_name=True,
        )

    def with_tests(words: str) -> list[Column]:
        meaning = (
            f"{words} Wilcoxon's signed-rank test against {compared.focus}, with Holm's correction for the rivals: "
            f"+ where {compared.focus} is clearly better, - where it is clearly worse, = where neither is shown. "
            "Errors within rounding tie."
        )
        statistic = tables.explained(tables.text("", "statistic"), meaning * bool(compared.rivals))
        return [tables.text("Function", "function"), statistic, *map(column, compared.samplers)]

    note = (
        f"The error is the least value found in {compared.budget:,} evaluations, minus the function's minimum; std "
        f"is its standard deviation over {compared.seeds} run{'s' * (compared.seeds > 1)}."
    )
    contests, title = of_round.own_contests, f"Errors on the test functions, {round_name(of_round)}"
    place = "each with its optimum moved off the origin" if of_round.is_shifted else "as published"
    whole = Section(
        title,
        with_tests("p is"),
        [line for contest in contests for line in _lines(contest, has_p=True)],
        [note],
        caption=f"The mean and standard deviation of each sampler's error on the test functions, {place}.",
        label=f"functions {'shifted' if of_round.is_shifted else 'published'}",
    )
    lines = [line for contest in contests for line in _lines(contest, has_p=False)]
    brief = replace(whole, columns=with_tests("The signs are from"), rows=lines, notes=[note, _dimensions(contests)])
    return replace(whole, brief=brief)


def _dimensions(contests: list[Contest]) -> str:
    sizes = {each.problem.function: len(each.problem.lower) for each in contests}
    usual = mode(sizes.values())
    others = ", ".join(f"{function} ({size})" for function, size in sizes.items() if size != usual)
    return f"The functions have {usual} dimensions{f', except {others}' if others else ''}."


def _lines(contest: Contest, has_p: bool) -> list[dict[str, Any]]:
    """Without a line of p-values, the tests' signs stand beside the means."""
    problem, found = contest.problem, {name: contest.values(name) for name in contest.runs}
    cells = {
        key: {name: NO_VALUE if each[key] is None else _scientific(each[key]) for name, each in found.items()}
        for key in ("mean", "std")
    }
    signs = {name: _SIGNS[contest.side(name)] for name, test in contest.tests.items() if test}
    if not has_p:
        cells["mean"] |= {name: f"{cells['mean'][name]} {sign}" for name, sign in signs.items()}
    elif signs:
        cells["p"] = {name: f"{tables.p_text(found[name]['p'])} {sign}" for name, sign in signs.items()}
    # By the scores that are ranked, in which errors within rounding tie.
    merits = {name: mean(runs.values()) for name, runs in contest.scores.items()}
    best = [name for name, merit in merits.items() if min(merits.values()) < merit == max(merits.values())]
    labels = [problem.title, f"dim {len(problem.lower)}, min {problem.minimum:.6g}" if has_p else "", ""]
    return [
        {"function": label, "statistic": key, "cells": cells[key], "best": best if key == "mean" else []}
        for label, key in zip(labels, cells, strict=False)
    ]


def _scientific(value: float) -> str:
    return f"{value:.2e}" if value else "0"


def _standings_section(compared: FunctionComparison, rows: list[dict[str, Any]], said: str) -> Section:
    lines = [_standing(compared, name, rows) for name in compared.samplers]
    lines.sort(key=lambda line: line[f"rank {len(compared.rounds) - 1}"] or 0)
    columns, tests = [tables.text("Sampler", "sampler")], []
    for at, each in enumerate(compared.rounds):
        columns += tables.grouped(round_name(each).capitalize(), _round_columns(compared, at, lines))
        if each.ranking:
            tests.append(f"{round_name(each).capitalize()}: {friedman_text(each.ranking)}.")
    if compared.twins:
        columns += tables.grouped("After the shift", _shift_columns(compared))
        if fixed := [each.problem.function for each in compared.rounds[1].contests if not each.problem.is_shifted]:
            tests.append(f"{', '.join(fixed)} cannot be shifted, and counts on both sides as it is.")
    columns.append(tables.minor(tables.number("CPU s a run", "seconds", tables.seconds)))
    count = len(compared.rounds[0].contests)
    title = f"Samplers over {count} function{'s' * (count > 1)}"
    caption = (
        f"{title}, with {compared.seeds} run{'s' * (compared.seeds > 1)} of {compared.budget:,} evaluations on each."
    )
    if compared.twins:
        caption += " A shifted function has its optimum moved off the origin."
    notes = [" ".join(tests)] if tests else []
    return Section(title, columns, lines, notes, is_fitted=True, answer=said, caption=caption, label="functions ranks")


def _round_columns(compared: FunctionComparison, at: int, lines: list[dict[str, Any]]) -> list[Column]:
    rank = tables.explained(
        tables.with_best(tables.number("Rank", f"rank {at}", "{:.2f}".format), lines, low_is_good=True),
        "Rank is Friedman's mean over the functions, by mean error; 1 is the best.",
    )
    tally = tables.explained(
        tables.number("+/=/-", f"tally {at}", lambda tally: "/".join(map(str, tally))),
        f"A contest is {compared.focus} against one rival on one function. +/=/- counts the wins, ties and losses "
        f"of {compared.focus} against that row.",
    )
    return [*([rank] if compared.rounds[at].ranking else []), *([tally] if compared.rivals else [])]


def _shift_columns(compared: FunctionComparison) -> list[Column]:
    kept = tables.number("Wins kept", "fate", lambda fate: f"{fate.wins} of {sum(fate)}")
    hurt = tables.explained(
        tables.number("Hurt", "hurt"),
        f"Hurt counts the functions whose shift makes a sampler's median error over {HURT_FACTOR} times larger, "
        f"from at least {SOLVED:g}.",
    )
    return [kept, hurt] if compared.rivals else [hurt]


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
