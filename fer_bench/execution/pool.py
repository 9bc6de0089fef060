"""Where jobs run: in this process, on a Ray of our own, or on a cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from joblib import cpu_count

from fer_bench.core.errors import InputError
from fer_bench.execution.on_ray.session import cluster_ray, local_ray
from fer_bench.execution.versions import check_nodes
from fer_bench.execution.workers import InProcess, Workers


class Pool(NamedTuple):
    """`workers` is 0 for this process. With an `address` it has no meaning."""

    workers: int
    address: str | None
    # Whether the user left the choice to us.
    is_default: bool = False

    @classmethod
    def chosen(cls, workers: int | None, address: str | None) -> "Pool":
        """With neither, the cluster in RAY_ADDRESS (which `ray job submit` sets), or else a worker a core."""
        if workers is not None and (workers < 0 or address):
            raise InputError("give either a number of workers, from 0, or a cluster's address.")
        if workers is not None:
            return cls(workers, None)
        address = address or os.environ.get("RAY_ADDRESS") or None
        return cls(cpu_count(), address, is_default=address is None)

    def cores(self) -> int:
        """How many jobs can run at once. A cluster is joined to find out."""
        if self.address is None:
            return self.workers
        with cluster_ray(self.address):
            from fer_bench.execution.on_ray.workers import cluster_cores

            check_nodes()
            return cluster_cores()

    @contextmanager
    def started(self) -> Iterator[Workers]:
        """The workers, for the length of the block."""
        if self.workers == 0:
            yield InProcess()
            return
        with cluster_ray(self.address) if self.address else local_ray(self.workers) as is_our_own:
            from fer_bench.execution.on_ray.workers import ray_workers

            if self.address:
                check_nodes()
            with ray_workers(shares_disk=bool(is_our_own)) as workers:
                yield workers
