"""What a file's name says of it.

There are only two kinds of list here: of what is known to be harmless, and of what calls for care. A file that is on
no list is guarded, and a wrong entry in a list of the second kind can only cause a refusal.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

# Harmless: nobody's edit, and nothing that a result depends on.
CACHE = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.DS_Store)(/|$)|\.(arstate-draft|sw[op])$"
)
LOG = re.compile(r"^([^/]*\.log|nohup\.out)$")  # as made by `arstate loop | tee night.log`
# The folders of agents and editors, which write there all the time.
TOOL_FOLDER = re.compile(
    r"(^|/)\.(claude|codex|opencode|cursor|gemini|copilot|aider[^/]*|cline|roo|continue|windsurf|pi"
    r"|idea|vscode|vs|zed|history|jj)/"
)
BUSY = re.compile(rf"{TOOL_FOLDER.pattern}|{LOG.pattern}|(^|/)logs?/[^/]*\.log$")  # no benchmark's input
# Harmless where git ignores it: what an agent's own build or test run leaves.
BUILT = re.compile(
    r"(^|/)(\.[^/]+|node_modules|venv|_?build|dist|target|out|obj|coverage|htmlcov|[^/]+\.egg-info)/"
    r"|\.(o|a|d|obj|class|gc(da|no)|log|prof|cpuprofile|tsbuildinfo)$|(^|/)(\.coverage|perf\.data)[^/]*$"
)
# Harmless when a build rewrites it.
LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|npm-shrinkwrap\.json|(^|/)go\.sum)$")

# These say which packages must be installed. Cargo and Go are left out, since their builds fetch what they need.
MANIFEST = re.compile(
    r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|bun|uv|poetry|pdm|composer)\.lockb?"
    r"|pyproject\.toml|setup\.(py|cfg)|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)"
    r"|(Pipfile|Gemfile)(\.lock)?|composer\.json|environment\.ya?ml)$"
)
TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|(\.spec|[._]test)\.\w+$|_spec\.(rb|lua|js|ts)$|[a-z0-9]Tests?\.\w+$"
)
BENCHMARK = re.compile(r"(^|/)(run_)?(bench|eval(uate)?\b|checks?\b|measure\b)[^/]*$")
# With these names a file is a benchmark even if no command is seen to run it. `eval.c` may be an interpreter's.
PLAIN_BENCHMARK = re.compile(r"(^|/)bench(es|marks?)?/|(^|[/._-])bench(marks?)?([._-][^/]*)?$")

_SECRET = re.compile(
    r"(?i)(^|/)(\.env(rc|\..*)?|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|\.?(credentials?|secrets?|token|client_secret[^/]*|service[-_]?account[^/]*)\.(json|ya?ml|toml|ini|txt)"
    r"|credentials|\.claude/settings\.local\.json)$|\.(env|pem|key|p12|pfx|ppk|jks|keystore)$"
)
_TEMPLATE = re.compile(r"\.(example|sample|template|dist)$")
_PRIVATE_KEY = re.compile(rb"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\r?\n|\\[rn])(.{0,8000}?-----END)?")
_MAX_SEARCHED = 100 << 20  # no larger file is committed


def is_test_or_benchmark(path: str) -> bool:
    return bool(TEST.search(path) or BENCHMARK.search(path))


def is_secret_name(path: str) -> bool:
    return bool(_SECRET.search(path)) and not _TEMPLATE.search(path)


def looks_secret(folder: Path, path: str) -> bool:
    return is_secret_name(path) or bool(keys_in_file(folder / path))


def keys_in(content: bytes) -> Counter[bytes]:
    """Each private key by its body, however that is indented or quoted."""
    bodies = (re.sub(rb"\\[rn]", b" ", body) for body in _PRIVATE_KEY.findall(content))
    return Counter(b"".join(re.findall(rb"[A-Za-z0-9+/]{20,}", body)) for body in bodies)


def keys_in_file(file: Path) -> Counter[bytes]:
    """Anywhere in a text. A binary is searched only at its start: a program may well have a test's key built in."""
    start = first_bytes(file)
    is_text = bool(start) and b"\0" not in start and file.stat().st_size <= _MAX_SEARCHED
    return keys_in(file.read_bytes() if is_text else start)


def first_bytes(file: Path, count: int = 8192) -> bytes:
    if file.is_symlink() or not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(count)


def is_within(path: str, other: str) -> bool:
    return other in (path, ".") or path.startswith(other + "/")


def folders_of(paths: Iterable[str]) -> set[str]:
    """Each folder that holds one of these paths, however deep, with a "/" at its end."""
    return {path[: slash.end()] for path in paths for slash in re.finditer("/", path)}


def is_under(path: str, entries: set[str]) -> bool:
    """Whether a path is among the entries, or inside one of those that end in "/"."""
    return path in entries or not entries.isdisjoint(folders_of([path]))
