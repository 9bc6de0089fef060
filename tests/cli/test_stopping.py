import subprocess
import sys

from fer_bench.cli.stopping import STOPPED

START = """
import multiprocessing, os, signal, time
from fer_bench.cli.stopping import ending_in_time
signal.signal(signal.SIGTERM, lambda *_: None)
with ending_in_time({grace}):
"""


def ended(body, grace=0.1):
    done = subprocess.run(
        [sys.executable, "-c", f"{START.format(grace=grace)}    {body}"], capture_output=True, text=True
    )
    return done.returncode, done.stderr.strip()


def test_a_run_that_does_not_heed_sigterm_is_ended():
    assert ended("signal.raise_signal(signal.SIGTERM); time.sleep(60)") == (130, STOPPED)


def test_an_error_in_the_clean_up_is_a_stop_and_a_crash_still_leaves_the_message():
    assert ended("signal.raise_signal(signal.SIGTERM); raise ConnectionError", grace=60) == (130, STOPPED)
    assert ended("signal.raise_signal(signal.SIGTERM); time.sleep(1); os._exit(1)", grace=60) == (1, STOPPED)


def test_the_signal_of_a_forked_child_does_not_end_the_run():
    child = "multiprocessing.get_context('fork').Process(target=signal.raise_signal, args=[signal.SIGTERM])"
    assert ended(f"child = {child}; child.start(); child.join(); time.sleep(0.5)") == (0, "")
