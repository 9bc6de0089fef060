"""Ending a run soon after SIGTERM, even if its clean-up is stuck."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPPED = "Stopped. Finished jobs are kept; run the same command to go on."
STOPPED_STATUS = 130
# Slurm kills a job 30 seconds after it has asked it to end.
_GRACE_SECONDS = 15.0


@contextmanager
def ending_in_time(grace_seconds: float = _GRACE_SECONDS) -> Iterator[None]:
    """A scheduler signals Ray and the driver at once, and a call to a Ray that is gone can wait for minutes.

    No Python handler runs meanwhile, so a thread hears of the signal. Results are written atomically, so an
    abrupt end loses none.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    heard, told = socket.socketpair()
    told.setblocking(False)
    is_over = threading.Event()

    def watch() -> None:
        with heard:
            while signals := heard.recv(64):
                if signal.SIGTERM in signals and not is_over.wait(grace_seconds):
                    os.write(2, f"{STOPPED}\n".encode())
                    os._exit(STOPPED_STATUS)

    # A forked child's signals are not the run's.
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    earlier = signal.set_wakeup_fd(told.fileno())
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
        signal.set_wakeup_fd(earlier)
        told.close()
