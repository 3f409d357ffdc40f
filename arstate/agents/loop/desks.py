"""Where an agent works, and how its edit gets to the experiment: in the session folder, or in a worktree of its own."""

from __future__ import annotations

import os
import re
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arstate import layout, session, text
from arstate.errors import Refused, Stopped
from arstate.experiment import edits, guard, journal, kinds, launch, sides, snapshot, stock
from arstate.experiment.job import Outcome, void
from arstate.experiment.lab import Lab
from arstate.experiment.run import admitted, experiment, plan
from arstate.experiment.snapshot import Snapshot
from arstate.experiment.survey import Edits, survey
from arstate.git import Entries, Repo
from arstate.log import reader
from arstate.log.model import Run
from arstate.turns import COMMITTER

MAX_COPY = 10 << 20  # a larger file of the user's is linked into a worktree
CONFLICT = void("a keep that came first has changed the same lines") | {"reason": "conflict"}
_measuring = threading.Lock()  # measurements in the session folder never overlap


@contextmanager
def main_lab(folder: str) -> Iterator[Lab]:
    with _measuring, journal.opened(folder) as lab:
        yield lab


def uncommit(lab: Lab) -> None:
    """Turn commits that an agent made on top of the best back into edits. Any other commit is the user's, and stays."""
    branch, best = lab.config["branch"], lab.best.record["commit"]
    tip = lab.repo.resolve("refs/heads/" + branch)
    if (
        tip
        and not tip.startswith(best)
        and lab.repo.committers(f"{best}..{tip}") == {COMMITTER}
        and lab.repo.branch() == branch
    ):
        snapshot.commit(lab, tip, {}, {}, "An agent's own commits")
        lab.repo.advance(branch, tip, best)


class Desk:
    """The session folder itself, for a single agent."""

    def __init__(self, repo: Repo) -> None:
        self.main, self.folder = repo, repo.folder

    def begin(self) -> None:
        pass

    def submit(self, description: str) -> Run:
        with main_lab(self.main.folder) as lab:
            uncommit(lab)
            return experiment(lab, description)

    def bring_back(self, run: Run) -> None:
        with main_lab(self.main.folder) as lab:
            edits.retry(lab, [str(run.number)])

    def clear(self) -> str | None:
        """Save and drop what the agent has left. Returns the commit that holds it."""
        with main_lab(self.main.folder) as lab:
            uncommit(lab)
            found = edits.pending(lab)
            guard.position(lab, found.status)  # after a commit of the user's, nothing here is ours to drop
            return edits.drop(lab, found, found.droppable)


