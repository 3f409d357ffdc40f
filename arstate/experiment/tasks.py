"""The tasks behind a command such as `npm run bench` or `make bench`: what the project's files say that they run."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

# Each file of tasks, and the programs that read it.
RUNNERS = {
    "package.json": {"npm", "pnpm", "yarn", "bun"},
    **{name: {"make", "gmake", "MAKE"} for name in ("GNUmakefile", "makefile", "Makefile")},
    **{name: {"just"} for name in ("justfile", "Justfile")},
}
_RULE = re.compile(r"(?m)^([\w.-][^\n:=]*):(?![:=]*=)[^\n;]*(;.*)?((?:\n+(?:[ \t]|#).*)*)")


def defined(file: str, content: str) -> dict[str, str]:
    """The commands of each task in one of the `RUNNERS` files. A rule's prerequisites are no part of them."""
    found: dict[str, str] = {}
    if file == "package.json":
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # the runner will say what is wrong
            found = {name: str(script) for name, script in json.loads(content)["scripts"].items()}
        return found
    for targets, first, rest in _RULE.findall(content):
        lines = [line.strip().lstrip("@") for line in (first[1:] + rest).splitlines()]
        for target in targets.split():
            found[target] = found.get(target, "") + "".join(f"{line}\n" for line in lines if line[:1] not in "#")
    return found


def reached(lines: Iterable[str], read: Callable[[str], str]) -> dict[tuple[str, str], str]:
    """The commands of the tasks that these lines start, directly or through another, by file and task."""
    found: dict[tuple[str, str], str] = {}
    waiting = list(lines)
    while waiting:
        words = set(re.findall(r"[\w:./-]+", waiting.pop()))
        programs = set(map(os.path.basename, words))
        for file in (file for file, runners in RUNNERS.items() if runners & programs):
            for task, script in defined(file, read(file)).items():
                is_started = task in words or re.sub("^(pre|post)", "", task) in words
                if is_started and (file, task) not in found:
                    found[file, task] = script
                    waiting += script.splitlines()
    return found
