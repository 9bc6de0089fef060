"""Statistics over runs and tasks, on invented results whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support.invented import in_memory, invented_row, search_of
from support.studies import searched

from fer_bench.analysis.boards import Board
from fer_bench.analysis.samplers.histories import convergence
from fer_bench.analysis.samplers.runs import corrected_tests
from fer_bench.analysis.samplers.styles import sampler_styles
from fer_bench.core.errors import InputError
from fer_bench.metrics.ranks import friedman, signed_ranks
from fer_bench.reports.figures.sampler_figures import alike_groups, convergence_curves
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.summaries import after_run
from fer_bench.results.outcome import History
from fer_bench.results.store import Store
from fer_bench.samplers import GreyWolfSampler

FOLDS, PEOPLE, IMAGES, RUNS = 2, 10, 10, 9


def sampler_row(name, curves, hits, kind=None, dataset="faces", streams=None):
    """For each run, `curves` has the scores of its proposals, on every fold, and `hits` is (folds, people, images).

    Runs of one number in `streams` make the same proposals. By default, all differ.
    """
    records = []
    for seed, (curve, right) in enumerate(zip(curves, hits, strict=True)):
        plan, found = invented_row("svm", right, [max(curve)] * FOLDS, seeds=[seed], sampler_kind=kind or name)
        steps = list(range(1, len(curve) + 1))
        for record in found:
            tried = {"x": [(streams or range(len(curves)))[seed]] * len(curve)}
            history = History(params=tried, scores=list(curve), seconds=steps, evaluations=steps)
            changes = {"search": search_of(history, len(curve), 2 * len(curve))}
            records.append(record.model_copy(update={"outcome": record.outcome.model_copy(update=changes)}))
    names = {"sampler": name, "job_ids": [each.id for each in records]}
    row = in_memory(plan.model_copy(update=names), records)
    if dataset != "faces":
        row.sweep.datasets[dataset] = row.data
        object.__setattr__(row, "plan", row.plan.model_copy(update={"dataset": dataset}))
    return row


def noisy_row(name, tuning, accuracy, seed, runs=RUNS, **keys):
    generator = np.random.default_rng(seed)
    curves = generator.normal(tuning, 0.005, (runs, 1))
    return sampler_row(name, curves, generator.random((runs, FOLDS, PEOPLE, IMAGES)) < accuracy, **keys)


@pytest.fixture(scope="module")
def board():
    return Board(
        [
            noisy_row("pso", 0.80, 0.7, 1),
            noisy_row("Mine", 0.83, 0.7, 2, kind="paper:wolves"),
            noisy_row("de", 0.83, 0.4, 3),
            noisy_row("grid", 0.86, 0.7, 4, runs=1),
        ]
    )


def by_sampler(*boards, **names):
    return {row["sampler"]: row for row in comparison(list(boards), **names).rows}


def test_spreads_and_tests_are_those_of_numpy_and_scipy(board):
    found = by_sampler(board)
    for measure, of in (("tuning", lambda job: job.tuning_score), ("accuracy", lambda job: job.values()["accuracy"])):
        runs = {row.plan.sampler: np.reshape(list(map(of, row.jobs)), (-1, FOLDS)).mean(axis=1) for row in board.rows}
        own = runs.pop("Mine")
        assert [found["Mine"][f"{measure}_{key}"] for key in ("mean", "std", "best", "worst")] == pytest.approx(
            [own.mean(), own.std(ddof=1), own.max(), own.min()]
        )
        raw = sorted((stats.wilcoxon((own - other).round(10)).pvalue, name) for name, other in runs.items())
        adjusted = np.maximum.accumulate([min(1, (3 - place) * p) for place, (p, _) in enumerate(raw)])
        assert [found[name][f"{measure}_p"] for _, name in raw] == pytest.approx(adjusted)
    assert [found["grid"][key] for key in ("runs", "tuning_std", "tuning_effect")] == [1, None, -1]
    assert (found["pso"]["runs"], found["pso"]["tuning_effect"], found["Mine"]["tuning_p"]) == (RUNS, 1, None)


def test_the_verdict_keeps_searching_apart_from_new_people(board):
    assert by_sampler(board)["pso"]["verdict"].endswith(
        "Over 9 runs on the same folds, Mine searches better than pso; worse than grid; neither clearly better nor "
        "worse than de. On new people it is more accurate than de; neither clearly more nor less accurate than grid "
        "and pso."
    )


def test_a_rivals_row_counts_its_own_wins_ties_and_losses():
    hits = np.ones((RUNS, FOLDS, PEOPLE, IMAGES), bool)
    mine = sampler_row("Mine", [[0.9]] * 2 + [[0.8]] * 7, hits, kind="paper:wolves")
    runs, cost = comparison([Board([sampler_row("ssa", [[0.8]] * RUNS, hits), mine])]).sections
    (ssa,) = (row for row in runs.rows if row["sampler"] == "ssa")
    cells = {column.title: column.text(ssa) for column in runs.columns if column.group == "Tuning %"}
    assert (cells["p"], cells["W/T/L"], cells["Focus r"]) == ("0.500", "0/7/2", "+1.00")
    assert "in favour of Mine" in " ".join(runs.legend) and "distinct candidates" in " ".join(cost.legend)
    assert "on faces, with 200 test images in 2 classes, under subject-independent cross-validation" in cost.caption


def board_in(folder, rows):
    return Board([replace(row, store=Store(folder)) for row in rows])


def test_choosing_among_samplers_is_not_called_a_win(board, tmp_path):
    board = board_in(tmp_path, board.rows)
    printout = after_run([board], brief=True)
    said = " ".join([*printout.answers.values(), *(section.answer for section in printout.sections)])
    assert "Mine searches better than pso" in said and "by tuning score" not in said
    assert leaderboard([board]).sections[0].answer.startswith("The rows differ only by sampler. To have one model")


def test_a_caption_calls_only_the_tuned_rows_tuned(tmp_path):
    tuned = noisy_row("ssa", 0.8, 0.7, 0, runs=1)
    fixed = in_memory(*invented_row("cnn", np.ones((FOLDS, PEOPLE, IMAGES), bool), [0.8] * FOLDS, sampler="default"))
    alone, mixed = (leaderboard([board_in(tmp_path, rows)]).sections[0].caption for rows in ([tuned], [tuned, fixed]))
    assert "intervals. Parameters were tuned by ssa" in alone
    assert "intervals. In rows with Evals above 0, parameters were tuned by ssa" in mixed


def test_a_lead_on_one_person_holds_over_runs_but_not_over_people():
    hits = np.zeros((RUNS, FOLDS, PEOPLE, IMAGES), bool)
    lucky = hits.copy()
    lucky[:, 0, 0] = True
    curves = [[0.8]] * RUNS
    other = by_sampler(Board([sampler_row("ssa", curves, lucky), sampler_row("ga", curves, hits)]))["ga"]
    assert other["accuracy_p"] == 2 / 2**RUNS and other["people_p"] > 0.3
    assert other["verdict"].endswith("neither clearly more nor less accurate than ga.")


def test_one_failed_run_is_no_lead_on_new_people():
    hits = np.ones((RUNS, FOLDS, PEOPLE, IMAGES), bool)
    unlucky = hits.copy()
    unlucky[0] = False
    curves = [[0.8]] * RUNS
    other = by_sampler(Board([sampler_row("ssa", curves, hits), sampler_row("ga", curves, unlucky)]))["ga"]
    assert other["people_p"] == pytest.approx(stats.ttest_1samp(unlucky.mean(axis=(1, 2, 3)), 1).pvalue)


def test_too_few_runs_are_not_called_a_tie():
    few = Board([noisy_row("ssa", 0.9, 0.7, 0, runs=3), noisy_row("ga", 0.5, 0.7, 1, runs=3)])
    assert "3 runs are too few to tell whether ssa searches better" in by_sampler(few)["ga"]["verdict"]


@pytest.mark.parametrize("focus", ["pinned", "random"])
def test_identical_runs_count_once_and_one_lucky_draw_is_no_finding(focus):
    generator = np.random.default_rng(0)
    hits = generator.random((12, FOLDS, PEOPLE, IMAGES)) < np.linspace(0.4, 0.9, 12)[:, None, None, None]
    curves = np.linspace(0.7, 0.8, 12)[:, None]
    pinned = sampler_row("pinned", [curves[-1]] * 12, [hits[-1]] * 12, kind="mine:pinned", streams=[0] * 12)
    found = by_sampler(Board([sampler_row("random", curves, hits), pinned]), focus=focus)
    assert [found["pinned"][key] for key in ("runs", "seeds", "jobs_paired", "tuning_std")] == [1, 12, FOLDS, None]
    assert [row[key] for row in found.values() for key in ("tuning_p", "accuracy_p")] == [None] * 4
    verdict = found["pinned"]["verdict"]
    assert "The 12 seeds of pinned count as 1 run" in verdict and "must not fix its own seed" in verdict
    assert f"1 run is too few to tell whether {focus} searches better" in verdict
    assert "no clear difference in accuracy" in verdict and "neither clearly more nor less accurate" in verdict


def test_runs_that_repeat_some_others_add_nothing_to_a_test():
    def p_value(runs):
        hits = np.ones((runs, FOLDS, PEOPLE, IMAGES), bool)
        mine = sampler_row("ssa", [[0.9]] * runs, hits, streams=[seed % 3 for seed in range(runs)])
        return by_sampler(Board([mine, noisy_row("ga", 0.5, 0.7, 1, runs=runs)]))["ga"]["tuning_p"]

    assert p_value(12) == p_value(3) == 2 / 2**3


def test_the_target_is_the_same_whichever_sampler_is_the_reference():
    hits = np.ones((4, FOLDS, PEOPLE, IMAGES), bool)
    curves = [[0.9], [0.8], [0.897], [0.7]]
    board = Board([sampler_row("ssa", curves, hits), sampler_row("ga", curves[::-1], hits)])
    for reference in ("ssa", "ga"):
        assert [row["success_rate"] for row in by_sampler(board, reference=reference).values()] == [0.5, 0.5]


def test_focus_and_reference_can_be_named(board):
    found = by_sampler(board, focus="PSO", reference="wolves")
    assert next(iter(found)) == found["de"]["reference"] == "Mine"
    assert (found["de"]["focus"], found["de"]["tuning_effect"]) == ("pso", -1)
    assert found["de"]["verdict"].startswith("pso is as fast as Mine")
    with pytest.raises(InputError, match=r"psoo.*pso"):
        comparison([board], focus="psoo")


def test_success_expected_cost_and_convergence():
    hits = np.ones((3, FOLDS, PEOPLE, IMAGES), bool)
    row = sampler_row("ssa", [[0.5, 0.897, 0.6, 0.9], [0.7, 0.6, 0.8, 0.89], [0.9, 0.1, 0.1, 0.1]], hits)
    found = by_sampler(Board([sampler_row("grid", [[0.1, 0.9]], hits[:1]), row]))["ssa"]
    assert (found["success_rate"], found["expected_proposals"]) == (pytest.approx(2 / 3), (2 + 4 + 1) / 2)
    assert "ssa is 2.0 times slower than grid" in found["verdict"]
    marks, scores = convergence(row, "proposals")
    assert marks.tolist() == [1, 2, 3, 4]
    assert scores.tolist() == [[0.5, 0.897, 0.897, 0.9], [0.7, 0.7, 0.8, 0.89], [0.9] * 4]


def test_a_short_search_is_random_whole():
    row = sampler_row("ssa", [[0.3, 0.4, 0.5, 0.6]], np.ones((1, FOLDS, PEOPLE, IMAGES), bool))
    by_proposal, by_time = convergence_curves([row], sampler_styles([row.plan])).figure.axes
    assert by_proposal.get_ylim()[0] < 30 and by_time.get_xlim()[0] < 1
    assert all(tick == round(tick) for tick in by_proposal.get_xticks())


def test_ranks_over_tasks_leave_out_the_grid():
    tasks = {"a": (0.9, 0.8, 0.7), "b": (0.9, 0.7, 0.8), "c": (0.9, 0.8, 0.7)}
    boards = [
        Board(
            [
                noisy_row(name, tuning, 0.7, 0, runs=1, dataset=dataset)
                for name, tuning in zip(("ssa", "ga", "de", "grid"), (*scores, 1), strict=True)
            ]
        )
        for dataset, scores in tasks.items()
    ]
    section = comparison(boards).sections[-1]
    assert {row["sampler"]: 3 * row["tuning_task_rank"] for row in section.rows} == {"ssa": 3, "ga": 7, "de": 8}
    assert f"p = {stats.friedmanchisquare(*np.array(list(tasks.values())).T).pvalue:.3f}" in section.answer


def test_friedman_is_scipys_and_the_critical_difference_is_the_published_one():
    scores = np.random.default_rng(0).integers(0, 5, (14, 4)) / 7
    ranking = friedman(scores)
    assert ranking.p_value == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    # Four methods on 14 sets, as in Demšar (2006).
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)
    assert friedman(np.ones((5, 3))).p_value == 1
    assert alike_groups([1, 1.5, 2.4, 2.5, 5], 1) == [(0, 1), (1, 3)]


@settings(max_examples=25)
@given(st.lists(st.integers(-3, 3), min_size=2, max_size=6) | st.lists(st.integers(-9, 9).filter(bool), min_size=14))
def test_signed_ranks_are_scipys_whatever_the_ties_and_rounding(steps):
    first, second = 0.1 + np.array(steps) / 40, np.full(len(steps), 0.3 - 0.2)
    forward, backward = signed_ranks(first, second), signed_ranks(second, first)
    assert forward.p_value == pytest.approx(stats.wilcoxon(steps).pvalue if any(steps) else 1)
    assert forward[:2] == pytest.approx((backward.p_value, -backward.effect))
    assert forward[2:] == backward[:1:-1] == tuple(np.sum(np.sign(steps) == sign) for sign in (1, 0, -1))


@pytest.mark.slow
def test_copies_of_one_optimiser_are_called_different_one_time_in_twenty():
    def stepped(trial):
        return abs(trial.suggest_int("x", 0, 80) - 60) + abs(trial.suggest_int("y", 0, 80) - 25)

    runs = [searched(GreyWolfSampler(4, 12, seed), stepped, 12).best_value for seed in range(240)]
    generator, alarms = np.random.default_rng(0), []
    for _ in range(500):
        focus, *rivals = generator.permutation(runs)[:90].reshape(3, 30)
        pairs = [list(zip(focus, each, strict=True)) for each in rivals]
        alone, together = corrected_tests(pairs[:1]), corrected_tests(pairs)
        alarms.append([any(test.p_value < 0.05 for test in tests) for tests in (alone, together)])
    assert np.mean(alarms, axis=0) == pytest.approx([0.05, 0.05], abs=0.025)
