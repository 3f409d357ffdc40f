"""What is refused before anything runs."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from arstate import text
from arstate.errors import Refused
from arstate.experiment import installers, named
from arstate.session.session import Session, commit_of
from arstate.tree import changes as tree_changes
from arstate.tree import dependencies, disk, names, strength, versions
from arstate.tree.changes import Changes
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree
from arstate.tree.snapshot import Snapshot

MAX_FILES = 10_000
MAX_CONVERTED_LINES = 10
IN_PLACE = "Nothing changed: nothing was run, and your edits are still in place."
_IF_USERS = "If it is the user's own, `arstate on` takes it in."


class Violation(Refused):
    """A refusal of certain files, which `discard` can drop."""

    def __init__(self, paths: Collection[str], what: str, otherwise: str = "") -> None:
        advice = f"Run `{discard_line(paths)}`, which saves that edit first, then try again. {otherwise}"
        super().__init__(f"{text.listed(sorted(paths))}: {what}.", advice, IN_PLACE)


def discard_line(paths: Collection[str]) -> str:
    words = shlex.join("./" + path if path.startswith("-") else path for path in sorted(paths))
    return f"arstate discard {words if len(words) < 300 and words.isprintable() else 'PATH...'}"


def init_line(tree: WorkTree, *flags: str) -> str:
    return text.plain(shlex.join(["arstate", "init", tree.config.goal, *flags]), 400)


def in_folder(folder: Path, typed: str) -> str:
    """A path as typed in the current folder, relative to the session's."""
    absolute = Path(os.path.abspath(typed))
    path = absolute.parent.resolve() / absolute.name
    if not path.is_relative_to(folder):
        raise Refused(f"{text.plain(typed)} is outside the session's folder.", "Name a path inside it.")
    return str(path.relative_to(folder))


def require_branch(session: Session, status: Status) -> None:
    branch = session.config.branch
    if unfinished := session.repo.unfinished():
        raise Refused(f"a {unfinished} is in progress.", "It is the user's to finish; then run `arstate on`.")
    if status.branch == branch and status.head:
        return
    close = "`arstate close` ends that study, after which `arstate init` begins another."
    if not session.repo.tip(branch):
        raise Refused(f"the study's branch, {branch}, no longer exists.", close)
    problem = f"the session runs on branch {branch}, but HEAD is on {status.branch or 'no branch'}."
    raise Refused(problem, f"To go on, `git switch {shlex.quote(branch)}`. Or {close}")


def require_best(session: Session, status: Status) -> None:
    """The repository must stand where the session left it."""
    best = commit_of(session.best)
    require_branch(session, status)
    if not status.head.startswith(best):
        problem = f"HEAD has moved from the best commit {best[:7]} to {status.head[:7]}."
        raise Refused(problem, "`arstate on` takes in the new commits and measures the best again.")
    if session.tree.ownership.since != session.latest("since"):
        raise Refused("this checkout has no record of which files are the user's.", "Run `arstate on`.")


def require_free_index(session: Session) -> None:
    if lock := session.repo.index_lock():
        advice = f"If no git command is running, set it aside: `mv {shlex.join([str(lock), f'{lock}.stale'])}`."
        raise Refused("git's index.lock is in the way.", advice)


def look(tree: WorkTree, status: Status) -> Changes:
    """Bring the note of the user's files up to date, and sort the changes."""
    tree_changes.follow_users_files(tree, status)
    tree.save()
    return tree_changes.survey(tree, status)


def pending(session: Session) -> Changes:
    """The changes in the tree, where it holds the best."""
    status = session.repo.status()
    require_best(session, status)
    return look(session.tree, status)


def require_no_edits(changes: Changes) -> None:
    if changes.candidate:
        advice = "`arstate run` them, or `arstate discard` them, first."
        raise Refused(f"there are pending edits: {text.listed(sorted(changes.candidate))}.", advice)


