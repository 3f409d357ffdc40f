from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout
from arstate.commands import add_limits, chosen_limits
from arstate.experiment import hooks, pausing
from arstate.hosts import claim
from arstate.log import reader
from arstate.standing import brief


def arguments(parser: ArgumentParser) -> None:
    add_limits(parser)


def main(args: Namespace) -> None:
    folder = layout.require()
    claim.claim(folder)
    lines = pausing.on(folder, chosen_limits(args))
    print("\n".join([*lines, brief(folder), *hooks.around(folder, reader.load(folder))]))
