"""Change the tree without measuring: save and drop edits, or put earlier ones back."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from arstate import text
from arstate.errors import Refused
from arstate.experiment import guard, journal, sides, snapshot, stock
from arstate.experiment.lab import Lab
from arstate.experiment.survey import Edits, survey
from arstate.git import Entries

_RUN = r"#?[0-9]{1,6}"


def pending(lab: Lab) -> Edits:
    status = lab.repo.status()
    head = guard.position(lab, status, moved_ok="since" in lab.state)
    return survey(lab, status, head)


def drop(lab: Lab, edits: Edits, paths: Iterable[str]) -> str | None:
    """Save these files, then put back what they were. Returns the commit that holds them, if they differed."""
    named, guarded = sorted(paths), lab.state["guarded"]
    if lost := [path for path in named if guarded.get(path) and not os.path.lexists(stock.copy_of(lab, path))]:
        mend = "Put it back yourself, or ask the user; `arstate on` takes it in as it is."
        raise Refused(f"{text.listed(lost)} was too large to keep a copy of.", mend)
    if not named:
        return None
    guard.require_free_index(lab)
    saved = snapshot.take(lab, edits.head, named, "Edits dropped without measuring")
    snapshot.add_side(lab, "best", lab.repo.entries(edits.head, [path for path in named if path not in guarded]))
    for path in named:
        if guarded.get(path):
            sides.copy(stock.copy_of(lab, path), lab.sides([]).file("best", path))
    with journal.kept(lab, edits.head, named, "dropping edits", then="best"):
        pass  # settling does it, and would finish it after a kill
    if staged := [path for path in named if path in edits.status.staged and path not in guarded]:
        lab.repo.stage(edits.head, staged)
    lab.state.pop("retries", None)
    for path in guarded.keys() & set(named):
        guarded[path] = stock.fingerprint(lab.folder, path, digest=True)
    lab.save()
    return saved.commit[:12] if saved else None


def commit_of(lab: Lab, name: str) -> str:
    """The commit of a run, or one that `discard` saved."""
    run = lab.history.find(int(name.lstrip("#"))) if re.fullmatch(_RUN, name) else None
    if run and not (run.measured and run.is_experiment):
        raise Refused(f"run {run.number} is a baseline or a reported result, and has no change of its own.")
    spelled = str(run.record["commit"]) if run else name
    commit = lab.repo.resolve(spelled) if re.fullmatch(r"[0-9a-f]{7,64}", spelled) else None
    if commit is None:
        raise Refused(
            f"there is no run or saved commit '{text.plain(name, 40)}'.", "`arstate dashboard` lists the runs."
        )
    return commit


def combine(lab: Lab, head: str, commits: list[str]) -> Entries | None:
    """The files that these commits change, with their changes merged onto `head`; None on a conflict."""
    paths = sorted({path for commit in commits for path in lab.repo.changes(commit + "^", commit)})
    entries: Entries | None = lab.repo.entries(head, paths)
    for commit in commits:
        entries = entries and lab.repo.merged(entries, commit)
    return entries


def put(lab: Lab, edits: Edits, entries: Entries) -> list[str]:
    """Write these files into the tree, over nothing that is not committed. Returns those that differ from the best."""
    best, paths = lab.repo.entries(edits.head, list(entries)), sorted(entries)
    dirty = [p for p in paths if p in edits.status.changed or (not best[p] and sides.present(lab.folder, p))]
    copied = {path for path in lab.state["guarded"] if os.path.lexists(stock.copy_of(lab, path))} - edits.protected
    dirty = [path for path in dirty if path not in copied]
    now = lab.repo.store(best, [p for p in paths if sides.present(lab.folder, p)]) if dirty else best
    if taken := [path for path in dirty if now[path] != entries[path]]:
        raise Refused(f"{text.listed(taken)} has other edits.", "Measure them, or `arstate discard` them, first.")
    lab.sides(paths).capture("candidate")
    snapshot.add_side(lab, "retried", entries)
    with journal.kept(lab, edits.head, paths, "restoring edits", then="retried"):
        pass
    return [path for path in paths if entries[path] != best[path]]


def retry(lab: Lab, names: list[str]) -> list[str]:
    edits = pending(lab)
    entries = combine(lab, edits.head, [commit_of(lab, name) for name in dict.fromkeys(names)])
    if entries is None:
        mend = "Read the change with `arstate show`, and make it by hand."
        raise Refused(f"the change of {text.listed(names)} conflicts with the best, or with another named.", mend)
    changed = put(lab, edits, entries)
    if not changed:
        raise Refused("the best has that change already.", "Try another idea.")
    lab.state["retried"] = snapshot.commit(lab, edits.head, {}, entries, "Put back to be measured again").tree
    lab.state["retries"] = [int(name.lstrip("#")) for name in names if re.fullmatch(_RUN, name)]
    lab.save()
    return changed
