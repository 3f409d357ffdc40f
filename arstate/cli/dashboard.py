"""`arstate dashboard`: the session for people."""

import os
import shutil
import stat
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.errors import Refused
from arstate.log import progress, reader
from arstate.session import audit, recording
from arstate.views import html, markdown, terminal, tsv
from arstate.views.summary import Summary

_FORMATS = {".txt": "text", ".md": "markdown", ".tsv": "tsv", ".html": "html", ".png": "png"}
_LATEST = 20
_MAX_EXPORTS = 200


def dashboard_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(_FORMATS.values()), help="default: by FILE's extension, else text")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to FILE, not to the screen")
    parser.add_argument("--all", action="store_true", help="in text and Markdown, every run of every segment")
    parser.add_argument("--watch", action="store_true", help="follow the session until Ctrl-C")


def dashboard_command(args: Namespace) -> None:
    folder = layout.require()
    if args.output:
        _refuse_to_overwrite(folder, args.output)
        args.format = args.format or _FORMATS.get(args.output.suffix.lower())
    elif args.format == "png" and sys.stdout.isatty():
        raise Refused("a picture cannot be shown here.", "Name a file: `arstate dashboard -o progress.png`.")
    elif args.watch and args.format not in (None, "text"):
        raise Refused(f"--watch needs a file for {args.format}.", "Name one with -o.")
    if args.watch:
        with suppress(KeyboardInterrupt):
            _watch(folder, args)
        if not args.output:
            return
        args.watch = False  # written once more below, so that a page stops reloading
    dashboard = _Dashboard(folder, args)
    if args.format == "tsv" and dashboard.summary.banner:  # a table has no place for it
        print(dashboard.summary.banner, file=sys.stderr)
    dashboard.show(dashboard.state())
    if args.output:
        print(f"wrote {text.plain(args.output)}")


def _refuse_to_overwrite(folder: Path, output: Path) -> None:
    own = {(folder / name).resolve() for name in (*layout.SESSION_FILES, layout.EVENTS) if name != layout.DASHBOARD}
    if output.resolve() in own or output.is_dir():
        raise Refused(f"{text.plain(output)} is a folder, or one of the session's own files.", "Give -o another name.")


def _watch(folder: Path, args: Namespace) -> None:
    """Draw again when the log, the state or the terminal's size changes. It must take little from the benchmark."""
    loaded = None
    while True:
        contents = [reader.read(folder / name) for name in (layout.LOG, layout.EVENTS)]
        if contents != loaded:
            loaded = contents
            dashboard = _Dashboard(folder, args)
            drawn = None
        state = "" if args.format in ("png", "tsv") else dashboard.state()
        if drawn != (state, shutil.get_terminal_size()):
            drawn = (state, shutil.get_terminal_size())
            dashboard.show(state)
        time.sleep(html.RELOAD_SECONDS / 2 if args.format == "html" else 0.5)


class _Dashboard:
    """The log as it is now, ready to be shown."""

    def __init__(self, folder: Path, args: Namespace) -> None:
        self.folder = folder
        self.args = args
        self.history = reader.load(folder)
        self.summary = Summary(self.history, audit.faults(folder, self.history))
        self.diffs = audit.diffs(folder, html.wants_diffs(self.history)) if args.format == "html" else {}
        with suppress(OSError):  # a session may be read where it cannot be written
            recording.write_dashboard(folder, self.summary)

    def state(self) -> str:
        now = progress.of(self.folder, self.history)
        lines = []
        if now.why:
            lines.append(f"{now.state}: {now.why}")
        elif now.seconds_left is not None:
            lines.append(f"active, {text.duration(round(now.seconds_left))} left")
        if running := locks.in_flight(self.folder):
            elapsed = text.duration(max(0, round(time.time() - running.started)))
            lines.append(text.plain(f"running for {elapsed} ({running.step}): {running.description}", 300))
        return "\n".join(lines)

    def show(self, state: str) -> None:
        self.summary.state = state
        content = self._render()
        if self.args.output:
            _export(self.folder, self.args.output, content)
            return
        if isinstance(content, str):
            sys.stdout.write(content)  # in the console's encoding
        else:
            sys.stdout.buffer.write(content)
        sys.stdout.flush()
        with suppress(OSError):
            written = os.fstat(sys.stdout.fileno())
            if stat.S_ISREG(written.st_mode):
                _remember_export(self.folder, f"stdout {written.st_ino}", written)

    def _render(self) -> str | bytes:
        match self.args.format:
            case "html":  # a page names its own encoding
                return html.render(self.summary, self.diffs, live=self.args.watch).encode()
            case "png":
                return _png(self.summary)
            case "tsv":
                return tsv.render(self.summary)
            case "markdown":
                return markdown.render(self.summary, self.args.all)
        return self._text()

    def _text(self) -> str:
        on_terminal = not self.args.output and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        colour = on_terminal and not os.environ.get("NO_COLOR")
        size = shutil.get_terminal_size((120, 24))
        width = size.columns or 120  # a terminal may report a size of 0
        shown = terminal.render(self.summary, width, None if self.args.all else _LATEST, colour)
        if not (on_terminal and self.args.watch):
            return shown
        excess = shown.count("\n") + 3 - (size.lines or 24)
        if excess > 0 and not self.args.all:
            count = min(_LATEST, len(self.summary.latest.rows)) - excess
            shown = terminal.render(self.summary, width, max(1, count), colour)
        return "\x1b[H\x1b[J" + shown  # from the top of a cleared screen


def _export(folder: Path, output: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if output.exists() and not output.is_file():  # a pipe or a device, which must not be replaced
        output.write_bytes(data)
        return
    output = output.resolve()
    if output.is_relative_to(folder):
        # Under --watch an experiment may look at any moment, so the file is known before it appears.
        draft = layout.private(folder, f"export-{os.getpid()}")
        draft.write_bytes(data)
        if output.exists():
            shutil.copymode(output, draft)
        _remember_export(folder, str(output), draft.stat())
        output.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(output)
    else:
        files.write(output, data, sync=False)


def _remember_export(folder: Path, name: str, written: os.stat_result) -> None:
    """So that `run` takes neither this version of the file, nor the one before it, for somebody's edit."""
    exports = files.read_json(folder / layout.EXPORTS)
    if name in exports:
        exports[f"{name}, before"] = exports.pop(name)
    exports[name] = [written.st_ino, written.st_mtime_ns]
    latest = dict(list(exports.items())[-_MAX_EXPORTS:])
    files.write_json(layout.private(folder, Path(layout.EXPORTS).name), latest, sync=False)


def _png(summary: Summary) -> bytes:
    try:
        from arstate.views import png
    except ImportError:
        raise Refused(
            "a PNG needs matplotlib, which is the extra `plot`.",
            f"Install it with `{sys.executable} -m pip install matplotlib`, or use --format html.",
        ) from None
    return png.render(summary)
