"""`arstate hook`, for its help and for `arstate -C DIR hook`. The hosts' own calls bypass the parser."""

from argparse import ArgumentParser, Namespace

from arstate.hosts.hook import answer


def arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Hosts call this on Stop and SessionStart. It speaks only to the conversation that owns a session."


def main(args: Namespace) -> int:
    return answer()