def admit_new_tests(tree: WorkTree, changes: Changes, proves: str) -> None:
    """The new test of a fix may go wherever the tests are."""
    for path in (changes.protected | changes.outside) & changes.status.new - tree.ownership.guarded.keys():
        if names.is_within(path, proves) and names.TEST.search(path):
            changes.protected.discard(path)
            changes.outside.discard(path)
            changes.candidate.add(path)


def permit(tree: WorkTree, changes: Changes) -> None:
    """Refuse the edits unless all of them may be measured and committed."""
    if changes.nested:
        problem = (
            f"{text.listed(sorted(changes.nested))}: an edit in a submodule or another repository is in no commit."
        )
        raise Refused(problem, f"Undo it, and start a session there instead. {_IF_USERS}", IN_PLACE)
    if elsewhere := sorted(filter(os.path.isabs, changes.protected)):
        raise Refused(f"{text.listed(elsewhere)}: protected, and has changed.", f"Put it back. {_IF_USERS}", IN_PLACE)
    if changes.copies:
        copies = text.listed(f"{path}: the user's own {origin}" for path, origin in sorted(changes.copies.items()))
        advice = "Undo that move or copy, and do without it. If the user wants it in the project, they commit it."
        problem = f"{copies}, in whole or in part. What is untracked or ignored is never committed."
        raise Refused(problem, f"{advice} {_IF_USERS}", IN_PLACE)
    if changes.protected:
        advice = _IF_USERS + _if_under_test(tree, changes.protected)
        raise Violation(changes.protected, "protected, and differs from the baseline", advice)
    if changed_task := named.changed_task(tree, changes.status.head, changes.candidate):
        file, task = changed_task
        problem = f"{file}: the edit changes what '{text.plain(task, 40)}' runs, and that is protected."
        builds = "" if file == "package.json" else f" If it only builds the code: `{_widened(tree, {file})}`."
        raise Refused(problem, f"Put that back as it was, and keep the rest of your edit.{builds}", IN_PLACE)
    if changes.secret:
        raise Violation(changes.secret, "this looks like a secret, and those are never committed")
    if changes.outside:
        widen = f"If the goal needs it, widen the scope, which keeps your edits: `{_widened(tree, changes.outside)}`."
        what = f"outside the scope ({text.listed(tree.config.scope, 80)})"
        raise Violation(changes.outside, what, f"{_IF_USERS} {widen}")
    if changes.hidden:
        raise Violation(changes.hidden, "new, but ignored by git, so it would be measured and not committed", _IF_USERS)
    if theirs := changes.users | named.used_by_scripts(tree, changes.users_elsewhere):
        problem = f"{text.listed(sorted(theirs))}: the user's own file, and it has changed or gone."
        raise Refused(problem, "If you did that, undo it. If the user did, `arstate on` takes it in.", IN_PLACE)
    if len(changes.candidate) > MAX_FILES:
        raise Violation(changes.candidate, f"more than {MAX_FILES} changed files")
    if large := too_large(tree.folder, changes.candidate):
        raise Violation(large, f"larger than {disk.MAX_FILE >> 20} MB")
    if not tree.config.install:
        _require_same_packages(tree, changes)


def _require_same_packages(tree: WorkTree, changes: Changes) -> None:
    if manifests := set(filter(names.MANIFEST.search, changes.candidate)):
        line = init_line(tree, "--install", installers.suggested(tree.repo, changes.status, manifests) or "CMD")
        add = (
            f"Or add the command that installs them, which keeps your edits: `{line}`. It must also remove what the "
            "manifests do not name, so ask first if the user has installed other things there."
        )
        raise Violation(manifests, "this names the dependencies, and no setting installs them for each side", add)
    if changes.candidate and (others := versions.changed_by_hand(tree.repo, changes.status, tree.ownership.versions)):
        problem = f"{text.listed(others)}: installed by hand, so the commit would not have it."
        advice = "Install the earlier version again; to try another, change the manifest, with `init --install`."
        raise Refused(problem, f"{advice} {_IF_USERS}", IN_PLACE)


