from support.sweeps import SMALL, run_jobs

from fer_bench.analysis.boards import read_boards
from fer_bench.reports.page.methods_text import methods
from fer_bench.results.store import Store


def test_a_pipeline_that_differs_between_sets_names_them(tmp_path):
    sets = {
        name: SMALL["datasets"]["faces"] | {"synthetic": {"people": people, "takes": 1}}
        for name, people in (("few", 6), ("many", 12), ("more", 14))
    }
    sizes = {"fixed": 4, "ranked": {"choice": [4, 20], "up_to_rank": True}}
    pipelines = [
        {
            "name": name,
            "features": {"pixels": {"size": 8}},
            "reduce": {"pca": {"n_components": size}},
            "classifier": "lda",
        }
        for name, size in sizes.items()
    ]
    run_jobs(tmp_path, {"datasets": sets, "pipelines": pipelines, "budget": 1})
    _, *paragraphs = methods(read_boards([Store(tmp_path)]))
    assert [each.partition(":")[0] for each in paragraphs] == [
        "fixed",
        "ranked, on few (synthetic)",
        "ranked, on many (synthetic) and on more (synthetic)",
    ]
