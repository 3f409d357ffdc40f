"""Any interruption is safe: the journal is written before the tree is touched, and `settle` can run from any point.

Without a verdict in the journal, settling puts the candidate back. With one, it commits or reverts, and records once.
"""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arstate import files, git, layout, locks, mirror, session, text
from arstate.errors import Refused
from arstate.experiment import stock
from arstate.experiment.job import Outcome, void
from arstate.experiment.lab import Lab
from arstate.experiment.snapshot import Snapshot
from arstate.log import writer
from arstate.log.model import History, Run
from arstate.measure import process


def repository(folder: str) -> git.Repo:
    repo = git.find(folder)
    if repo is None:
        raise Refused(
            "this folder is in no git repository, and every experiment is a commit.",
            "Run `git init` and commit the files, or work on a copy made by `arstate workspace .`.",
        )
    folders = list(dict.fromkeys((repo.git_dir, repo.common_dir)))
    if not all(os.access(path, os.W_OK) for path in folders):
        from arstate.hosts import sandbox

        problem = f"{text.listed(folders, 400)} is read-only here, and every experiment is a commit."
        raise Refused(problem, sandbox.advice(folders))
    return repo


@contextmanager
def opened(folder: str) -> Iterator[Lab]:
    """The session, to ourselves, with any interrupted step finished or undone."""
    repo = repository(folder)
    locks.refuse_if_driven(folder)
    process.interrupt_on_signals()
    with locks.experiment(folder), locks.children(folder):
        lab = Lab(repo, session.read(folder, repo))
        settle(lab, recovering=True)
        yield lab


def recover(folder: str) -> None:
    """For commands that only read: settle an interrupted step if there is one. This runs no command of the log's."""
    repo = None if locks.in_flight(folder) or locks.driven(folder) else git.find(folder)
    if repo and os.path.exists(mirror.store(repo, "journal.json")):
        try:
            with opened(folder):
                pass
        except (Refused, OSError) as error:
            print(f"note: an interrupted experiment is not yet settled: {text.plain(error, 300)}", file=sys.stderr)


@contextmanager
def announced(lab: Lab, description: str) -> Iterator[None]:
    """Let `status` and `dashboard --watch` see what is running, and know afterwards that something was."""
    marker = layout.private(lab.folder, "running.json")
    files.write_json(marker, {"description": description, "started": time.time(), "step": "starting"}, sync=False)
    try:
        yield
    finally:
        if not os.path.exists(lab.store("journal.json")):
            files.remove(marker)
            shutil.rmtree(layout.private(lab.folder, "scratch"), ignore_errors=True)


@contextmanager
def kept(lab: Lab, head: str, paths: list[str], description: str, **entry: Any) -> Iterator[dict[str, Any]]:
    """Keep a journal while sides are switched. Put a `record` in the entry to decide; the rest follows at the end."""
    entry |= {"head": head, "paths": paths, "begun": time.time_ns()}
    with announced(lab, description):
        lab.state["switched"] = paths  # from now on their times say nothing of who made them
        lab.save()
        files.write_json(lab.store("journal.json"), entry)
        try:
            yield entry
            lab.save()
            files.write_json(lab.store("journal.json"), {**entry, "done": True})
        finally:
            try:
                settle(lab)
            except Refused as error:
                state = "The candidate is saved, and the next command finishes this step."
                raise Refused(error.problem, error.mend, state) from None


def result(lab: Lab, snapshot: Snapshot, description: str, outcome: Outcome) -> dict[str, Any]:
    """The record of an outcome. Its output is set aside for `show`."""
    record = {"commit": snapshot.commit[:12], "description": description, "timestamp": int(time.time()), **outcome}
    if output := record.pop("output", ""):
        files.write(output_path(lab.folder, snapshot.attempt), output.encode(errors="replace"), sync=False)
    return record | {"tree": snapshot.tree[:12], "attempt": snapshot.attempt}


def output_path(folder: str, attempt: object) -> str:
    return os.path.join(folder, layout.PRIVATE, "output", os.path.basename(f"{attempt}.txt"))


def recorded(history: History, attempt: str) -> Run | None:
    return next((run for run in reversed(history.runs[-200:]) if run.record.get("attempt") == attempt), None)


