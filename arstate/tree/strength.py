"""Tests keep their strength. These rules read the lines of a change, in any language, and can only refuse it.

What they cannot judge, such as a smaller range of inputs, is listed for the reviewer.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from arstate import text
from arstate.tree import merge, names
from arstate.tree.git import Repo

_ASSERTION = re.compile(
    r"\b_*(?i:assert|expect\b|expect_|refute)|\b(TEST_ASSERT|REQUIRE|CHECK|[a-z]+_assert|mu_check)|\.should\b"
    r"|\b(raises|warns|verify|fail)\(|\brequire\.[A-Z]|\bt\.(Error|Fatal|Fail|is\b|not|ok|true|false|throws|\w*[eE]qual)"
)
_DEFINITION = re.compile(
    r"\b(?:def|func|void|sub) +([tT]est\w*)|^\s*class +(Test\w*|\w*Tests?)\b|(#\[(?:\w+::)?test\]|@Test\b)"
    r"""|^\s*(?:it|test|TEST(?:_F|_CASE)?|RUN_TEST)[( ]\s*(["'`].*?["'`]|\w[\w, ]*(?=\)))"""
)
_SKIP = re.compile(
    r"\b(skip(if|If|Unless|Test)?|importorskip|xfail|expectedFailure|Skip(f|Now|Test)?)(\((?!\d)|\.|$)"
    r"|^\s*[xf](it|test|describe)\(['\"`]|\.(only|todo)[(.]|#\[ignore|@(Disabled|Ignore)|GTEST_SKIP|TEST_IGNORE|go:build"
    r"|__test__|collect_ignore|pytest_(ignore_collect|collection_modifyitems|runtest_\w+|pyfunc_call)"
    r"|^\s*return;?$|\b(if|while) *\(?(False|false|0)\b *[:){]|(except|suppress\().*AssertionError"
    r"|(os\._|process\.|sys\.)exit\(0?\)"
)
_TEST_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.rspec|\.mocharc\.\w+|phpunit\.xml\S*"
    r"|(jest|vitest|vite|ava|playwright)\.config\.\w+)$"
)
_SELECTION = re.compile(
    r"""(^|[\s"'=])(-k|-m|--(deselect|ignore\S*|co|collect-only|lf|grep|tag))\b|"test(:\w+)?"\s*:|PYTHONOPTIMIZE"""
    r"|testpaths|norecursedirs|python_(files|classes|functions)|test(Path|Match|Regex|NamePattern)|\b(ex|in)clude\b *:"
)
COUNTED_OUTPUT = 2 << 20  # bytes: some runners print a count for each of many files
_COMMENT = re.compile(r"\s*(#(?!\[)|//(?!go:)|/\*|\*|--\s)")
_IMPORT = re.compile(r"\s*(import|from|use|#include|(const|let|var) .*\brequire)\b")
_PASSED = re.compile(
    r"(?m)\b(\d{1,9}) (?:passed|passing|examples)\b|^Ran (\d+) tests?\b|^[#ℹ] pass (\d+)|Tests run: (\d+)"
)
_NOT_BUILT = re.compile(
    r"ImportError|ModuleNotFoundError|module '[\w.]+' has no attribute|Cannot find module|does not provide an export"
    r"|is not a (function|constructor)|cannot find (symbol|function|value)|unresolved import|undefined(:| reference)"
    r"|\[build failed\]|error TS\d+|SyntaxError"
)


@dataclass(frozen=True)
class FileChange:
    """A change to tests, or to their settings."""

    path: str
    old: list[str]
    new: list[str]
    removed: list[tuple[int, str]]  # lines, with their numbers in the old file
    added: list[tuple[int, str]]

    @property
    def is_settings(self) -> bool:
        return bool(_TEST_SETTINGS.search(self.path))


def between(repo: Repo, older: str, newer: str, sources: Collection[str]) -> list[FileChange]:
    """What changed in the tests between two commits. The `sources` are tests only if they define one."""
    changed = repo.changes(older, newer)
    paths = [path for path in changed if names.TEST.search(path) or _TEST_SETTINGS.search(path) or path.endswith(".rs")]
    before = repo.entries(older, paths)
    after = repo.entries(newer, paths)
    found = []
    for path in paths:
        old = _test_lines(path, merge.lines_of(repo, before[path]))
        new = _test_lines(path, merge.lines_of(repo, after[path]))
        change = FileChange(path, old, new, [], [])
        for hunk in merge.hunks(repo, before[path], after[path]):
            change.removed.extend(enumerate(old[hunk.start : hunk.end], hunk.start + 1))
            change.added.extend(enumerate(new[hunk.new_start : hunk.new_start + len(hunk.lines)], hunk.new_start + 1))
        if path not in sources or change.is_settings or any(_definitions(old)):
            found.append(change)
    return found


def _test_lines(path: str, lines: list[bytes]) -> list[str]:
    """Rust keeps tests at the end of a source file, so there all lines before them are given as empty."""
    decoded = [line.decode(errors="replace").rstrip() for line in lines]
    if path.endswith(".rs") and not names.TEST.search(path):
        start = next((n for n, line in enumerate(decoded) if "#[cfg(test)]" in line), len(decoded))
        decoded[:start] = [""] * start
    return decoded


def _code(lines: list[str]) -> list[str]:
    """Without comments, imports and Python's long strings, in which a line could be parked."""
    source = re.sub(r'(?ms)^\s*(""".*?"""|' + r"'''.*?'''|/\*.*?\*/)", "", "\n".join(lines))
    return [line for line in source.split("\n") if line.strip() and not (_COMMENT.match(line) or _IMPORT.match(line))]


def _assertions(lines: list[str]) -> Iterator[str]:
    """Each with the lines that continue it, and without the layout that a formatter may change."""
    statement = ""
    for line in _code(lines):
        if statement or _ASSERTION.search(line):
            statement += re.sub(r"\s", "", line).replace("'", '"')
            is_open = statement.count("(") + statement.count("[") > statement.count(")") + statement.count("]")
            if not is_open or len(statement) > 2000:
                yield re.sub(r",(?=[)\]}])", "", statement)
                statement = ""
    if statement:
        yield statement


def _definitions(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each test's name, with the class or block that it stands in."""
    owner = ""
    for line in _code(lines):
        if not line[0].isspace():
            owner = ""
        if match := _DEFINITION.search(line):
            yield owner, match[match.lastindex or 0]
        if re.match(r"class |\s*(describe|context)\b", line):
            owner = line


def _is_collected(path: str) -> bool:
    """Whether a test runner would find tests in a file of this name."""
    return bool(names.TEST.search(Path(path).name)) or not path.endswith((".py", ".go"))


def weakening(changes: list[FileChange]) -> tuple[str, str] | None:
    """The file in which a change weakens the tests, and how; None if no rule finds that it does."""
    tests = [change for change in changes if not change.is_settings]
    settings = [change for change in changes if change.is_settings]
    rules = (_lost_assertions(tests), _lost_tests(tests), _new_skips(tests), _new_selections(settings))
    return next(itertools.chain(*rules), None)


def _lost_assertions(tests: list[FileChange]) -> Iterator[tuple[str, str]]:
    left = Counter(assertion for change in tests for assertion in _assertions(change.new))
    for change in tests:
        for assertion in _assertions(change.old):
            left[assertion] -= 1
            if left[assertion] < 0:
                yield change.path, f"an assertion is changed or gone: {assertion}"


def _lost_tests(tests: list[FileChange]) -> Iterator[tuple[str, str]]:
    collected = [change for change in tests if _is_collected(change.path) or any(_definitions(change.old))]
    left = Counter(name for change in collected for _, name in _definitions(change.new))
    for change in tests:
        before = Counter(_definitions(change.old))
        for _, name in before.elements():
            left[name] -= 1
            if left[name] < 0:
                yield change.path, f"the test {name} is renamed or gone"
        for (owner, name), count in Counter(_definitions(change.new)).items():
            if count > max(1, before[owner, name]) and name.isidentifier():
                yield change.path, f"a second {name} hides the first"


def _new_skips(tests: list[FileChange]) -> Iterator[tuple[str, str]]:
    allowed = Counter(line.strip() for change in tests for line in _code(change.old))
    for change in tests:
        for line in filter(_SKIP.search, _code(change.new)):
            allowed[line.strip()] -= 1
            if allowed[line.strip()] < 0:
                yield change.path, f"this line may skip a test: {line.strip()}"


def _new_selections(settings: list[FileChange]) -> Iterator[tuple[str, str]]:
    for change in settings:
        before = _selections(change.path, change.old)
        after = _selections(change.path, change.new)
        for line in sorted(after - before) + sorted(before - after):
            yield change.path, f"this line chooses which tests run: {line}"


def _selections(path: str, lines: list[str]) -> set[str]:
    if path.endswith(".json"):  # its lines mean nothing, so it is cut into keys with their values
        lines = re.findall(r'"[^"]+"\s*:\s*(?:"(?:\\.|[^"])*"|\[[^\]]*\])', "".join(map(str.strip, lines)))
    return {line.strip(" ,") for line in lines if _SELECTION.search(line)}


def rewritten_line(change: FileChange) -> str | None:
    """A line of a test file that is changed or gone, imports aside."""
    lost = Counter(_code([line for _, line in change.removed])) - Counter(line for _, line in change.added)
    return next(iter(lost), None)


def for_review(changes: list[FileChange]) -> list[str]:
    """The lines of existing tests, and of their settings, that were changed. Lines that only moved are left out."""
    removed = {line.strip() for change in changes for _, line in change.removed}
    added = {line.strip() for change in changes for _, line in change.added}
    moved = (removed & added) | {""}
    listed = []
    for change in changes:
        if change.old or not any(map(_DEFINITION.search, change.new)):  # a new file of tests can only add strength
            lines = [(number, "-", line) for number, line in change.removed]
            lines += [(number, "+", line) for number, line in change.added]
            for number, sign, line in sorted(lines, key=lambda row: row[0]):
                if line.strip() not in moved:
                    listed.append(f"{change.path}:{number}: {sign}{line.strip()}")
    return listed


def passed_count(output: str) -> int | None:
    """How many tests passed, if the output says so as the usual runners do."""
    counts = [int(match[match.lastindex or 0]) for match in _PASSED.finditer(text.block(output))]
    return sum(counts) if counts else None


def failure_to_load(output: str) -> str | None:
    """The words that show that tests failed because they could not be imported or built."""
    match = _NOT_BUILT.search(output)
    return match and match[0]
