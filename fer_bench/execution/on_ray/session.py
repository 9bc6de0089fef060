"""Joining a Ray cluster, or starting a Ray that keeps to loopback and leaves nothing behind."""

import gc
import logging
import os
import secrets
import signal
import site
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from urllib.parse import urlsplit

import psutil

from fer_bench.core.children import mortal_group
from fer_bench.core.environment import environment_with
from fer_bench.core.errors import InputError, describe

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working directory, data included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Ray's native handler would answer SIGTERM with a stack dump.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    # How many workers are sought at once is our own choice.
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",
    "TUNE_WARN_THRESHOLD_S": "1e9",
}
_LOCAL = {
    # Despite its name, this is the switch that keeps every listener on loopback, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Other users of the machine can reach loopback. Ray reads the token once per process.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # Tune's actors cannot use the workers that Ray would start ahead.
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    # Only the dashboard reads them, and each report would be one.
    "RAY_task_events_report_interval_ms": "0",
    # At Ray's own 15, MLflow's sync in the background, at 19, would take nearly a third of a core from them.
    "RAY_worker_niceness": "10",
    "RAY_preload_python_modules": "fer_bench.execution.on_ray.preload",
}
# Ray's socket paths must stay under about 103 bytes.
_LONGEST_TEMP_PATH = 20
_JOIN_ATTEMPTS = 3


@contextmanager
def cluster_ray(address: str) -> Iterator[None]:
    """`address` is auto, host:port or ray://host:port. The token is Ray's own, as in RAY_AUTH_TOKEN."""
    if address != "auto":
        _require_listener(address)
    has_token = any(os.environ.get(name) for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"))
    mode = {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")} if has_token else {}
    with environment_with(_ALWAYS | mode):
        import ray

        for attempts_left in reversed(range(_JOIN_ATTEMPTS)):
            try:
                with _sigterm_handler_kept():
                    ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
                break
            except Exception as error:
                # For each ray:// client the head forks a server, which gRPC's fork handlers can crash.
                # Our launchers turn those off, but a head that was started another way has them.
                if not (attempts_left and "Initialization failure" in str(error)):
                    raise _cannot_join(address, error) from None
                _shut_down()
        try:
            yield
        finally:
            _shut_down()


def _cannot_join(address: str, error: Exception) -> InputError:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    reason = lines[-1] if lines[0].endswith(":") else lines[0]
    return InputError(
        f"the cluster at {address} cannot be joined: {reason[:300]}\n"
        "Check that RAY_AUTH_TOKEN is the cluster's token, and that Ray and Python are its versions."
    )


def _require_listener(address: str) -> None:
    """Ray would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise InputError(f"the address is '{address}'; write auto, host:port or ray://host:port.") from None
    except OSError as error:
        raise InputError(f"nothing answers at {address} ({error}). Is the Ray head running?") from None


@contextmanager
def local_ray(workers: int) -> Iterator[bool]:
    """Start a Ray with `workers` cores for the block, unless the caller has one. Yields whether it is ours."""
    with ExitStack() as stack:
        stack.enter_context(environment_with(_ALWAYS | _LOCAL))
        import ray

        if ray.is_initialized():
            # The caller's own Ray, which is theirs to stop.
            yield False
            return
        from fer_bench.execution.on_ray.private import on_loopback, start_local_ray

        stack.enter_context(on_loopback())
        short = None if len(gettempdir()) <= _LONGEST_TEMP_PATH or sys.platform == "win32" else "/tmp"
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="fb", dir=short, ignore_cleanup_errors=True)))
        # If the dashboard starts, it asks cloud metadata addresses who hosts it, unless this file in HOME says.
        (scratch / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        group = stack.enter_context(mortal_group())
        started: list[psutil.Process] = []
        stack.callback(_stop, started)
        earlier = set(psutil.Process().children())
        with environment_with(_moved_home(scratch)), _sigterm_handler_kept():
            try:
                start_local_ray(workers, scratch, group)
            except Exception as error:
                way_out = "On a busy machine, try again. --workers 0 runs without it."
                raise InputError(f"Ray did not start. {describe(error)[:300]}\n{way_out}") from None
            finally:
                started += set(psutil.Process().children()) - earlier
        yield True


@contextmanager
def _sigterm_handler_kept() -> Iterator[None]:
    """Ray replaces the program's handler when it starts, and may reset it when it stops."""
    handler = signal.getsignal(signal.SIGTERM)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        yield
    except SystemExit as end:
        # Ray's handler got the signal meanwhile, and exits with its number.
        if end.code == signal.SIGTERM and callable(handler):
            handler(signal.SIGTERM, None)
        raise
    finally:
        signal.signal(signal.SIGTERM, handler)


def _shut_down() -> None:
    """Stop Ray with the garbage collector paused.

    Tune leaves object references in cycles. If another thread, such as MLflow's, collects one while Ray
    stops, the reference calls the stopped core worker, which ends the whole process with status 1.
    """
    import ray

    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with _sigterm_handler_kept():
            ray.shutdown()
    finally:
        if was_collecting:
            gc.enable()


def _moved_home(home: Path) -> dict[str, str]:
    """Workers inherit the moved HOME, and must still find user-installed packages and numba's cache."""
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    return {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": cache}


def _stop(started: list[psutil.Process]) -> None:
    """Ray's agents outlive its own shutdown by some seconds, so its descendants are ended here."""
    family = list(started)
    for process in started:
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    _shut_down()
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 1
    while any(map(_is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    """An orphan that has ended stays a zombie until the system gets round to it."""
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
