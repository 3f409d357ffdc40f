"""Small logs, as another tool or a model would write them, and the commands that work on a log alone."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from arstate.cli import main
from arstate.log import reader

HOSTILE = '=HYPERLINK("x") <script>document.title=1</script> <img src=x> | *a* [b](c) $\\frac{ \x1b[2J\x07\ttab\nnext'


def config(**more):
    return {"type": "config", "name": "goal", "metricName": "ms", "metricUnit": "ms", "bestDirection": "lower", **more}


def result(run, metric, status="keep", **more):
    core = {"run": run, "commit": "abc1234", "metric": metric, "metrics": {}, "status": status}
    return {**core, "description": f"idea {run}", "timestamp": 1773444368, "segment": 0, **more}


def measured(run, metric, status="keep", change=-0.1, **more):
    evidence = {"tree": "f" * 40, "reason": "better", "change": change, "interval": [change - 0.02, change + 0.02]}
    return result(run, metric, status, **{**evidence, **more})


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


def encode(*lines):
    """A record becomes a line; bytes are taken as they are."""
    return b"".join(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n" for line in lines)


def history(*lines):
    return reader.parse(encode(*lines))


def write(folder, *lines):
    (folder / "autoresearch.jsonl").write_bytes(encode(*lines))
    return folder / "autoresearch.jsonl"


def write_events(folder, *events):
    (folder / ".autoresearch").mkdir(exist_ok=True)
    (folder / ".autoresearch/events.jsonl").write_bytes(encode(*events))


def event(kind, **more):
    return {"type": kind, "segment": 0, **more}


def call(folder, *words, code=0):
    """Run a command in this process, which is many times quicker than in its own. Returns all that it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    start = os.getcwd()
    argv = ["arstate", "-C", str(folder), *map(str, words)]
    try:
        with mock.patch("sys.argv", argv), redirect_stdout(printed), redirect_stderr(printed):
            returned = main()
    finally:
        os.chdir(start)
    printed.seek(0)
    said = printed.read()
    assert returned == code, said
    return said


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


MEASURED = config(session="s", scope=["src"])
BASELINE = without(measured(1, 100, reason="baseline"), "change", "interval")
PLAIN = (config(), result(1, 100), result(2, 90), result(3, 95, "discard"))