def _widened(tree: WorkTree, paths: set[str]) -> str:
    return init_line(tree, *(word for spec in (*tree.config.scope, min(paths)) for word in ("--scope", spec)))


def _if_under_test(tree: WorkTree, protected: set[str]) -> str:
    """A program that prints its own metric passes for the benchmark."""
    guessed = tree.in_scope(protected.intersection(tree.config.named_files))
    guessed = {path for path in guessed if not (names.is_test_or_benchmark(path) or names.PLAIN_BENCHMARK.search(path))}
    return f" If it is the code under test, and not what measures it: `{_widened(tree, guessed)}`." if guessed else ""


def too_large(folder: Path, paths: Collection[str]) -> set[str]:
    return {path for path, seen in disk.fingerprints(folder, paths).items() if seen and seen.size > disk.MAX_FILE}


def require_committed_parts(tree: WorkTree, changes: Changes, added_lines: list[str]) -> None:
    """Refuse code that names a new file or package which its commit would lack. The checks might pass without it."""
    added = "\n".join(added_lines)
    imports = "\n".join(line for line in added_lines if re.search(r"\b(import|require|from)\b", line))
    theirs = tree.in_scope(tree.ownership.users.keys() & changes.status.new)
    for path in sorted(changes.ignored | changes.left_out | theirs):
        name = Path(path).name
        is_named = _mentions(added, name if "." in name else path)
        is_imported = name.endswith((".py", ".so", ".js", ".ts")) and _mentions(imports, name.partition(".")[0])
        if (is_named or is_imported) and not names.BUILT.search(path):
            problem = f"the edit names {text.plain(path)}, which is ignored by git, a secret, or the user's own."
            raise Refused(problem, "It would be in no commit, so do without it.", IN_PLACE)
    if tree.ownership.packages and not any(map(names.MANIFEST.search, changes.candidate)):
        for package in sorted(dependencies.package_names(tree.repo, changes.status) - tree.ownership.packages):
            if _mentions(imports, package):
                problem = f"the edit uses {text.plain(package)}, which was installed by hand."
                raise Refused(problem, "Add it to the project's manifest, so that the commit has it too.", IN_PLACE)


def _mentions(source: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", source))


def require_same_line_ends(diff: list[str]) -> None:
    """A script that rewrites a file often changes all its line ends, and then nobody can review the commit."""
    removed = {line[1:] for line in diff if line.startswith("-")}
    added = {line[1:] for line in diff if line.startswith("+")}
    converted = [line for line in added - removed if line + "\r" in removed or line.removesuffix("\r") in removed]
    if len(converted) > MAX_CONVERTED_LINES:
        problem = f"the edit changes only the line ends (CRLF or LF) of {len(converted)} lines."
        raise Refused(problem, "Give each file its own line ends again; `git diff --stat` shows which.", IN_PLACE)


def require_strong_tests(session: Session, candidate: Snapshot, proves: str) -> None:
    sources = named.named_in_scope(session.config)
    changed = strength.between(session.repo, candidate.base, candidate.commit, sources)
    if weakened := strength.weakening(changed):
        path, how = weakened
        advice = "Tests must keep their strength. Put that back as it was, and keep the rest of your edit."
        raise Refused(f"{text.plain(path)}: {text.plain(how, 200)}.", advice, IN_PLACE)
    for change in changed if session.config.no_metric else ():
        if not change.is_settings and (line := strength.rewritten_line(change)):
            what = f"a line of a test is changed or gone, and here a run may only add to tests: {text.plain(line, 100)}"
            raise Violation([change.path], what)
    tests = [path for path in candidate.paths if names.is_within(path, proves)]
    if proves and not tests:
        raise Refused(f"{text.plain(proves)} has no new test.", "Add one that fails without the fix.", IN_PLACE)
    if proves and tests == candidate.paths:
        raise Refused("there is a test, but no fix outside it.", "Put the test in a file of its own.", IN_PLACE)
