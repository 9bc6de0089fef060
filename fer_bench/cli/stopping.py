"""Ending a run soon after SIGTERM, even if its clean-up is stuck."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOPPED = "Stopped. Finished jobs are kept; run the same command to go on."
STOPPED_STATUS = 130
# Slurm kills a job 30 seconds after it has asked it to end.
_GRACE_SECONDS = 15.0


@contextmanager
def ending_in_time(grace_seconds: float = _GRACE_SECONDS) -> Iterator[None]:
    """A scheduler signals Ray and the driver at once. A call to a Ray that is gone can then hang, raise or crash.

    No Python handler runs meanwhile, so a thread hears of the signal and tells the user at once. However the block
    ends after that, it is a stop. Results are written atomically, so an abrupt end loses none.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    heard, told = socket.socketpair()
    told.setblocking(False)
    is_asked, is_over = threading.Event(), threading.Event()

    def watch() -> None:
        with heard:
            if any(signal.SIGTERM in signals for signals in iter(lambda: heard.recv(64), b"")):
                is_asked.set()
                with suppress(OSError):
                    os.write(2, f"{STOPPED}\n".encode())
                if not is_over.wait(grace_seconds):
                    os._exit(STOPPED_STATUS)

    # A forked child's signals are not the run's.
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    earlier = signal.set_wakeup_fd(told.fileno())
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        signal.set_wakeup_fd(earlier)
        # A forked child may hold it open too, so closing it would not end the watcher's wait.
        with suppress(OSError):
            told.shutdown(socket.SHUT_WR)
        told.close()
        watcher.join()
        if is_asked.is_set():
            raise SystemExit(STOPPED_STATUS) from None
