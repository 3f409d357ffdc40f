"""Conduct a trial here, or behind the `--launcher`, which runs this module on a node that shares our files."""

from __future__ import annotations

import os
import shlex
import sys

from arstate import files, text
from arstate.experiment.job import Job, Outcome, void
from arstate.experiment.trial import Trial
from arstate.measure import process


def conduct(job: Job) -> Outcome:
    launcher = job.config.get("launcher")
    if not launcher:
        return Trial(job).conduct()
    path = job.scratch + ".job"
    files.write_json(path, job._asdict())
    files.remove(path + ".outcome")
    # -I: the project's own modules must not shadow ours. No timeout: time in the queue is not the benchmark's.
    boot = f"import sys; sys.path.append({_package_parent()!r}); from {__name__} import serve; serve()"
    done = process.execute(f"{launcher} {shlex.join([sys.executable, '-I', '-c', boot, path])}", job.folder, path, None)
    os.listdir(os.path.dirname(path))  # makes an NFS client forget that the outcome was missing
    outcome = files.read_json(path + ".outcome")
    why = text.plain(done.tail(400).rpartition("\n")[2], 120)
    return outcome or {**void(f"the launcher {done.failure or 'ran nothing'}: {why}"), "output": done.tail()}


def _package_parent() -> str:
    return os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def serve() -> None:
    process.interrupt_on_signals()
    try:
        files.write_json(sys.argv[1] + ".outcome", Trial(Job(**files.read_json(sys.argv[1]))).conduct())
    except KeyboardInterrupt:
        raise SystemExit("the job was cancelled") from None
