"""The command line. Only the module of the command that was called is imported, so that the hook stays quick."""

import os
import sys
from importlib import import_module

from arstate.errors import Refused

# Each command's module in this package, and its summary. The module has `NAME_command(args)`, and
# `NAME_arguments(parser)` if the command takes any.
COMMANDS = {
    "init": ("session", "start a session or change its settings, and measure the baseline"),
    "run": ("experiments", "measure the current edits, judge them, and keep or revert them"),
    "try": ("experiments", "run the checks, benchmark or profile once, and record nothing"),
    "note": ("records", "add what the last run taught"),
    "status": ("status", "the brief from which an agent resumes"),
    "off": ("session", "pause the session"),
    "on": ("session", "resume the session, extend its limits, take in your own changes"),
    "dashboard": ("dashboard", "counts, trend and runs, as text, Markdown, TSV, HTML or PNG"),
    "show": ("records", "a run's diff and output"),
    "retry": ("experiments", "put earlier runs' changes back into the tree, or undo a keep"),
    "discard": ("experiments", "save and drop edits without measuring"),
    "finalize": ("session", "measure baseline against best afresh, and report"),
    "close": ("session", "end the study, archive its records, and go back to the first branch"),
    "log": ("records", "record a result that was measured elsewhere"),
    "check": ("upkeep", "find faults in the log, and repair them"),
    "backup": ("upkeep", "back up the log, list backups or restore one"),
    "import": ("upkeep", "add another tool's log as a new segment"),
    "workspace": ("session", "make a copy to work in, leaving the original untouched"),
    "loop": ("loop", "run unattended, with a fresh agent for each experiment"),
    "evals": ("evals", "score a skill on its evals"),
    "install": ("hosts", "put the skill into opencode, claude and codex"),
    "uninstall": ("hosts", "take the skill out again"),
    "hook": ("hook", "answer a host's hook (JSON on stdin)"),
}


def main() -> int:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # Hosts call this on every turn, and read exit code 2 as "block", so it must not meet the parser's refusals.
        return int(import_module("arstate.cli.hook").hook_command(None))

    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        code: int = import_module("arstate.cli.dispatch").call(sys.argv[1:])
        sys.stdout.flush()
        return code
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        return refusal.code
    except KeyboardInterrupt:
        print("interrupted (exit 130): nothing is lost. `arstate status` shows where things stand.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        advice = "Fix that, and the next command finishes or undoes this one."
        print(Refused(f"{error}.", advice, "Nothing recorded is lost."), file=sys.stderr)
        return 2
