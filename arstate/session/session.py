"""What every step of an experiment works with: the working tree, the log, and what the last attempts left."""

from dataclasses import dataclass, field
from typing import Any

from arstate import files
from arstate.errors import Refused, Stopped
from arstate.log import progress
from arstate.log.config import Config
from arstate.log.model import History, Run
from arstate.tree.git import Repo
from arstate.tree.ownership import WorkTree

_EXAMPLE_VALUES = {"--budget": "2h", "--max-runs": "TOTAL", "--patience": "N", "--target": "VALUE"}


@dataclass
class Attempts:
    """What has happened since the last recorded run."""

    refusals: int = 0
    interrupted: list[tuple[str, int]] = field(default_factory=list)  # the candidate's tree, and when it began
    retried: str = ""  # the tree that `retry` made, which may be measured although it was before
    retries: list[int] = field(default_factory=list)  # the runs that `retry` put back
    undoes: list[int] = field(default_factory=list)  # the keeps that `retry --undo` took out


class Session:
    """Get one from `access.open_session`, which locks it and recovers from any interruption."""

    def __init__(self, repo: Repo, history: History) -> None:
        self.repo = repo
        self.folder = repo.folder
        self.history = history
        self.tree = WorkTree(repo, history.current.config)
        with files.reading_state(self.tree.state_file) as stored:
            empty = vars(Attempts())
            self.attempts = Attempts(**{key: type(empty[key])(stored[key]) for key in empty if stored.get(key)})
        self.recovered: list[str] = []  # the edits that recovery has just put back into the tree

    @property
    def config(self) -> Config:
        return self.tree.config

    def save_attempts(self) -> None:
        state_file = self.tree.state_file
        files.write_json(state_file, files.read_json(state_file) | vars(self.attempts))

    @property
    def is_active(self) -> bool:
        return progress.of(self.folder, self.history).state == "active"

    @property
    def best(self) -> Run:
        best = self.history.current.best
        if not self.history.current.config.measured or best is None:
            raise Refused(
                "this session has no benchmark that arstate runs.",
                "`arstate status` prints the `init` line that gives it one; `arstate log` records your own results.",
            )
        return best

    @property
    def study_runs(self) -> list[Run]:
        """The measured runs of every segment of this study."""
        segments = [segment for segment in self.history.segments if segment.config.session == self.config.session]
        return [run for segment in segments for run in segment.runs if run.measured]

    def latest(self, key: str) -> Any:
        """The last value that a measured run of this segment recorded under `key`."""
        runs = (run for run in reversed(self.history.current.runs) if run.measured)
        return next((run.record[key] for run in runs if key in run.record), None)

    def last_keep(self, *reasons: str) -> Run:
        """The last keep for one of these reasons, or else the last measurement of the code by `init` or `on`."""
        keeps = reversed(self.history.current.keeps)
        return next(run for run in keeps if run.reason in reasons or not run.is_experiment)

    def require_active(self) -> None:
        now = progress.of(self.folder, self.history)
        if now.state == "paused":
            raise Stopped(f"the session is paused ({now.why}).", "Stop here. When the user asks, `arstate on` resumes.")
        if now.state == "finished":
            raise at_limit(now)


def commit_of(run: Run) -> str:
    return str(run.record["commit"])


def at_limit(now: progress.Progress) -> Stopped:
    extend = f"arstate on {now.flag} {_EXAMPLE_VALUES[now.flag]}"
    return Stopped(f"{now.why}.", f"Run `arstate finalize` and report. Only if the user asks for more: `{extend}`.")
