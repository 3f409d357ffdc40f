"""`arstate init`: begin a study, or a new segment of one. If that fails, nothing is left behind."""

import dataclasses
import json
import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arstate import files, layout, locks, text, verdict
from arstate.errors import Busy, Refused
from arstate.experiment import baseline, guard, jobs, named, workspace
from arstate.experiment.baseline import Measurement
from arstate.experiment.trial.job import Outcome, rules_of
from arstate.log import writer
from arstate.log.config import SETTINGS, Config
from arstate.session import access, recording
from arstate.session.mirror import Mirror
from arstate.session.session import Session, commit_of
from arstate.tree import changes, disk, git, names, outputs, versions
from arstate.tree.git import Repo, Status
from arstate.tree.outputs import SECOND
from arstate.tree.ownership import Ownership, WorkTree
from arstate.views.opening import Opening

MAX_TOUCHED = 1000


def start(folder: Path, config: Config) -> Opening:
    with _nothing_left_on_failure(folder):
        if config.scope:
            with access.open_session(folder) as session:
                opening = _measured(session, config)
        else:
            opening = _reported(folder, config)
    (folder / layout.OFF).unlink(missing_ok=True)
    return opening


@contextmanager
def _nothing_left_on_failure(folder: Path) -> Iterator[None]:
    repo = git.find(folder)
    ours = [folder / layout.PRIVATE, *([repo.store.parent, repo.store] if repo else [])]
    absent = [path for path in ours if not path.exists()]
    log = files.read(folder / layout.LOG)
    state = files.read(repo.store / "state.json") if repo else b""
    try:
        yield
    except Busy:
        raise
    except BaseException:
        if files.read(folder / layout.LOG) == log:
            if repo and state:
                files.write(repo.store / "state.json", state)
            for path in absent:
                if not any(path.glob("**/set-aside")):
                    shutil.rmtree(path, ignore_errors=True)
        raise


def _reported(folder: Path, config: Config) -> Opening:
    """A segment with no benchmark, for results that `arstate log` reports."""
    repo = git.find(folder)
    with locks.experiment(folder), recording.writing(folder, repo=repo) as history:
        if repo and not history.segments and Mirror(repo).session:
            Mirror(repo).follow(None)
        recording.forget_deleted_log(folder, history)
        writer.append(folder, history, [config.to_json()])
    if repo:
        with suppress(OSError):  # a read-only .git need not stop a session that only logs
            repo.exclude(layout.SESSION_FILES)
    return Opening(history)


def _measured(session: Session, config: Config) -> Opening:
    repo = session.repo
    tree = session.tree
    status = repo.status()
    if not status.head:
        raise Refused("this repository has no commit yet.", "Commit the code first.")
    if unfinished := repo.unfinished():
        raise Refused(f"a {unfinished} is in progress.", "Finish it first.")
    study = session.history.study
    earlier = study[-1].config if study else None
    tree.config = _in_study(session, config, earlier, status)
    if not earlier:
        tree.ownership = Ownership()
    tree.config = dataclasses.replace(tree.config, named_files=named.protected(tree))
    editable = _editable(tree)
    _require_own_code(tree)

    is_under_way = bool(earlier) and _is_at_the_best(session, status)
    is_changed = not is_under_way or bool(disk.changed(session.folder, tree.ownership.guarded))
    pending = _pending(session, status) if is_under_way else set()
    baseline.require_clean(session, status, pending)
    tree.ownership.outputs -= {path for path in editable if not names.LOCK_FILE.search(path)}
    baseline.note_owners(session, status, pending)

    differences = tree.config.differences(session.history.current.config)
    carried = not (is_changed or any(SETTINGS[name].remeasure for name in differences))
    if carried:
        measured = _carried(session, status, pending, differences)
    else:
        _touch(tree, status, editable - pending)
        measured = baseline.measure(session, "baseline", status, pending, "baseline")

    tree = session.tree
    tree.ownership.versions = versions.installed(repo, repo.quick_status())  # a command may have installed some
    still_named = tuple(sorted(tree.without_outputs(tree.config.named_files)))
    tree.config = dataclasses.replace(tree.config, named_files=still_named)
    if tree.config.branch != status.branch:
        repo.start_branch(tree.config.branch, status.head)
    baseline.record(session, status.head, "baseline", measured, {"carried": True} if carried else {})
    made = tree.ownership.outputs
    return Opening(session.history, sorted(editable - made), sorted(made), sorted(pending), *_findings(measured, tree))


def _findings(measured: Measurement, tree: WorkTree) -> tuple[list[str], str]:
    """What the baseline showed, as lines for the agent; and the profile."""
    config = tree.config
    outcome = measured.outcome
    plan = measured.known.plan
    lines = []
    if memory := measured.known.memories.get("command"):
        lines.append(f"verdict: {verdict.describe(memory, rules_of(config))}")
    # CPU time is blind to waiting and to parallel work, so it suits only a command that keeps one core busy.
    if config.clock == "wall" and 0.9 < outcome.cpu_share < 1.1:
        lines.append("On a busy machine, --clock cpu would show smaller gains.")
    if plan.in_checkout and outcome.proof != "in place":
        took = text.duration(measured.known.observed.seconds.get("checkout", 0))
        lines.append(f"proof: a winner is built and checked in a fresh checkout of its commit, which took {took}")
    elif plan.why_not:
        lines.append(f"proof: a keep is checked in place only, since {plan.why_not}")
    return lines + [f"note: {note}" for note in outcome.notes], outcome.profile


