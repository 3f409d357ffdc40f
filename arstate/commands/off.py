from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate.commands import session_folder
from arstate.experiment import pausing


def arguments(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> None:
    print(pausing.off(session_folder()))
