"""Making sure that a cluster's nodes compute what the driver would."""

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.search.job_run import library_versions

Versions: TypeAlias = dict[str, str]

_NODE_WAIT_SECONDS = 120


@cache
def local_versions() -> Versions:
    """The libraries' versions and a hash of our source, because two checkouts can share a version number."""
    package = Path(__file__).parents[1]
    source = fingerprint(sorted(path.read_text(encoding="utf-8") for path in package.rglob("*.py")))
    libraries = {name: each for name, each in library_versions().items() if name != "python"}
    return libraries | {"fer_bench source": source[:8]}


def require_same(driver: Versions, node: Versions | None = None, host: str = "a worker") -> None:
    """Refuse a `node`, by default this process, whose versions are not the `driver`'s. `host` names it."""
    node = local_versions() if node is None else node
    if differing := [name for name in driver if node.get(name) != driver[name]]:
        details = "; ".join(
            f"{name} is {node.get(name, 'missing')} there and {driver[name]} here" for name in differing
        )
        raise InputError(f"{host} has other versions than the driver: {details}. Install the same on every node.")


def check_nodes() -> None:
    """Refuse a cluster with a node that differs. Nodes that join later are checked by their first job."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # Nested, so that it travels by value to a node that lacks this package.
    def probe() -> Any:
        try:
            from fer_bench.execution.versions import local_versions

            return local_versions()
        except Exception:
            return {}

    task = ray.remote(num_cpus=0)(probe)
    hosts = {
        task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)).remote(): node
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    for answer in ray.wait(list(hosts), num_returns=len(hosts), timeout=_NODE_WAIT_SECONDS)[0] if hosts else ():
        require_same(local_versions(), ray.get(answer), f"the node {hosts[answer]['NodeManagerAddress']}")
