from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import files, layout, text
from arstate.commands import words
from arstate.errors import Refused
from arstate.experiment import guard, hooks, journal
from arstate.experiment.run import experiment
from arstate.hosts import claim
from arstate.log import progress
from arstate.views import verdict


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("description", help="the idea, in a few words; - reads it from stdin")
    parser.add_argument("--no-worse", action="store_true", help="keep a simplification that is within the margin")
    parser.add_argument("--proves", metavar="TEST_PATH", help="keep a fix only if this new test fails without it")


def main(args: Namespace) -> None:
    folder, description = layout.require(), words(args.description, "description")
    with journal.opened(folder) as lab:
        if args.proves and not lab.config.get("no_metric"):
            raise Refused("--proves is for sessions in which the checks alone decide.", "Use `init --no-metric`.")
        claim.claim(folder)
        run = experiment(lab, description, args.no_worse, args.proves and guard.in_folder(lab, args.proves))
    print(verdict.line(lab.history.current, run))
    if run.status in ("crash", "checks_failed"):
        output = files.read(journal.output_path(folder, run.record["attempt"])).decode(errors="replace")
        print(text.tail(output) or "(no output)")
        print(f"Reverted. To mend it: `arstate retry {run.number}`; for more output: `arstate show {run.number}`.")
    elif run.reason == "void":
        print("No verdict; the edits are still in the tree.")
    print(verdict.standing(lab.history.current, progress.of(folder, lab.history)))
    for line in hooks.around(folder, lab.history, run):
        print(line)