def _in_study(session: Session, config: Config, earlier: Config | None, status: Status) -> Config:
    """The settings, with the study's id and branches."""
    if earlier:
        session.tree.config = earlier
        guard.require_branch(session, status)
        return dataclasses.replace(
            config, session=earlier.session, branch=earlier.branch, base_branch=earlier.base_branch
        )
    _require_free_checkout(session.repo, status.branch)
    is_taken_over = any(not (run.measured or run.record.get("reported")) for run in session.history.current.runs)
    study = time.strftime("%Y%m%d-") + os.urandom(3).hex()
    if is_taken_over and status.branch and status.branch not in session.repo.default_branches():
        return dataclasses.replace(config, session=study, branch=status.branch)
    branch = _new_branch(session.repo, config.goal)
    return dataclasses.replace(config, session=study, branch=branch, base_branch=status.branch)


def _require_free_checkout(repo: Repo, branch: str) -> None:
    """A checkout has one HEAD, so it can serve one study at a time."""
    for _, subject in repo.refs("refs/autoresearch/*/records"):
        prefix, its_branch = json.loads(subject)
        other = repo.top / prefix
        if its_branch == branch and prefix != repo.prefix and (other / layout.LOG).exists():
            raise Refused(
                f"the study in {text.plain(other)} is using this checkout, on branch {branch}.",
                "End it with `arstate close` there, or give this one a checkout of its own with `git worktree add`.",
            )


def _new_branch(repo: Repo, goal: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", goal.lower()))[:40].strip("-") or "session"
    separator = "-" if repo.tip("autoresearch") else "/"  # git cannot have both that branch and branches below it
    name = first = f"autoresearch{separator}{words}-{time.strftime('%Y%m%d')}"
    serial = 1
    while repo.tip(name):
        serial += 1
        name = f"{first}-{serial}"
    return name


def _editable(tree: WorkTree) -> set[str]:
    scope = tree.config.scope
    tracked = tree.without_harmless(tree.repo.tracked(scope))
    if outside := [path for path in tracked if path.startswith("../")]:
        raise Refused(f"--scope reaches outside this folder, to {text.plain(outside[0])}.", "Run `init` higher up.")
    if not tracked:
        advice = "Name files that are committed, relative to the session's folder."
        raise Refused(f"--scope {text.listed(scope)} matches no tracked file.", advice)
    for spec in tree.config.protect:
        is_tracked = spec in tree.protected_specs() and tree.repo.tracked([spec])
        if not (is_tracked or (tree.folder / spec).exists() or tree.untracked_matches([spec])):
            raise Refused(f"--protect {text.plain(spec)} matches no file.", "Check its spelling, or leave it out.")
    editable = tracked - set(tree.repo.tracked(tree.protected_specs()))
    if not editable:
        advice = "A file that a command names is editable only if --scope names that very file."
        raise Refused(f"all that --scope matches is protected: {text.listed(sorted(tracked))}.", advice)
    return editable


def _require_own_code(tree: WorkTree) -> None:
    origin = workspace.origin_of(tree.repo)
    if origin and named.reaches_code_in(tree, origin):
        problem = f"a command or script names the original, {text.plain(origin)}, and would run its code."
        raise Refused(problem, "Make its paths relative to the workspace.")


def _is_at_the_best(session: Session, status: Status) -> bool:
    is_measured = session.history.current.config.measured and session.tree.ownership.since == session.latest("since")
    return is_measured and status.head.startswith(commit_of(session.best))


def _pending(session: Session, status: Status) -> set[str]:
    """The agent's edits, under the new settings. While the session is paused or finished, edits are the user's."""
    if not session.is_active:
        return set()
    changes.follow_users_files(session.tree, status)
    found = changes.survey(session.tree, status)
    return found.candidate - guard.too_large(session.folder, found.candidate)


def _carried(session: Session, status: Status, pending: Collection[str], differences: list[str]) -> Measurement:
    """The best as it was measured, once any new command has been tried."""
    if any(SETTINGS[name].kind == "command" for name in differences):
        measured = baseline.measure(session, "settings", status, pending, "baseline")
    else:
        known = jobs.known(session)
        outcome = Outcome("keep", "baseline", proof=session.best.record.get("proof", ""), tests=known.tests)
        measured = Measurement(outcome, known, baseline.longest_run(session.config, known))
    measured.outcome.metric = session.best.metric
    measured.outcome.metrics = measured.known.baseline_metrics  # so that a limit such as 105% cannot creep
    measured.outcome.method = session.best.record["method"]
    measured.outcome.flaky = measured.known.flaky
    return measured


def _touch(tree: WorkTree, status: Status, editable: set[str]) -> None:
    """A build that is up to date writes nothing, and its products would pass for the user's files."""
    if not tree.without_outputs(status.new | status.ignored) or len(editable) > MAX_TOUCHED:
        return
    now = disk.now(tree.repo.store)
    listed = outputs.listing(tree, status, whole=True)
    just_made = [path for path, seen in listed.items() if seen and seen.mtime_ns // SECOND == now // SECOND]
    if any(path in tree.config.named_files or os.access(tree.folder / path, os.X_OK) for path in just_made):
        time.sleep(1.01 - now % SECOND / SECOND)  # Make 3.81 compares whole seconds
    disk.touch(tree.folder, (path for path in editable if not names.MANIFEST.search(path)))
