"""Starting Ray so that it contacts nothing beyond loopback, listens only there, and leaves nothing behind."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from unittest.mock import patch

import psutil

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working directory, data included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_THRESHOLD_S": "1e9",
    # Result files are the checkpoint.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
}
_LOCAL = {
    # Despite its name, this is the switch that keeps every listener on loopback, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Other users of the machine can reach loopback. Ray reads the token once per process.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
# Ray's socket paths must stay under about 103 bytes.
_LONGEST_TEMP_PATH = 20


@contextmanager
def local_ray(workers: int) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _ALWAYS | _LOCAL))
        import ray

        if ray.is_initialized():
            # The caller's own Ray, which is theirs to stop.
            yield
            return
        # Ray reads that switch on import, which a notebook may have done already.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        short = None if len(gettempdir()) <= _LONGEST_TEMP_PATH or sys.platform == "win32" else "/tmp"
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="fb", dir=short, ignore_cleanup_errors=True)))
        # Ray's head asks cloud metadata addresses who hosts it, unless this file in HOME tells it.
        (scratch / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        started: list[psutil.Process] = []
        stack.callback(_stop, started)
        earlier = set(psutil.Process().children())
        with patch.dict(os.environ, _moved_home(scratch)):
            try:
                ray.init(
                    address="local",
                    num_cpus=workers,
                    num_gpus=0,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=str(scratch),
                )
            finally:
                started += set(psutil.Process().children()) - earlier
        yield


def _moved_home(home: Path) -> dict[str, str]:
    """Workers inherit the moved HOME, and must still find user-installed packages and numba's cache."""
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    return {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": cache}


def _stop(started: list[psutil.Process]) -> None:
    """Ray's agents outlive its own shutdown by some seconds, so its descendants are ended here."""
    import ray

    family = list(started)
    for process in started:
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    ray.shutdown()
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(family, timeout=1)
