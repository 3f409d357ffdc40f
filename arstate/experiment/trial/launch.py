"""Conduct a trial here, or behind the `--launcher`, which runs this module on a node that shares our files."""

import os
import pickle
import shlex
import sys
from pathlib import Path

import arstate
from arstate import files, text
from arstate.experiment.trial.baseline import Baseline
from arstate.experiment.trial.job import Job, Outcome, void
from arstate.experiment.trial.judging import Confirmation, Experiment, Try
from arstate.experiment.trial.trial import Trial
from arstate.measure import process

_TRIALS: dict[str, type[Trial]] = {
    "baseline": Baseline,
    "settings": Baseline,
    "judge": Experiment,
    "confirm": Confirmation,
    "try": Try,
}


def conduct(job: Job, store: Path) -> Outcome:
    """`store` is the session's folder in .git, through which a launched job and its outcome are passed."""
    if not job.config.launcher:
        return _here(job)
    job_file = store / "job"
    outcome_file = store / "job.outcome"
    files.write(job_file, pickle.dumps(job))
    outcome_file.unlink(missing_ok=True)
    # -I: the project's own modules must not shadow ours. No timeout: time in the queue is not the benchmark's.
    package_parent = str(Path(arstate.__file__).absolute().parent.parent)
    start = f"import sys; sys.path.append({package_parent!r}); from {__name__} import serve; serve()"
    python = shlex.join([sys.executable, "-I", "-c", start, str(job_file)])
    done = process.execute(f"{job.config.launcher} {python}", job.folder, job_file, None)
    os.listdir(store)  # makes an NFS client forget that the outcome was missing
    if outcome_file.exists():
        outcome: Outcome = pickle.loads(outcome_file.read_bytes())
        return outcome
    last_line = text.plain(done.tail(400).rpartition("\n")[2], 120)
    outcome = Outcome().failed(void(f"the launcher {done.failure or 'ran nothing'}: {last_line}"))
    outcome.output = done.tail()
    return outcome


def _here(job: Job) -> Outcome:
    with process.Children() as children:
        return _TRIALS[job.kind](job, children).conduct()


def serve() -> None:
    process.interrupt_on_signals()
    job_file = Path(sys.argv[1])
    try:
        files.write(job_file.with_suffix(".outcome"), pickle.dumps(_here(pickle.loads(job_file.read_bytes()))))
    except KeyboardInterrupt:
        raise SystemExit("the job was cancelled") from None
