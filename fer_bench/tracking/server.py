"""A light MLflow server on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from tempfile import TemporaryFile

import psutil

from fer_bench.core.children import mortal_group
from fer_bench.core.errors import InputError
from fer_bench.tracking.destination import Destination

HOST = "127.0.0.1"
_USUAL_PORT = 5000
_START_SECONDS = 120


@contextmanager
def serving(destination: Destination, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """The server's address and process, once it answers. With no `port`, 5000 or any that is free."""
    port = _free_port(port)
    command = [sys.executable, "-P", "-m", "fer_bench.tracking.app", str(destination.folder), str(port)]
    with (
        mortal_group() as group,
        TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=group) as server,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise InputError(f"the MLflow server did not start: {log.read().decode(errors='replace')[-500:]}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}", server
        finally:
            with suppress(psutil.Error):
                for process in psutil.Process(server.pid).children(recursive=True):
                    process.kill()
            server.kill()


def view_address(server: str, experiment: str, view: str) -> str:
    return (
        f"{server.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={view}"
    )


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"port {wanted} is in use. Give another --port.")


def _answers(port: int) -> bool:
    try:
        with closing(HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
