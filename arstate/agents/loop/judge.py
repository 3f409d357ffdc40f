"""How an agent's edit gets from its worktree to a verdict.

By default it is measured in the session's folder, one at a time. With slots, such as GPUs or a cluster's jobs, it is
measured in the worktree while others are too, and only a winner's commit comes to the session's folder.
"""

import queue
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from arstate import text
from arstate.agents.loop.worktree import Worktree
from arstate.errors import Refused, Stopped
from arstate.experiment import guard, jobs, run, trying
from arstate.experiment.run import Proposal
from arstate.experiment.trial import launch
from arstate.experiment.trial.job import Outcome
from arstate.log.model import Run
from arstate.session import access, journal, recording
from arstate.session.session import Session
from arstate.tree import disk, merge, snapshot
from arstate.tree.git import Entries, Repo
from arstate.tree.snapshot import Snapshot

Slot = dict[str, str]  # the environment that keeps a measurement apart from the others


class Judge:
    def __init__(self, repo: Repo, slots: list[Slot]) -> None:
        self.repo = repo
        self.overlaps = len(slots) > 1
        self.free_slots: queue.Queue[Slot] = queue.Queue()
        for slot in slots:
            self.free_slots.put(slot)
        self.main_lock = threading.Lock()
        # A worktree may lack what the benchmark needs, or run the project's code in place of its own.
        self.worktrees_tell_sides_apart = False

    def read(self) -> Session:
        """The session as it stands, to be read and not changed."""
        return Session(self.repo, recording.read(self.repo.folder, self.repo))

    @contextmanager
    def _slot(self) -> Iterator[Slot]:
        slot = self.free_slots.get()
        try:
            yield slot
        finally:
            self.free_slots.put(slot)

    @contextmanager
    def main(self) -> Iterator[tuple[Session, str]]:
        """The session's own folder, and its HEAD. Whatever has changed there is the user's doing, and stays."""
        with self.main_lock, access.open_session(self.repo.folder) as session:
            try:
                head = _take_in_users_work(session)
            except Refused as refusal:
                recording.pause(session.folder, text.plain(refusal.problem, 300))
                raise Stopped(refusal.problem) from None
            yield session, head

    def try_out(self, worktree: Worktree, what: str) -> str:
        if what not in trying.SETTING_OF:
            raise Refused(f"there is nothing called {text.plain(what, 40)} to try.")
        entries = snapshot.edited(worktree.session.tree, worktree.base, worktree.changes().candidate)
        edit = snapshot.commit(worktree.session.tree, worktree.base, entries, "Edits that were tried")
        with self._slot() as slot, self.main() as (session, head):
            return trying.try_entries(session, what, head, _onto(session, head, edit) or {}, slot)

    def submit(self, worktree: Worktree, proposal: Proposal) -> Run:
        edit = self._admit(worktree, proposal)
        while self._may_overlap():
            with self._slot() as slot:
                measured = self._measure_in(worktree, edit, proposal, slot)
            if measured is None:
                break
            if recorded := self._record(worktree, proposal, *measured):
                return recorded
        with self._slot() as slot, self.main() as (session, head):
            session.require_active()
            if not (entries := _onto(session, head, edit)):
                conflict = Outcome(reason="conflict", detail="a keep that came first has changed the same lines")
                return journal.append(session, jobs.record(session, edit, proposal.description, conflict))
            candidate = snapshot.commit(session.tree, head, entries, proposal.description)
            return run.judge(session, candidate, proposal, "best", env=slot)

    def _admit(self, worktree: Worktree, proposal: Proposal) -> Snapshot:
        """The agent's edit as a commit. A stray edit outside the scope is left out of it."""
        tree = worktree.session.tree
        changes = worktree.changes()
        if changes.candidate and changes.outside:
            way_back = worktree.save_edits()
            proposal.notes.append(
                f"{text.listed(sorted(changes.outside))} is outside the scope, and left out. {way_back}"
            )
            changes.outside = set()
        changes.nested |= changes.unseen  # through a link, the agent has reached the user's own files
        changes.hidden = set()  # the session's folder does not get them
        guard.permit(tree, changes)
        return run.admit(self.read(), tree, changes, proposal)

    def _may_overlap(self) -> bool:
        """The worktrees share the project's dependencies, and need commands that work in any checkout."""
        session = self.read()
        return self.overlaps and not session.config.install and jobs.known(session).plan.in_checkout

    def _measure_in(
        self, worktree: Worktree, edit: Snapshot, proposal: Proposal, slot: Slot
    ) -> tuple[Snapshot, Outcome] | None:
        """Judge the edit on top of the current best. None if the session's folder must do that."""
        main = self.read()
        main.require_active()
        worktree.reset(main)
        session = worktree.session
        head = worktree.base
        if not (entries := _onto(session, head, edit)):
            return None
        candidate = snapshot.commit(session.tree, head, entries, proposal.description)
        job = run.lay_out(session, candidate, proposal, "best")
        job.env |= worktree.env | slot
        job.disposable = True
        # Only a value that a seed fixes is the same in another slot.
        is_fixed = all(memory.method in ("exact", "seeded") for memory in job.known.memories.values())
        job.doubt_best = not is_fixed or main.tree.surroundings() != main.tree.ownership.surroundings
        worktree.forget_edits()
        outcome = launch.conduct(job, session.repo.store)
        if outcome.change or outcome.status == "keep":
            self.worktrees_tell_sides_apart = True
        if outcome.reason == "void" or not self.worktrees_tell_sides_apart:
            return None
        outcome.set_aside = ""  # it goes with the worktree, and held only what the commands made there
        return candidate, outcome

    def _record(self, worktree: Worktree, proposal: Proposal, candidate: Snapshot, outcome: Outcome) -> Run | None:
        """None for a winner over a best that another keep has replaced meanwhile: it must be measured again."""
        with self.main() as (session, head):
            if outcome.status != "keep":
                if head != candidate.base:
                    outcome.noise = outcome.holdout_noise = None  # they remember the earlier best
                return journal.append(session, run.result(session, candidate, proposal, outcome) | {"screened": True})
            if head != candidate.base:
                return None
            _onto(session, head, candidate)
            if (out := journal.scratch(worktree.folder) / "out").exists():
                shutil.rmtree(journal.scratch(session.folder), ignore_errors=True)
                shutil.move(out, journal.scratch(session.folder) / "out")
            return run.judge(session, candidate, proposal, "best", decided=outcome)


def _onto(session: Session, head: str, edit: Snapshot) -> Entries | None:
    """The edit on top of `head`; nothing if a keep has changed its lines, be it in the same way."""
    try:
        entries = merge.carry_over(session.repo, head, [(edit.base, edit.commit)])
    except merge.Conflict:
        return None
    committed = session.repo.entries(head, list(entries))
    untracked = session.tree.without_outputs(path for path in entries if not committed[path])
    if taken := [path for path in untracked if disk.present(session.folder, path)]:
        raise Refused(f"{text.listed(taken)}: the user has a file of that name.", "Choose another name.")
    return entries


def _take_in_users_work(session: Session) -> str:
    """Returns HEAD. Refuses if the user has changed the code in the scope, or what measures it."""
    changes = guard.pending(session)
    status = changes.status
    if blocking := (changes.candidate & status.changed) | changes.protected | changes.nested | changes.unseen:
        raise Refused(f"{text.listed(sorted(blocking))} was edited in the session's folder.")
    guard.require_free_index(session)
    if theirs := changes.candidate | changes.outside | changes.secret | changes.users | changes.users_elsewhere:
        session.tree.note_owners(status)
        session.tree.save()
        session.history = recording.took_in_files(session.folder, session.repo, theirs)
    return status.head
