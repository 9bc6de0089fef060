import json

import pytest
from support.commands import refusal
from support.latex import compiled, paper_tables
from support.sweeps import SMALL, run_jobs, saved

from fer_bench import load_results
from fer_bench.analysis.boards import read_boards
from fer_bench.config.files import built_in, read_yaml
from fer_bench.reports.latex import as_latex
from fer_bench.reports.tables import cells
from fer_bench.reports.tables.replication import replication
from fer_bench.results.store import Store

PAPER = {"dataset": "synthetic", "protocol": {"holdout": {"test_size": 0.5}}}
GOOD = {"features": {"hog": {"grid": 4}}, "classifier": "nearest"}
POOR = {"name": "poor", "features": {"pixels": {"size": 4}}, "classifier": {"elm": {"hidden": 1}}}
STATED = {
    "true": {"better": "good", "worse": "poor"},
    "false": {"better": "poor", "worse": "good"},
    "a tie": {"better": "twin", "worse": "good"},
    "overstated": {"better": "twin", "worse": "poor", "margin": 0.999},
    "mistyped": {"better": "good", "worse": "por"},
    "quicker": {"better": "poor", "worse": "good", "measure": "fit_time"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    protocols = [{"holdout": {"test_size": 0.5, "repeats": 3, "inner_folds": 2}}, {"subject_kfold": {"folds": 2}}]
    sweep = {
        "name": "paper",
        "datasets": {"synthetic": {"synthetic": {"people": 16, "takes": 2}, "protocol": protocols}},
        "pipelines": [GOOD | {"name": "good"}, GOOD | {"name": "twin"}, POOR],
        "claims": [PAPER | {"pipeline": name, "accuracy": share} for name, share in (("good", 0.5), ("poor", 0.4))],
        "orderings": [PAPER | {"name": name, **keys} for name, keys in STATED.items()],
    }
    folder = tmp_path_factory.mktemp("orderings")
    run_jobs(folder, sweep)
    return folder


@pytest.fixture(scope="module")
def frame(folder):
    return load_results(folder).orderings.set_index(["as_published", "ordering"])


def test_each_ordering_gets_the_verdict_that_it_deserves(frame):
    assert frame.verdict[True].drop("quicker").to_dict() == {
        "true": "reproduced",
        "false": "not reproduced: reversed",
        "a tie": "not reproduced: no clear difference",
        "overstated": "reproduced, by less than claimed",
        "mistyped": "not tested",
    }
    elsewhere = {"true": "holds", "false": "reversed", "a tie": "no clear difference", "overstated": "holds"}
    assert frame.verdict[False].drop("quicker").to_dict() == elsewhere


def test_the_lead_is_the_paired_difference_with_a_corrected_p(folder, frame):
    board = read_boards([Store(folder)])[1]
    good, _, poor = board.rows
    plain, found = board.difference(good, poor), frame.loc[True, "true"]
    assert [found.claimed_lead, found.lead, found.lead_low, found.lead_high] == pytest.approx([0.1, *plain[:3]])
    assert plain.p_value < found.p_value <= 5 * plain.p_value

    assert frame.lead[True, "quicker"] == pytest.approx(good.spent.fit_seconds / poor.spent.fit_seconds)


def test_the_report_shows_them_to_people_and_to_programs(folder):
    printout = replication(read_boards([Store(folder)]))
    sections = {section.title: section for section in printout.sections}
    shown = cells(sections["Claimed orderings"])
    assert [line[0] for line in shown] == list(STATED)
    assert "x [" in shown[-1][2]
    assert "Protocol: holdout (50:50" in sections["Claimed orderings"].notes[0]
    (good,) = (
        row
        for row in json.loads(json.dumps(printout.rows, allow_nan=False))
        if row["pipeline"] == "good" and row["leaks"]
    )
    assert [(each["worse"], each["verdict"]) for each in good["orderings"]] == [("poor / auto", "reproduced")]


def test_claims_orderings_and_leakage_are_each_one_float(folder, tmp_path):
    latex = as_latex(replication(read_boards([Store(folder)])).sections)
    assert list(paper_tables(latex)) == [
        f"paper-{each}" for each in ("replication", "orderings", "orderings-elsewhere", "leakage")
    ]
    assert "overstated" in compiled(tmp_path, latex)


def test_samplers_are_paired_within_each_pipeline(tmp_path):
    ordering = {"better": "random", "worse": "grid", "measure": "search_time", "dataset": "x", "protocol": "holdout"}
    parts = {
        "features": ["hog", "lbp"],
        "classifiers": {"knn": {"n_neighbors": [1, 3]}},
        "samplers": ["random", "grid"],
    }
    run_jobs(tmp_path, SMALL | parts | {"orderings": [ordering]})
    assert load_results(tmp_path).orderings[["ordering", "worse"]].to_numpy().tolist() == [
        [f"random beats grid ({name}+pca+knn)", f"{name}+pca+knn / grid"] for name in ("hog", "lbp")
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"worse": "a"}, "both a"),
        ({"worse": "b", "margin": 0.1, "measure": "fit_time"}, "does not go with fit_time"),
        ({"worse": "b", "margn": 0.1}, "margin"),
        ({"worse": "b", "protocol": "holdot"}, "holdout"),
    ],
)
def test_a_bad_ordering_is_refused(tmp_path, keys, message):
    assert message in refusal(
        "run", saved(tmp_path, orderings=[PAPER | {"better": "a"} | keys]), "--workers", 0, "--out", tmp_path
    )


@pytest.mark.parametrize("name", [name for name, path in built_in().items() if "orderings" in read_yaml(path)])
def test_built_in_orderings_name_rows_of_their_sweep(name):
    sweep = read_yaml(built_in()[name])
    names = {each if isinstance(each, str) else next(iter(each.values())).get("name") for each in sweep["pipelines"]}
    names |= {each for each in sweep.get("samplers", []) if isinstance(each, str)}
    assert {each[side] for each in sweep["orderings"] for side in ("better", "worse")} <= names
