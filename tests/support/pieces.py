"""Pieces of work that note where they ran, for a driver on a real Ray."""

import os
import time

from fer_bench.execution.pieces import Needs, Piece, Report
from fer_bench.execution.pool import Pool


def scenario(folder):
    """Two stages on two workers. In the second, a piece that is taken for tiny waits for all of its bundle-mates."""

    def wait_for(count, place):
        deadline = time.monotonic() + 120
        while len(list(place.iterdir())) < count and time.monotonic() < deadline:
            time.sleep(0.05)
        return len(list(place.iterdir())) >= count

    def meet(place, item):
        (place / str(item)).touch()
        wait_for(2, place)
        return os.getpid()

    class Tiny(Piece):
        def work(self):
            title = self.title

            def work(site):
                (folder / "second" / title).touch(exist_ok=False)
                yield Report(end=(os.getpid(), title != "3" or wait_for(40, folder / "second")))

            return work

        def reported(self, report):
            ends.append(report.end)

    ends = []
    for stage in ("first", "second"):
        (folder / stage).mkdir()
    with Pool(2, None).started() as workers:
        first = list(workers.map(meet, folder / "first", range(2)))
        workers.run(Tiny(str(number), Needs(0.001)) for number in range(40))
    return {"first": first, "second": ends}
