"""`arstate dashboard`: the session for people. It writes nothing but the file that `-o` names."""

from __future__ import annotations

import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress

from arstate import files, layout, locks, text
from arstate.commands import session_folder
from arstate.errors import Refused
from arstate.experiment import audit
from arstate.log import progress, reader
from arstate.log.model import History
from arstate.views import html, markdown, terminal, tsv
from arstate.views.summary import Summary

_FORMATS = {".txt": "text", ".md": "markdown", ".tsv": "tsv", ".html": "html", ".png": "png"}
_LATEST = 20


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(_FORMATS.values()), help="default: by FILE's extension, else text")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE, not to the screen")
    parser.add_argument("--all", action="store_true", help="in text and Markdown, every run of every segment")
    parser.add_argument("--watch", action="store_true", help="follow the session until Ctrl-C")


def main(args: Namespace) -> None:
    folder = session_folder()
    args.format = args.format or _FORMATS.get(os.path.splitext(args.output or "")[1].lower(), "text")
    if args.output:
        _refuse_to_overwrite(folder, args.output)
    elif args.format == "png" and sys.stdout.isatty():
        raise Refused("a picture cannot be shown here.", "Name a file: `arstate dashboard -o progress.png`.")
    elif args.watch and args.format != "text":
        raise Refused(f"--watch needs a file for {args.format}.", "Name one with -o.")
    if args.watch:
        with suppress(KeyboardInterrupt):
            _watch(folder, args)
        return
    history = reader.load(folder)
    summary = Summary(history, audit.faults(folder, history), _state(folder, history))
    _show(folder, history, summary, args)
    if args.format == "tsv" and summary.banner:  # a table has no place for it
        print(summary.banner, file=sys.stderr)
    if args.output:
        print(f"wrote {text.plain(args.output)}")


def _refuse_to_overwrite(folder: str, output: str) -> None:
    target = os.path.realpath(output)
    own = [os.path.join(folder, name) for name in (*layout.SESSION_FILES, layout.EVENTS) if name != layout.DASHBOARD]
    if target in map(os.path.realpath, own) or os.path.isdir(target):
        raise Refused(f"{text.plain(output)} is a folder, or one of the session's own files.", "Give -o another name.")


def _state(folder: str, history: History) -> str:
    now = progress.of(folder, history)
    lines = [f"{now.state}: {now.why}"] if now.why else []
    if not lines and now.seconds_left is not None:
        lines = [f"active, {text.duration(round(now.seconds_left))} left"]
    if running := locks.in_flight(folder):
        elapsed = text.duration(max(0, round(time.time() - running["started"])))
        lines.append(text.plain(f"running for {elapsed} ({running['step']}): {running['description']}", 300))
    return "\n".join(lines)


def _watch(folder: str, args: Namespace) -> None:
    """Draw again when the log, the state or the terminal's size changes."""
    loaded = drawn = None
    while True:
        data = [reader.read(os.path.join(folder, name)) for name in (layout.LOG, layout.EVENTS)]
        if data != loaded:
            loaded, history, drawn = data, reader.load(folder), None
            found = audit.faults(folder, history)
        if drawn != (now := (_state(folder, history), shutil.get_terminal_size())):
            drawn = now
            _show(folder, history, Summary(history, found, now[0]), args)
        time.sleep(0.5)


def _show(folder: str, history: History, summary: Summary, args: Namespace) -> None:
    pieces: Iterable[bytes]
    if args.format == "png":
        pieces = [_png(summary)]
    else:
        pieces = (piece.encode(errors="replace") for piece in _render(folder, history, summary, args))
    if args.output and (os.path.isfile(args.output) or not os.path.exists(args.output)):
        files.write(args.output, b"".join(pieces), sync=False)
    elif args.output:  # a pipe or a device, which must not be replaced
        with open(args.output, "wb") as file:
            file.writelines(pieces)
    else:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()


def _render(folder: str, history: History, summary: Summary, args: Namespace) -> Iterable[str]:
    if args.format == "html":
        return html.page(summary, audit.diffs(folder, html.wants_diffs(history)))
    if args.format == "tsv":
        return [tsv.render(summary)]
    if args.format == "markdown":
        return [markdown.of(summary, args.all)]
    live = not args.output and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    size = shutil.get_terminal_size((0, 0))  # a terminal too may report a size of 0
    width, height = size.columns or 120, size.lines or 24
    colour = live and not os.environ.get("NO_COLOR")
    shown = terminal.render(summary, width, None if args.all else _LATEST, colour)
    if not (live and args.watch):
        return [shown]
    if (excess := shown.count("\n") + 3 - height) > 0 and not args.all:
        shown = terminal.render(summary, width, max(1, min(_LATEST, len(summary.latest.rows)) - excess), colour)
    return ["\x1b[H\x1b[J" + shown]


def _png(summary: Summary) -> bytes:
    try:
        from arstate.views import png
    except ImportError:
        raise Refused(
            "a PNG needs matplotlib, which is the extra `plot`.",
            f"Install it with `{sys.executable} -m pip install matplotlib`, or use --format html.",
        ) from None
    return png.render(summary)
