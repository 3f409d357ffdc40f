from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.errors import Refused
from arstate.experiment import final, journal, workspace

SHOWN = 2000  # characters of the diff; the report's file has all of it


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="in a workspace: bring the best back to the original")


def main(args: Namespace) -> None:
    with journal.opened(layout.require()) as lab:
        if args.apply:
            workspace.pending(lab)  # refuse before measuring
        if not (args.apply and final.stands(lab)):
            report, diff = final.finalize(lab)
            shown = diff if len(diff) <= SHOWN else diff[:SHOWN].rpartition("\n")[0] + "\n[the rest is in the file]"
            print(f"{report}\n## Diff\n\n{text.block(shown).rstrip() or 'None.'}")
            print(f"\nThe whole report: {text.plain(final.report_path(lab.folder))}")
        if args.apply and not final.stands(lab):
            raise Refused(
                "the best fails its checks, so it is not applied.", "Mend that first.", "The original is untouched."
            )
        if args.apply:
            print(workspace.apply(lab))
