"""Several hosts on one machine: namespaces on a private bridge, with no route out."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from support.commands import wait_for

DOCKER = Path(__file__).parents[2] / "docker"


def can_make_hosts():
    needed = all(map(shutil.which, ("ip", "unshare", "nsenter")))
    return (
        needed and subprocess.run(["unshare", "--net", "--mount", "--uts", "true"], capture_output=True).returncode == 0
    )


def kill_tree(pid):
    with suppress(psutil.Error):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        for process in family:
            with suppress(psutil.Error):
                process.kill()


class Hosts:
    """Host 0 has the bridge, and is the head. The others cannot see the folders in `hidden`."""

    def __init__(self, count, logs, hidden):
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        self.environment |= {"RAY_AUTH_TOKEN": secrets.token_hex(16), "RAY_AUTH_MODE": "token"}
        self.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), str(DOCKER), os.environ["PATH"]])
        self._logs, self._started = logs, []
        self._holders = [self._hold() for _ in range(count)]
        self.shell(
            0,
            f"ip link add bridge0 type bridge; ip address add {self.address(0)}/24 dev bridge0; ip link set bridge0 up",
        )
        for host in range(count):
            self.shell(host, "ip link set lo up; mkdir -p /tmp/ray; mount -t tmpfs none /tmp/ray")
            self._name(host, count)
        for host in range(1, count):
            self.shell(0, f"ip link add to{host} type veth peer name eth0 netns {self._holders[host].pid}")
            self.shell(0, f"ip link set to{host} master bridge0 up")
            self.shell(host, f"ip address add {self.address(host)}/24 dev eth0; ip link set eth0 up")
            for folder in hidden:
                self.shell(host, f"mount -t tmpfs none {folder}")

    @staticmethod
    def address(host):
        return f"10.77.0.{host + 1}"

    def prefix(self, host):
        return ["nsenter", "--target", str(self._holders[host].pid), "--net", "--mount", "--uts"]

    def shell(self, host, script):
        command = [*self.prefix(host), "sh", "-ec", script]
        return subprocess.run(command, env=self.environment, check=True, capture_output=True, text=True).stdout

    def serve(self, host, *command, **environment):
        with (self._logs / f"service{len(self._started)}.log").open("w") as log:
            options = {"env": self.environment | environment, "stdout": log, "stderr": log, "start_new_session": True}
            self._started.append(subprocess.Popen([*self.prefix(host), *map(str, command)], **options))
        return self._started[-1]

    def succeeds(self, host, *command):
        return subprocess.run([*self.prefix(host), *command], env=self.environment, capture_output=True).returncode == 0

    def stop(self, process):
        kill_tree(process.pid)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def processes(self, host):
        """Everything that runs on a host, daemons and orphans included."""
        network, found = Path(f"/proc/{self._holders[host].pid}/ns/net").readlink(), []
        assert network != Path("/proc/self/ns/net").readlink()
        for process in psutil.process_iter():
            with suppress(OSError):
                found += [process] * (Path(f"/proc/{process.pid}/ns/net").readlink() == network)
        return found

    def close(self):
        for process in [each for host in range(len(self._holders)) for each in self.processes(host)]:
            with suppress(psutil.Error):
                process.kill()
        for process in self._started:
            process.wait()

    def _name(self, host, count):
        """As on Debian, a host's own name resolves to loopback."""
        names = self._logs / f"hosts{host}"
        lines = [f"{'127.0.1.1' if each == host else self.address(each)} host{each}\n" for each in range(count)]
        names.write_text("".join(["127.0.0.1 localhost\n", *lines]))
        self.shell(host, f"hostname host{host}; mount --bind {names} /etc/hosts")

    def _hold(self):
        holder = subprocess.Popen(["unshare", "--net", "--mount", "--uts", "sleep", "3600"], start_new_session=True)
        self._started.append(holder)
        wait_for(lambda: psutil.Process(holder.pid).name() == "sleep")
        return holder
