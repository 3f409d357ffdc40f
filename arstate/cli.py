"""The command line. Only the command that was called is imported, so that reading stays quick."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

# Each is a module of `arstate.commands` with `arguments(parser)` and `main(args)`.
COMMANDS = {
    "init": "start a session or a new segment, and measure the baseline",
    "run": "measure the current edits, judge them, and keep or revert them",
    "note": "add what the last run taught",
    "status": "the brief from which an agent resumes",
    "off": "pause the session",
    "on": "resume the session, extend its limits, take in your own changes",
    "dashboard": "counts, trend and runs, as text, Markdown, TSV, HTML or PNG",
    "show": "a run's diff and output",
    "retry": "put earlier runs' changes back into the tree",
    "discard": "save and drop edits without measuring",
    "finalize": "measure baseline against best afresh, and report",
    "log": "record a result that was measured elsewhere",
    "check": "find faults in the log, and repair them",
    "backup": "back up the log, list backups or restore one",
    "import": "add another tool's log as a new segment",
    "workspace": "make a copy to work in, leaving the original untouched",
    "loop": "run unattended, with a fresh agent for each experiment",
    "evals": "score a skill on its evals",
    "install": "put the skill into opencode, claude and codex",
    "uninstall": "take the skill out again",
    "hook": "answer a host's hook (JSON on stdin)",
}


def parse(argv: list[str]) -> Namespace:
    """The arguments of one call; `main` in the result carries it out."""
    from importlib import import_module

    from arstate import __version__
    from arstate.commands import Parser

    listing = "commands:\n" + "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
    top = Parser("arstate", "The agent proposes; arstate measures, judges and records.", listing)
    top.add_argument("-C", dest="directory", metavar="DIR", default=".", help="as if started in DIR")
    top.add_argument("--version", action="version", version=f"arstate {__version__}")
    top.add_argument("command", nargs="A...", metavar="COMMAND", help="see `arstate COMMAND --help`")
    called = top.parse_args(argv or ["--help"])
    name, *rest = called.command
    if name not in COMMANDS:
        top.error(f"there is no command {name!r}")
    module = import_module("arstate.commands." + ("import_" if name == "import" else name))
    parser = Parser(f"arstate {name}", COMMANDS[name])
    module.arguments(parser)
    parser.set_defaults(main=module.main, directory=called.directory)
    return parser.parse_args(rest)


def main() -> int:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # Hosts call this on every turn, and read exit code 2 as "block": it bypasses the parser.
        from arstate.hosts.hook import answer

        return answer()

    import gc

    from arstate.errors import Refused

    # Looking for cycles among the modules, while they load and again at the end, would add a fifth to most commands.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        args = parse(sys.argv[1:])
        if not os.path.isdir(args.directory):
            raise Refused(f"-C {args.directory!r} is not a folder.", "Name the session's folder.")
        os.chdir(args.directory)
        code: int = args.main(args) or 0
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
        state = "Nothing recorded is lost."
        print(
            Refused(f"{error}.", "Mend that, and the next command finishes or undoes this one.", state), file=sys.stderr
        )
        return 2
    finally:
        gc.freeze()
