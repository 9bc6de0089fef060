"""Reports from deep inside a piece of work. A Tune trial gives one only by returning, so the work gets a thread."""

import threading
from collections.abc import Iterator
from queue import Queue

from fer_bench.execution.pieces import Report, Site, Work


def with_sent_reports(work: Work, site: Site) -> Iterator[Report]:
    """Those that it yields and those that it sends, in order. It goes on while one of them is on its way."""
    waiting = Queue[Report | BaseException | None](maxsize=1)

    def run() -> None:
        try:
            for report in work(site._replace(send=waiting.put)):
                waiting.put(report)
            waiting.put(None)
        except BaseException as error:
            waiting.put(error)

    threading.Thread(target=run, daemon=True).start()
    while (found := waiting.get()) is not None:
        if isinstance(found, BaseException):
            raise found
        yield found
