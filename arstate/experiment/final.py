"""The last word: baseline against best on fresh executions, free of the luck by which the keeps were chosen."""

from __future__ import annotations

import os

from arstate import files, layout, session, text
from arstate.errors import Refused
from arstate.experiment import guard, journal, kinds, launch, snapshot, stock
from arstate.experiment.job import Outcome
from arstate.experiment.lab import Lab
from arstate.experiment.survey import Edits, survey
from arstate.log import writer
from arstate.log.model import Run
from arstate.views import report


def finalize(lab: Lab) -> tuple[str, str]:
    """Measure, record and write the report. Returns it as a terminal shows it, and the diff."""
    status = lab.repo.status()
    edits = survey(lab, status, guard.position(lab, status))
    guard.permit(lab, edits._replace(outside=edits.outside & status.changed))
    if edits.candidate:
        mend = "`arstate run` them, or `arstate discard` them, first."
        raise Refused(f"there are pending edits: {text.listed(sorted(edits.candidate))}.", mend)
    baselines = [run for run in lab.history.current.keeps if not run.is_experiment]
    outcome = _compare(lab, edits, since := baselines[0])
    if outcome["reason"] == "void" and baselines[1:]:  # the old code may not run under what `on` has taken in
        outcome = _compare(lab, edits, since := baselines[-1])
    if outcome["status"] == "crash" or outcome["reason"] == "void":
        problem = f"the final measurement failed: {outcome['detail']}."
        raise Refused(problem, "Mend that, and run `arstate finalize` again.")
    first = baselines[0].record["commit"]
    event: Outcome = {key: outcome[key] for key in ("change", "interval", "absolute", "holdout") if key in outcome}
    event |= {"type": "final", "best": lab.best.number, "checks": outcome["status"] != "checks_failed"}
    event["pairs"] = len(outcome.get("samples", {}).get("candidate", ()))
    event |= {"since": since.number} if since is not baselines[0] else {}
    with session.writing(lab.folder, repo=lab.repo) as history:
        writer.append_event(lab.folder, history, event)
    lab.history = history
    # Where checks alone decide, the guards have let tests grow and nothing else.
    tests = [
        path
        for path in lab.repo.changes(first, edits.head)
        if kinds.TEST.search(path) and not lab.config.get("no_metric")
    ]
    diff = lab.repo.diff(first, edits.head)
    page = report.render(history, event, tests, text.prose) + report.fenced(diff)
    files.write(report_path(lab.folder), page.encode(errors="replace"))
    return report.render(history, event, tests, text.plain), diff


def _compare(lab: Lab, edits: Edits, since: Run) -> Outcome:
    """Both sides get today's yardstick, whatever the user has committed to it since."""
    changed, config = lab.repo.changes(since.record["commit"], edits.head), lab.config
    in_scope, protected = lab.repo.matching(changed, edits.head, config["scope"], stock.protected_specs(config))
    paths = sorted(stock.relevant(lab, in_scope - protected))
    lab.sides(paths).capture("candidate")
    snapshot.add_side(lab, "baseline", lab.repo.entries(since.record["commit"], paths))
    with journal.kept(lab, edits.head, paths, "finalize"):
        return guard.undisturbed(lab, edits, paths, launch.conduct(lab.job("confirm", paths, reference="baseline")))


def stands(lab: Lab) -> bool:
    """Whether today's best has been through `finalize`, and passed its checks there."""
    last: Outcome = next((event for event in reversed(lab.history.events) if event["type"] == "final"), {})
    return last.get("best") == lab.best.number and bool(last["checks"])


def report_path(folder: str, kind: str = "md") -> str:
    return os.path.join(folder, layout.PRIVATE, f"report.{kind}")
