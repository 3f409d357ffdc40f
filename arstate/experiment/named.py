"""The files that a session's commands name."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterator

from arstate import files, layout
from arstate.experiment import kinds, sides, stock
from arstate.experiment.lab import Lab


def protected(lab: Lab, head: str) -> list[str]:
    """The files that are words of a command, and so part of the yardstick, unless the scope names that very file.

    A script may well name the code that it times, so its words count only outside the scope or by a telling name.
    """
    config = lab.config
    direct = {path for key in ("command", "checks", "holdout", "prepare") for path in _words(lab, config.get(key, ""))}
    scripts = (files.read(os.path.join(lab.folder, name)).decode(errors="replace") for name in layout.SCRIPTS)
    indirect = {path for script in scripts for line in script.splitlines() for path in _words(lab, line)}
    [editable] = lab.repo.matching(indirect, head, config["scope"])
    named = direct | {path for path in indirect if path not in editable or kinds.BENCHMARK.search(path)}
    return sorted(
        stock.relevant(lab, named) - {os.path.normpath(spec.removeprefix(":(literal)")) for spec in config["scope"]}
    )


def _words(lab: Lab, command: str) -> Iterator[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    with contextlib.suppress(ValueError):  # an open quote: the shell will say so
        for word in lexer:
            module = word.replace(".", "/") + ".py" if previous == "-m" else ""
            for spelled in filter(None, (word, word.partition("=")[2], word.partition("::")[0], module)):
                path = os.path.relpath(os.path.join(lab.folder, spelled), lab.folder)
                if not path.startswith(("../", ".git/")) and sides.present(lab.folder, path):
                    yield path
                elif previous == "evals" and os.path.isfile(os.path.join(lab.folder, path, "evals", "evals.json")):
                    yield os.path.normpath(os.path.join(path, "evals"))
            previous = word
