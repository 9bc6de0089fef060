"""A real Slurm on hosts of our own, with its own key, configuration and state."""

import secrets
import shlex
import shutil

from support.commands import wait_for
from support.hosts import DOCKER, can_make_hosts

CONFIGURATION = """
ClusterName=test
SlurmctldHost=host0({controller})
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/controller.pid
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
{nodes}
PartitionName=all Nodes=ALL Default=YES
"""


def can_run_slurm():
    return all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) and can_make_hosts()


class Slurm:
    """Each of `count` hosts is a node, and host 0 is also the controller."""

    def __init__(self, hosts, count, folder):
        self.hosts, self._folder = hosts, folder
        nodes = [f"NodeName=host{each} NodeAddr={hosts.address(each)} CPUs=4 RealMemory=16000" for each in range(count)]
        settings = CONFIGURATION.format(controller=hosts.address(0), folder=folder, nodes="\n".join(nodes))
        (folder / "slurm.conf").write_text(settings)
        (folder / "key").write_bytes(secrets.token_bytes(64))
        hosts.environment["SLURM_CONF"] = str(folder / "slurm.conf")
        files = [f"--{name}-file={folder / name}" for name in ("key", "pid", "seed")]
        # Forced, because munge dislikes a socket in a private folder.
        hosts.serve(0, "munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_for((folder / "munge").exists)
        hosts.serve(0, "slurmctld", "-D")
        for host in range(count):
            hosts.serve(host, "slurmd", "-D")
        wait_for(lambda: self.command("sinfo", "--noheader", "--Node", "--format=%t").split() == ["idle"] * count)

    def command(self, *words):
        return self.hosts.shell(0, shlex.join(map(str, words))).strip()

    def submit(self, options, *arguments, script=DOCKER / "sweep.sbatch"):
        """Submit the sweep launcher from outside the repository, and return the job's number."""
        places = [f"--chdir={self._folder}", "--output=%j.out", "--error=%j.err"]
        return self.command("sbatch", "--parsable", *places, *options.split(), script, *arguments)

    def state(self, job):
        return self.command("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")

    def is_over(self, job):
        return self.state(job) not in ("PENDING", "RUNNING", "COMPLETING")

    def printed(self, job, stream):
        return (self._folder / f"{job}.{stream}").read_text()
