"""`arstate off` and `arstate on`."""

import dataclasses
import time
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.errors import Busy, Refused, Stopped
from arstate.experiment import baseline, edits, guard, jobs
from arstate.experiment.settings import Chosen, resumed_deadline
from arstate.log import progress, reader, writer
from arstate.log.model import History
from arstate.log.progress import Limits
from arstate.session import access, recording
from arstate.session.session import Session, at_limit, commit_of
from arstate.tree import disk
from arstate.views import result

WAIT = 60  # seconds: inside the hosts' shell timeout
# In `.autoresearch/`. Each outlives its command only if that was killed.
PAUSING = "pausing"
DRIVING = "driving"


def off(folder: Path) -> str:
    history = reader.load(folder)
    now = progress.of(folder, history)
    owed = layout.private(folder, PAUSING)
    if now.state == "paused" and not owed.exists():
        raise Stopped(f"the session is already paused ({now.why}).", "`arstate on` resumes it.")
    if locks.driven(folder):
        files.write(folder / layout.OFF, "")
        return "paused. `arstate loop` lets a running experiment finish, and then ends."
    # Once the session has finished, or under `loop`, whose agents work elsewhere, an edit here is the user's.
    if now.state == "active" and history.current.config.measured and not layout.private(folder, DRIVING).exists():
        owed.touch()
    recording.pause(folder, "by `arstate off`")
    if not owed.exists():
        return "paused. `arstate on` resumes."
    locks.wait(folder, WAIT)
    try:
        with access.open_session(folder) as session:
            return " ".join(["paused.", *_drop_agents_edits(session), "`arstate on` resumes."])
    except Busy:
        return "paused. The running experiment will finish and be recorded."
    except Refused as refusal:
        owed.unlink()
        return f"paused. The tree is left as it is: {refusal.problem}"


def _drop_agents_edits(session: Session) -> list[str]:
    """Those in the scope that are no newer than the pause. Returns sentences that say what was done."""
    owed = layout.private(session.folder, PAUSING)
    if not owed.exists():
        return []
    changes = edits.pending(session)
    paused_ns = owed.stat().st_mtime_ns
    prints = disk.fingerprints(session.folder, changes.candidate - changes.status.nested)
    dropped = {path for path, seen in prints.items() if not seen or seen.ctime_ns <= paused_ns}
    dropped.update(changes.candidate.intersection(session.recovered))
    said = []
    if dropped:
        said.append(f"Dropped {text.listed(sorted(dropped))}. {edits.drop(session, changes, dropped)}".rstrip())
    if others := changes.droppable - dropped:
        said.append(f"Left as found: {text.listed(sorted(others))}.")
    owed.unlink()
    return said


def on(folder: Path, chosen: Chosen) -> list[str]:
    """Resume with the chosen limits. Returns lines that say what was done."""
    said: list[str] = []
    took_in: list[str] = []
    locks.refuse_if_driven(folder)
    if reader.load(folder).current.config.measured:
        with access.open_session(folder) as session:
            limits = _extended(folder, session.history, chosen)
            said += _drop_agents_edits(session)
            took_in = _take_in(session, said)
            session.attempts.refusals = 0
            session.save_attempts()
    else:
        limits = _extended(folder, reader.load(folder), chosen)
    with recording.writing(folder) as history:
        writer.append_event(folder, history, {"type": "resume", "limits": limits.to_json(), "took_in": took_in})
        (folder / layout.OFF).unlink(missing_ok=True)
        layout.private(folder, DRIVING).unlink(missing_ok=True)
    return said


def extension(folder: Path, history: History, chosen: Chosen) -> Limits:
    """The limits that `on` changes. Time spent paused is given back, and a new budget counts from now."""
    deadline = time.time() + chosen["budget"] if "budget" in chosen else resumed_deadline(folder, history)
    return Limits(deadline).updated(chosen)


def _extended(folder: Path, history: History, chosen: Chosen) -> Limits:
    limits = extension(folder, history, chosen)
    then = progress.of(folder, history, limits)
    if then.state == "finished":
        raise at_limit(then)
    return limits


def _take_in(session: Session, said: list[str]) -> list[str]:
    """Note anew whose each file is; and measure the best again if its code or what measures it has changed."""
    status = session.repo.status()
    guard.require_branch(session, status)
    pending = status.dirty.intersection(session.recovered)
    baseline.require_clean(session, status, pending)
    old = dataclasses.replace(session.tree.ownership)
    baseline.note_owners(session, status, pending)
    new = session.tree.ownership

    def changed(then: disk.Fingerprints, now: disk.Fingerprints) -> list[str]:
        return sorted(disk.changed(session.folder, then) | (now.keys() - then.keys()))[:50] if old.since else []

    took_in = [f"protected file {path}" for path in changed(old.guarded, new.guarded)]
    took_in += [f"linked or nested file {path}" for path in changed(old.beyond_git, new.beyond_git) if old.noted_ns]
    best = commit_of(session.best)
    if not status.head.startswith(best):
        commits = session.repo.commits("-n", "50", f"{best}..{status.head}")
        took_in += [f"commit {commit.id[:7]} {commit.subject}" for commit in commits] or ["an earlier HEAD"]
    if old.since != session.latest("since"):
        took_in.append("the files of this checkout")
    theirs = [f"the user's file {path}" for path in changed(old.users, new.users) if path not in new.guarded]
    if took_in or theirs:
        said.append(f"took in {text.listed(took_in + theirs, 300)}")
    if not took_in:
        baseline.drop_unneeded_copies(session, jobs.known(session))
        session.tree.save()
        return theirs

    try:
        measured = baseline.measure(session, "baseline", status, pending, "best")
    except BaseException:  # what could not be measured is not taken in
        session.tree.ownership = old
        session.tree.save()
        raise
    measured.outcome.reason = "took_in"
    total = jobs.total(session, session.best, measured.outcome)
    description = f"took in {text.listed(took_in, 300)}"
    run = baseline.record(session, status.head, description, measured, {} if total is None else {"total": total})
    said.append(result.line(session.history.current, run))
    return took_in + theirs
