"""The last word: baseline against best on fresh executions, free of the luck by which the keeps were chosen."""

from __future__ import annotations

import os

from arstate import files, layout, session, text
from arstate.errors import Refused
from arstate.experiment import guard, journal, launch, snapshot, stock
from arstate.experiment.lab import Lab
from arstate.experiment.trial import Outcome
from arstate.log import writer
from arstate.views import report


def finalize(lab: Lab) -> tuple[str, str]:
    """Measure, record and write the report. Returns it as a terminal shows it, and the diff."""
    status = lab.repo.status()
    edits = guard.survey(lab, status, guard.position(lab, status))
    guard.permit(lab, edits._replace(outside=edits.outside & status.changed))
    if edits.candidate & (status.new | status.changed):
        mend = "`arstate run` them, or `arstate discard` them, first."
        raise Refused(f"there are pending edits: {text.listed(sorted(edits.candidate))}.", mend)
    first = lab.history.current.runs[0].record["commit"]
    changed = lab.repo.changes(first, edits.head)
    # Both sides get today's yardstick, whatever the user has committed to it since.
    in_scope, protected = lab.repo.matching(changed, edits.head, lab.config["scope"], stock.protected_specs(lab.config))
    paths = sorted(stock.relevant(lab, in_scope - protected))
    lab.sides(paths).capture("candidate")
    snapshot.add_side(lab, "baseline", lab.repo.entries(first, paths))
    with journal.kept(lab, edits.head, paths, "finalize"):
        outcome = launch.conduct(lab.job("confirm", paths, reference="baseline"))
        disturbed = guard.disturbance(lab, edits, paths)
    if disturbed or outcome["status"] == "crash" or outcome["reason"] == "void":
        problem = f"the final measurement failed: {disturbed or outcome['detail']}."
        raise Refused(problem, "Mend that, and run `arstate finalize` again.")
    event: Outcome = {key: outcome[key] for key in ("change", "interval", "absolute", "holdout") if key in outcome}
    event |= {"type": "final", "best": lab.best.number, "checks": outcome["status"] != "checks_failed"}
    event["pairs"] = len(outcome.get("samples", {}).get("candidate", ()))
    with session.writing(lab.folder, repo=lab.repo) as history:
        writer.append_event(lab.folder, history, event)
    lab.history = history
    # Where checks alone decide, the guards have let tests grow and nothing else.
    tests = [path for path in changed if guard.TEST_FILE.search(path) and not lab.config.get("no_metric")]
    diff = lab.repo.diff(first, edits.head)
    page = report.render(history, event, tests, text.prose) + report.fenced(diff)
    files.write(report_path(lab.folder), page.encode(errors="replace"))
    return report.render(history, event, tests, text.plain), diff


def stands(lab: Lab) -> bool:
    """Whether today's best has been through `finalize`, and passed its checks there."""
    last: Outcome = next((event for event in reversed(lab.history.events) if event["type"] == "final"), {})
    return last.get("best") == lab.best.number and bool(last["checks"])


def report_path(folder: str, kind: str = "md") -> str:
    return os.path.join(folder, layout.PRIVATE, f"report.{kind}")