def append(lab: Lab, record: dict[str, Any], config: dict[str, Any] | None = None) -> Run:
    """Record a result, unless that was done before an interruption."""
    with session.writing(lab.folder, repo=lab.repo) as history:
        lab.history = history
        if run := recorded(history, record["attempt"]):
            return run
        session.forget_deleted_log(lab.folder, history)
        writer.append(lab.folder, history, [config, record] if config else [record])
        return history.runs[-1]


def retain_out(lab: Lab) -> None:
    """The new best's AUTORESEARCH_OUT becomes `.autoresearch/best`."""
    out, best = layout.private(lab.folder, "scratch", "out"), layout.private(lab.folder, "best")
    if os.path.exists(out):
        shutil.rmtree(best, ignore_errors=True)
        os.rename(out, best)


def settle(lab: Lab, recovering: bool = False) -> None:
    entry = files.read_json(lab.store("journal.json"))
    if entry and "record" in entry:
        run = _finish(lab, entry)
        said = f"run {run.number} had been decided, and is recorded as {run.status}"
    elif entry:
        said = _undo(lab, entry)
    else:
        return
    files.remove(lab.store("journal.json"))
    lab.sides([]).clear()
    if recovering:
        files.remove(layout.private(lab.folder, "running.json"))
        print(f"note: a step was interrupted; {said}.", file=sys.stderr)


def _finish(lab: Lab, entry: dict[str, Any]) -> Run:
    repo, record, branch = lab.repo, entry["record"], lab.config["branch"]
    tip = repo.resolve("refs/heads/" + branch)
    if record["status"] == "keep" and tip == entry["head"]:
        repo.advance(branch, entry["head"], entry["commit"])
        tip = entry["commit"]
    elif record["status"] == "keep" and not (tip and repo.is_ancestor(entry["commit"], tip)):
        record = {key: record[key] for key in ("commit", "description", "tree", "attempt")} | void("HEAD moved")
    run = append(lab, record)
    keep = run.status == "keep"
    sides, target = lab.sides(entry["paths"]), entry["commit" if keep else "head"]
    if repo.branch() != branch:
        pass  # the tree is another branch's now, and the candidate is saved with its record
    elif run.reason == "void":
        sides.restore("candidate")
    elif tip == target:
        sides.restore("candidate" if keep else "best")
        if keep or entry["staged"]:
            repo.stage(target, entry["paths"])
    if keep:
        retain_out(lab)
    return run


def _undo(lab: Lab, entry: dict[str, Any]) -> str:
    saved = f"`arstate retry {entry['commit'][:12]}` brings it back" if "commit" in entry else "nothing is lost"
    if lab.repo.resolve("HEAD") != entry["head"]:
        return f"HEAD has moved since, so the tree is left as it is, and {saved}"
    edited = lab.sides(entry["paths"]).restore(entry.get("then", "candidate"))
    if entry.get("done") or "then" in entry:
        return "it is finished now"
    # What appeared while its commands ran is their output; what came later is the agent's.
    ended = os.stat(layout.private(lab.folder, locks.CHILDREN)).st_mtime_ns
    status = lab.repo.status()
    new = (status.new | status.ignored | stock.unwatched(lab)) - set(entry["paths"]) - lab.state["users"].keys()
    stamps = {path: stock.fingerprint(lab.folder, path) for path in new - lab.state["guarded"].keys()}
    stock.learn_outputs(
        lab, {p for p, found in stamps.items() if found and found[2] <= ended and p[-1] != "/"}, entry["head"]
    )
    tree = entry.get("tree")
    earlier = [seen for seen in lab.state.get("interrupted", []) if seen[0] == tree and seen[1] != entry["begun"]]
    lab.state["interrupted"] = [*earlier, [tree, entry["begun"]]]
    lab.save()
    if tree and earlier:
        session.pause(
            lab.folder, "the same candidate was interrupted twice; `arstate run` may need a longer shell timeout"
        )
    if edited:
        return f"{text.listed(edited)} changed since and stays as it is; the candidate is saved, and {saved}"
    return "nothing was recorded, and the edits are back in the tree"
