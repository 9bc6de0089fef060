"""A local run contacts nothing beyond loopback, listens on loopback only, and leaves no process behind."""

import os
import time
from contextlib import suppress
from ipaddress import ip_address

import psutil
from support.commands import finish, start
from support.sweeps import saved

HOOK = """
import os
import sys


def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, host, sys.argv, file=log)
        raise OSError("refused by the test")


sys.addaudithook(refuse)
with open(os.environ["HOOKED"], "a") as log:
    print(sys.orig_argv, file=log)
"""


def is_loopback(address):
    found = ip_address(address.ip)
    return (getattr(found, "ipv4_mapped", None) or found).is_loopback


def test_a_local_run_is_quiet(tmp_path):
    for name in ("hook", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(HOOK)
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("RAY_", "MLFLOW_", "DO_NOT_TRACK", "XDG_", "PYTEST", "CI"))
    }
    environment |= {name.upper(): str(tmp_path / name) for name in ("home", "attempts", "hooked")} | {
        "PYTHONPATH": str(tmp_path / "hook")
    }
    run, family, addresses = (
        start("run", saved(tmp_path), "--workers", 1, "--out", tmp_path / "out", env=environment),
        set(),
        set(),
    )
    while run.poll() is None:
        with suppress(psutil.Error):
            family |= {psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)}
        for process in family:
            with suppress(psutil.Error):
                addresses |= {end for each in process.net_connections() for end in (each.laddr, each.raddr) if end}
        time.sleep(0.5)
    assert finish(run).status == 0
    assert "default_worker" in (tmp_path / "hooked").read_text()
    assert not (tmp_path / "attempts").exists(), (tmp_path / "attempts").read_text()
    assert addresses
    assert [each for each in addresses if not is_loopback(each)] == []
    assert not [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    assert not (tmp_path / "home" / ".ray").exists()
