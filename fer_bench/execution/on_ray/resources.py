"""What a job asks of a cluster, and what it waits for."""

import logging
import math
import time
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from fer_bench.execution.pieces import MOST_CORES, Needs, Threads

# Amounts under Ray's names: CPU, GPU, and memory in bytes.
Resources: TypeAlias = dict[str, float]

_GIB = 2**30
# Starting a worker takes some seconds, which is not worth a word.
PATIENCE_SECONDS = 10.0

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    """What a worker holds: so many places, each with the same resources. Most have one core."""

    cores: int
    amounts: tuple[tuple[str, float], ...]

    @property
    def resources(self) -> Resources:
        return dict(self.amounts)


class Cluster(NamedTuple):
    """The resources of each node that takes jobs, and what is free on all nodes together."""

    nodes: list[Resources]
    free: Resources

    @property
    def cores(self) -> int:
        """Those that take jobs, counted as one while none has joined."""
        return max(1, int(self.total("CPU")))

    def total(self, name: str) -> float:
        """How much of a resource the nodes have."""
        return sum(node.get(name, 0) for node in self.nodes)

    def used(self, name: str) -> float:
        """How much of a resource is taken."""
        return max(0, self.total(name) - self.free.get(name, 0))

    def request(self, memory_bytes: float) -> Resources:
        """One core, with memory in whole GiB, because a worker is reused only for an equal request."""
        if memory_bytes <= _GIB:
            # Counted, so that small jobs do not crowd in beside large ones, but never a reason for a core to idle.
            memory = min([_GIB, *(node.get("memory", 0) // node["CPU"] for node in self.nodes)])
        else:
            # A job that no node seems large enough for gets the largest to itself.
            largest = max((node.get("memory", 0) for node in self.nodes), default=math.inf)
            memory = min(math.ceil(memory_bytes / _GIB) * _GIB, largest)
        return {"CPU": 1, "memory": int(memory)} if memory else {"CPU": 1}

    def request_for(self, needs: Needs) -> Request:
        resources = self.request(needs.memory_bytes) | ({"GPU": needs.gpus} if needs.gpus and self.total("GPU") else {})
        if needs.threads:
            return self._with_threads(resources, needs.threads)
        cores = min(self.places(resources) // needs.one_of, MOST_CORES) if needs.one_of else 1
        return Request(max(1, cores), tuple(resources.items()))

    def _with_threads(self, resources: Resources, wanted: Threads) -> Request:
        """Parts side by side come first, since they gain more from a core than a part's threads do."""
        places = min(wanted.among(self.places(resources)), wanted.at_once, MOST_CORES)
        if "GPU" in resources:
            return Request(places, tuple(resources.items()))
        threads = min(max(1, wanted.among(self.cores) // places), MOST_CORES)
        while threads > 1 and self.places(resources | {"CPU": threads}) < places:
            threads -= 1
        return Request(places, tuple((resources | {"CPU": threads}).items()))

    def places(self, request: Resources) -> int:
        """How many such requests the nodes can hold at once."""
        asked = {name: amount for name, amount in request.items() if amount}
        return sum(int(min(node.get(name, 0) // amount for name, amount in asked.items())) for node in self.nodes)

    def shortage(self, request: Resources) -> str | None:
        """What keeps a request from being served, if anything does."""
        if not self.nodes:
            return "workers: no node with cores has joined the cluster"
        if not self.places(request):
            needs = " and ".join(_amount(name, amount) for name, amount in request.items() if amount)
            return f"a node with {needs}: the cluster has none"
        for name, amount in request.items():
            if self.free.get(name, 0) < amount:
                return f"{_amount(name, amount)}, which other jobs are using"
        return None


class Waits:
    """Says once what work is waiting for, when none has started for a while.

    `look` returns the cluster as it is now. It is first called before the sweep has taken any of it.
    """

    def __init__(self, look: Callable[[], Cluster]) -> None:
        self._look, self._at_first = look, look()
        self._said: set[str] = set()
        self.restart()

    def restart(self) -> None:
        """Work has started or has just been handed in."""
        self._since = time.monotonic()

    def is_due(self) -> bool:
        """Whether it is time to `explain`."""
        return time.monotonic() - self._since > PATIENCE_SECONDS

    def explain(self, request: Resources, is_running: bool) -> None:
        """Name what `request` lacks. `is_running` says whether other jobs of this sweep are running."""
        self.restart()
        now = self._look()
        free = now.free
        if is_running and free.get("CPU", 0) < 1:
            # With every core at work, a queue is as it should be.
            return
        if not is_running:
            # What this sweep has taken since it began is held by a worker that is still starting.
            free = {name: now.total(name) - min(now.used(name), self._at_first.used(name)) for name in request}
        if (lacking := Cluster(now.nodes, free).shortage(request)) and lacking not in self._said:
            self._said.add(lacking)
            logger.warning("Waiting for %s.", lacking)


def _amount(name: str, amount: float) -> str:
    cores = "a core" if amount == 1 else f"{amount:g} cores"
    return {"CPU": cores, "GPU": "a GPU"}.get(name) or f"{amount / _GIB:.3g} GiB of memory"