class Worktree(Desk):
    """One of several workers' own checkouts. It lies under HOME, which a cluster's nodes share."""

    differences = 0  # screenings that told the sides apart, and so have run a worktree's own code

    def __init__(self, repo: Repo, number: int) -> None:
        self.main, self.top = repo, os.path.join(home(repo), str(number))
        self.folder = os.path.normpath(os.path.join(self.top, repo.prefix))
        os.makedirs(os.path.dirname(self.top), mode=0o700, exist_ok=True)
        repo.add_worktree(self.top, "HEAD")
        self.repo = Repo(self.folder)
        self.begin()

    def begin(self) -> None:
        """Become the current best, with the user's uncommitted files around it."""
        session.read(self.main.folder, self.main)
        history = reader.load(self.main.folder)  # a copy that no other worker appends to
        self.lab, main = Lab(self.repo, history), Lab(self.main, history)
        self.repo.reset(self.lab.best.record["commit"])
        wanted = {*main.state["users"], *main.state["guarded"], *stock.relevant(main, main.state["ignored"])}
        # A folder of dependencies is linked whole, even if it ignores itself and git lists its files.
        linked = re.compile(rf"(.*?(^|/)({'|'.join(map(re.escape, kinds.DEPENDENCIES))}))/.*", re.DOTALL)
        for path in sorted({*(linked.sub(r"\1", path) for path in wanted), layout.OBJECTIVE, layout.IDEAS}):
            with suppress(FileNotFoundError):  # a build in the session folder may remove it meanwhile
                self._furnish(path)
        self.lab.state = {"outputs": main.state["outputs"]}
        status = self.repo.status()
        stock.take(self.lab, status)
        self.base = self.lab.state["base"] = str(status.head)
        self.lab.save()

    def _furnish(self, path: str) -> None:
        source, target = (os.path.join(root, path).rstrip("/") for root in (self.main.folder, self.folder))
        if sides.present(self.main.folder, path) and os.lstat(source).st_size <= MAX_COPY:
            if os.path.realpath(os.path.dirname(target)).startswith(self.top):
                sides.copy(source, target)
        elif (os.path.isfile(source) or os.path.basename(source) in kinds.DEPENDENCIES) and not os.path.lexists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(source, target)

    def _edits(self) -> Edits:
        status = self.repo.status()
        if status.head != self.base:
            self.repo.rewind(self.base)
            status = self.repo.status()
        return survey(self.lab, status, self.base)

    def submit(self, description: str) -> Run:
        found = self._edits()
        guard.permit(self.lab, found)
        proposal = admitted(self.lab, found, description)
        if self._screens() and (run := self._screen(proposal, description)):
            return run
        with main_lab(self.main.folder) as lab:
            lab.require_active()
            try:
                there = guard.candidate(lab)
                if there.candidate:
                    raise guard.Violation(there.candidate, "edited in the session folder while the workers run")
            except Refused as refusal:  # no agent of ours works here, so this is the user's doing, and stays
                session.pause(lab.folder, text.plain(refusal.problem, 300))
                raise Stopped(refusal.problem) from None
            entries = _rebased(lab, there.head, proposal)
            if entries is None:
                return self._record(proposal, description, CONFLICT)
            edits.put(lab, there, entries)
            run = None
            try:
                return (run := experiment(lab, description))
            finally:
                if run is None or run.reason == "void":  # the candidate is still in the session folder
                    found = edits.pending(lab)
                    edits.drop(lab, found, found.candidate & entries.keys())

    def _screens(self) -> bool:
        """Only a scheduler keeps measurements apart; and a command that names the session folder would run its code."""
        config = self.lab.config
        scheduled = re.search(r"(^|[\s/])(srun|salloc)\b", config.get("launcher", ""))
        return bool(scheduled) and "command" in config and self.main.folder not in config["command"]

    def _screen(self, proposal: Snapshot, description: str) -> Run | None:
        """A first look on the cluster, on top of the current best. Returns the record of a loser."""
        self.begin()
        entries = _rebased(self.lab, self.base, proposal)
        if entries is None:
            return self._record(proposal, description, CONFLICT)
        edits.put(self.lab, self._edits(), entries)
        found = self._edits()
        candidate = admitted(self.lab, found, description)
        outcome = launch.conduct(plan(self.lab, found, candidate)._replace(kind="screen"))
        Worktree.differences += outcome["reason"] in ("better", "worse")
        # An editable install would run the session folder's code on both sides, and a worktree may lack what a
        # benchmark needs. So a loss counts only once screening has shown that it tells sides apart.
        proven = Worktree.differences >= (1 if outcome.get("method") == "exact" else 3)
        if outcome["status"] == "keep" or outcome["reason"] == "void" or not proven:
            return None
        outcome.pop("noise", None)  # the best may have moved since, and the memory of it with it
        return self._record(candidate, description, outcome | {"screened": True})

    def _record(self, candidate: Snapshot, description: str, outcome: Outcome) -> Run:
        lab = Lab(self.main, self.lab.history)
        return journal.append(lab, journal.result(lab, candidate, description, outcome))

    def bring_back(self, run: Run) -> None:
        self.begin()
        edits.retry(self.lab, [run.record["commit"]])

    def clear(self) -> str | None:
        saved = snapshot.take(self.lab, self.base, self._edits().droppable, "Edits dropped without measuring")
        self.begin()
        return saved.commit[:12] if saved else None


def _rebased(lab: Lab, head: str, proposal: Snapshot) -> Entries | None:
    """The proposal on top of the best; None if a keep has changed its lines, be it in the same way."""
    entries = edits.combine(lab, head, [proposal.commit])
    return None if entries == lab.repo.entries(head, proposal.paths) else entries


def home(repo: Repo) -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = f"{os.path.basename(repo.folder)}-{zlib.crc32(os.fsencode(repo.folder)):08x}"
    return os.path.realpath(os.path.join(cache, "autoresearch", name))


def remove_worktrees(repo: Repo) -> None:
    """Those of this loop, or of one that was killed. What an agent had begun in one is saved first."""
    for name in os.listdir(home(repo)) if os.path.isdir(home(repo)) else ():
        top = os.path.join(home(repo), name)
        with suppress(Refused, OSError, KeyError):  # a kill may have left it half made
            lab = Lab(Repo(os.path.join(top, repo.prefix)), reader.load(repo.folder))
            found = survey(lab, lab.repo.status(), lab.state["base"])
            snapshot.take(lab, found.head, found.droppable, "Edits left in a worker's worktree")
        repo.remove_worktree(top)
    shutil.rmtree(home(repo), ignore_errors=True)
