import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.execution.on_ray.resources import Cluster, Waits
from fer_bench.execution.pieces import Needs, Threads

GIB = 2**30
NODE = {"CPU": 4, "memory": 8 * GIB}
CORE, LARGE, GPU = {"CPU": 1}, {"CPU": 1, "memory": 6 * GIB}, {"CPU": 1, "GPU": 0.5}
nodes = st.lists(st.fixed_dictionaries({"CPU": st.integers(1, 64), "memory": st.integers(GIB, 99 * GIB)}), min_size=1)


@given(nodes, st.integers(0, 200 * GIB))
def test_every_job_has_a_place_and_small_ones_fill_every_core(nodes, memory):
    cluster = Cluster(nodes, {})
    assert cluster.places(cluster.request(memory)) >= 1
    assert cluster.places(cluster.request(min(memory, GIB))) == sum(node["CPU"] for node in nodes)


@given(nodes, st.floats(0, 1), st.integers(1, 40), st.integers(0, 9 * GIB))
def test_a_network_asks_for_no_more_than_its_share_and_what_the_cluster_can_give(nodes, share, at_once, memory):
    cluster = Cluster(nodes, {})
    request = cluster.request_for(Needs(1, memory, threads=Threads(share, at_once)))
    assert 1 <= request.cores <= min(at_once, cluster.places(request.resources))
    assert request.cores * request.resources["CPU"] <= max(1, share * cluster.cores + 0.25)


@pytest.mark.parametrize(
    ("node", "share", "at_once", "expected"),
    [
        (NODE, 1, 1, (1, {"CPU": 4})),
        (NODE, 1, 4, (4, {"CPU": 2})),
        (NODE, 1, 20, (8, {"CPU": 1})),
        (NODE, 0.25, 1, (1, {"CPU": 2})),
        (NODE, 0, 20, (1, {"CPU": 1})),
        (NODE | {"GPU": 1}, 1, 20, (2, {"CPU": 1, "GPU": 1})),
    ],
)
def test_a_networks_cores_go_to_candidates_first_and_then_to_threads(node, share, at_once, expected):
    request = Cluster([node, node], {}).request_for(Needs(1, gpus=1, threads=Threads(share, at_once)))
    assert (request.cores, request.resources) == (expected[0], expected[1] | {"memory": GIB})


def test_memory_limits_the_jobs_on_a_node():
    cluster = Cluster([NODE, NODE], {})
    assert cluster.request(2.5 * GIB) == {"CPU": 1, "memory": 3 * GIB}
    assert cluster.places(cluster.request(2.5 * GIB)) == 4
    assert cluster.request(1000) == {"CPU": 1, "memory": GIB}


@pytest.mark.parametrize(
    ("at_first", "now", "asked", "is_running", "said"),
    [
        ({}, Cluster([], {}), CORE, False, "workers: no node with cores has joined the cluster"),
        ({}, Cluster([NODE], NODE), GPU, False, "a node with a core and a GPU: the cluster has none"),
        (CORE, Cluster([NODE | {"GPU": 1}], NODE), GPU, False, "a GPU, which other jobs are using"),
        ({}, Cluster([NODE], {}), CORE, False, "a core, which other jobs are using"),
        (NODE, Cluster([NODE], {"CPU": 3, "memory": GIB}), LARGE, True, "6 GiB of memory, which other jobs are using"),
        (NODE, Cluster([NODE], {}), LARGE, True, None),
        (NODE, Cluster([NODE], {}), LARGE, False, None),
    ],
    ids=["no workers", "no GPU", "GPU in use", "cores in use", "memory in use", "a plain queue", "a slow start"],
)
def test_a_wait_is_explained_once(caplog, at_first, now, asked, is_running, said):
    waits = Waits(iter([Cluster(now.nodes, at_first), now, now]).__next__)
    assert not waits.is_due()
    waits.explain(asked, is_running)
    waits.explain(asked, is_running)
    assert caplog.messages == ([f"Waiting for {said}."] if said else [])


def test_a_slow_start_on_a_node_that_joined_later_is_not_blamed_on_others(caplog):
    Waits(iter([Cluster([], {}), Cluster([NODE], {})]).__next__).explain(CORE, is_running=False)
    assert caplog.messages == []
