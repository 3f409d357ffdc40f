from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.experiment import final, journal

SHOWN = 6000  # characters of the diff; the report's file has all of it


def arguments(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> None:
    with journal.opened(layout.require()) as lab:
        report, diff = final.finalize(lab)
    print(f"{report}\n## Diff\n\n{text.block(diff[:SHOWN]).rstrip() or 'None.'}" + "\n[cut]" * (len(diff) > SHOWN))
    print(f"\nThe whole report: {text.plain(final.report_path(lab.folder))}")
