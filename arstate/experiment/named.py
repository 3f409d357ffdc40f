"""The files that a session's commands name."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arstate import files, layout
from arstate.experiment import tasks
from arstate.log.config import SETTINGS, Config
from arstate.tree import disk, names
from arstate.tree.ownership import WorkTree

MAX_SCRIPT = 1 << 20


def commands(config: Config) -> list[str]:
    return [getattr(config, name) for name, setting in SETTINGS.items() if setting.kind == "command"]


def runs_evals(command: str) -> bool:
    return bool(re.search(r"\barstate\S* evals\b", command))


def named_in_scope(config: Config) -> set[str]:
    """What `--scope` names as it is, and not by a folder or a pattern."""
    return {os.path.normpath(spec.removeprefix(":(literal)")) for spec in config.scope}


def protected(tree: WorkTree) -> tuple[str, ...]:
    """The files that are words of a command, unless the scope names that very file.

    A script may well name the code that it times, so its words count only outside the scope or by a telling name.
    """
    direct = _files(tree.folder, commands(tree.config))
    scripts = [files.read_text(tree.folder / name) for name in layout.SCRIPTS]
    indirect = _files(tree.folder, [line for script in scripts for line in script.splitlines()])
    in_scope = tree.in_scope(indirect)
    found = direct | {path for path in indirect if path not in in_scope or names.BENCHMARK.search(path)}
    found |= _benchmarks_in_scope(tree)
    if runs_evals(tree.config.command):
        cases = [*tree.repo.tracked(["*evals.json"]), *tree.repo.untracked(["*evals.json"])]
        found.update(os.path.dirname(path) if Path(path).parent.name == "evals" else path for path in cases)
    if tree.config.install:  # as in `pip install -r requirements.txt`
        found = {path for path in found if not names.MANIFEST.search(path)}
    return tuple(sorted(tree.without_outputs(found) - named_in_scope(tree.config)))


def _benchmarks_in_scope(tree: WorkTree) -> set[str]:
    """The tracked files in the scope that seem to measure, by whatever way a command comes to run them."""
    config = tree.config
    if not config.command:
        return set()
    tracked = set(tree.repo.tracked(config.scope))
    meant = [spec for spec in named_in_scope(config) if names.PLAIN_BENCHMARK.search(spec + "/")]
    found = set(filter(names.PLAIN_BENCHMARK.search, tracked))
    if "." in named_in_scope(config):  # in a folder that the user chose, it is more often a training with its own loss
        found.update(tree.repo.holding(r"METRIC [^ ]+=", config.scope))
    found = {path for path in found if not path.endswith(".md") and not any(names.is_within(path, it) for it in meant)}
    for script, mentioned in reversed(_chain(tree).items()):
        found.update(filter(names.BENCHMARK.search, mentioned))
        if script and mentioned & found:  # it could start something else instead
            found.add(script)
    return found & tracked


def _chain(tree: WorkTree) -> dict[str, set[str]]:
    """The files that each shell script on the way to a measurement names; under "" those of the commands and tasks."""
    chain: dict[str, set[str]] = {}
    waiting = {"": _judging_commands(tree.config)}
    while waiting:
        script, lines = waiting.popitem()
        started = tasks.reached(lines, lambda file: _text(tree.folder / file))
        chain[script] = _files(tree.folder, [*lines, *"\n".join(started.values()).splitlines()])
        for path in chain[script] - chain.keys():
            if path.endswith(".sh") or re.match(rb"#!.*\b(ba|da|z)?sh\b", names.first_bytes(tree.folder / path)):
                waiting[path] = _text(tree.folder / path).splitlines()
    return chain


def _judging_commands(config: Config) -> list[str]:
    return [config.command, config.holdout, config.checks, config.same]


def changed_task(tree: WorkTree, head: str, paths: set[str]) -> tuple[str, str] | None:
    """The file and name of a task that measures or checks, if an edit to these files has changed its commands.

    The rest of such a file stays editable. So does all of it if the scope names it; but `--install` makes the scope
    name package.json for the sake of the dependencies.
    """
    if not (edited := sorted(paths & tasks.RUNNERS.keys())):
        return None
    then = {file: tree.repo.content(blob) for file, blob in tree.repo.entries(head, edited).items()}
    scripts = [_text(tree.folder / script) for script in _chain(tree) if script]
    lines = [*_judging_commands(tree.config), *"\n".join(scripts).splitlines()]
    now = tasks.reached(lines, lambda file: _text(tree.folder / file))
    before = tasks.reached(
        lines, lambda file: then[file].decode("utf-8-sig", "replace") if file in then else _text(tree.folder / file)
    )
    for file, task in sorted(now.keys() | before.keys()):
        is_meant = file in named_in_scope(tree.config) and not (file == "package.json" and names.BENCHMARK.search(task))
        if file in then and now.get((file, task)) != before.get((file, task)) and not is_meant:
            return file, task
    return None


def elsewhere(tree: WorkTree, unchanged_since_ns: int) -> set[str]:
    """The folders outside the repository that a command or script names, and the files there that it only reads."""
    lines = (line for line in _all_lines(tree) if re.search("[/~$]", line))
    words = {os.path.expanduser(os.path.expandvars(word)) for line in lines for word in _words(line)}
    places = (re.sub(r"/[^/]*[*?\[$].*", "", word) for word in words)  # of a pattern, its folder
    paths = {os.path.normpath(tree.folder / place) for place in places}
    paths = {path for path in paths if disk.lies_apart(path, tree.repo.top)}
    prints = disk.fingerprints(tree.folder, filter(os.path.isfile, paths))
    only_read = {path for path, seen in prints.items() if seen and seen.ctime_ns < unchanged_since_ns}
    return only_read | {path + "/" for path in paths if os.path.isdir(path)}


def reaches_code_in(tree: WorkTree, top: Path) -> bool:
    """Whether a command or script names, by its full path, the checkout at `top` or a tracked file in it."""
    pattern = re.compile(re.escape(str(top)) + r"""(/[^\s"';:)]*|(?![\w.-]))""")
    inside = [rest.strip("/") for line in _all_lines(tree) for rest in pattern.findall(line)]
    return bool(tree.repo.tracked([f":(top,literal){path}" for path in inside if ".." not in path]))


def used_by_scripts(tree: WorkTree, paths: set[str]) -> set[str]:
    """Those of these files that a command or one of its scripts seems to load, going by their names."""
    words = set(re.findall(r"[\w-]+", "\n".join(_all_lines(tree)))) if paths else set()
    return {path for path in paths if Path(path).suffix and Path(path).stem in words}


def _all_lines(tree: WorkTree) -> list[str]:
    lines = commands(tree.config)
    room = MAX_SCRIPT  # many of the protected files may be a benchmark's data
    prints = disk.fingerprints(tree.folder, (*layout.SCRIPTS, *tree.config.named_files))
    for size, script in sorted((seen.size, script) for script, seen in prints.items() if seen):
        if (room := room - size) > 0:
            lines += _text(tree.folder / script).splitlines()
    return lines + "\n".join(tasks.reached(lines, lambda file: _text(tree.folder / file)).values()).splitlines()


def _text(file: Path) -> str:
    return files.read_text(file).replace("\0", " ") if file.is_file() and file.stat().st_size < MAX_SCRIPT else ""


def _files(folder: Path, lines: list[str]) -> set[str]:
    found = set()
    for line in lines:
        for word in _words(line):
            path = _as_on_disk(folder, os.path.relpath(folder / word, folder))
            if not path.startswith(("../", ".git/")) and disk.present(folder, path):
                found.add(path)
    return found


def _words(line: str) -> Iterator[str]:
    """Each word, and what it may stand for: the value of `--flag=value`, a test's file, a module's file."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    with suppress(ValueError):  # an open quote: the shell will say so
        for word in lexer:
            module = word.replace(".", "/") + ".py" if previous == "-m" else ""
            spellings = (word, word.partition("=")[2], word.partition("::")[0], module)
            yield from (spelling for spelling in spellings if 0 < len(spelling.encode(errors="replace")) < 250)
            previous = word


def _as_on_disk(folder: Path, path: str) -> str:
    """On a disk that ignores case, `sh Bench.sh` runs bench.sh."""
    found = folder
    for name in Path(path).parts:
        siblings = os.listdir(found) if os.path.isdir(found) else []
        alike = [sibling for sibling in siblings if sibling.casefold() == name.casefold()]
        found /= name if name in alike or not alike else alike[0]
    return os.path.relpath(found, folder)
