"""Measure the code as it stands, to begin a segment (`init`) or to take in the user's changes (`on`)."""

from __future__ import annotations

import math
import os
import re
import shlex
import time
from typing import Any

from arstate import layout, text, verdict
from arstate.errors import Refused
from arstate.experiment import guard, journal, launch, snapshot, stock, trial
from arstate.experiment.lab import Lab
from arstate.git import Status
from arstate.log.model import Run
from arstate.measure.metrics import Bound
from arstate.mirror import Mirror

_MENDS = {
    "checks": "Mend --checks, or the code, so that they pass before any experiment.",
    "no_metric": "Make it print that line, or name what it prints with --metric, --pattern or --clock.",
    "timeout": "Give a longer --timeout, or less work.",
}


def begin(lab: Lab, config: dict[str, Any]) -> list[str]:
    """Start a segment with these settings. Returns the files that may be edited."""
    repo, earlier, status = lab.repo, lab.history.current, lab.repo.status()
    if status.head is None:
        raise Refused("this repository has no commit yet.", "Commit the code first.")
    if unfinished := repo.unfinished():
        raise Refused(f"a {unfinished} is in progress.", "Finish it first.")
    ours = next((segment.config for segment in reversed(lab.history.segments) if segment.measured), {})
    taken_over = any(not (run.measured or run.record.get("reported")) for run in earlier.runs)
    stays = status.branch and (taken_over or status.branch == ours.get("branch"))
    lab.config = config
    config["session"] = ours.get("session") or time.strftime("%Y%m%d-") + os.urandom(3).hex()
    config["branch"] = status.branch if stays else _new_branch(lab, config["name"])
    lab.state = {"outputs": lab.state.get("outputs", []) if ours else []}
    config["named_files"] = stock.named_files(lab, status.head)
    editable = _editable(lab)
    mend = "`arstate run` or `arstate discard` them first." if ours else "Commit or stash them first."
    guard.require_clean(lab, status, status.head, mend)
    with journal.announced(lab, "baseline"):
        outcome = _measure(lab, status, "baseline")
        for bound in map(Bound.parse, config.get("limit", [])):
            if bound.name not in outcome["metrics"]:
                mend = f"Make it print `METRIC {bound.name}=NUMBER`, beside the primary metric."
                raise Refused(f"--limit names {bound.name}, which is no secondary metric of the benchmark.", mend)
        config["started"] = int(time.time())
        repo.exclude(layout.SESSION_FILES)
        if not stays:
            repo.start_branch(config["branch"], status.head)
        Mirror(repo).follow(config["session"])
        _record(lab, status.head, "baseline", outcome, config)
    return sorted(set(editable) - set(lab.state["outputs"]))


def resume(lab: Lab) -> tuple[list[str], Run | None]:
    """Take stock anew. Returns what was taken in, and the run that measured the best again."""
    status, old = lab.repo.status(), lab.state
    head, best = guard.position(lab, status, moved_ok=True), lab.best.record["commit"]
    guard.require_clean(
        lab, status, head, "If they are yours, `arstate run` or `arstate discard` them; the user's must be committed."
    )
    lab.state = {"outputs": old.get("outputs", []), "since": old.get("since")}
    stock.take(lab, status)
    took_in = []
    if not head.startswith(best):
        took_in += [f"commit {line}" for line in lab.repo.subjects(f"{best}..{head}")] or [f"HEAD moved to {head[:7]}"]
    for kind, label in (("guarded", "protected file"), ("users", "the user's file")):
        now, then = lab.state[kind], old.get(kind, lab.state[kind])
        paths = {*stock.differing(lab.folder, then), *(now.keys() - then.keys())} - {
            *(lab.state["guarded"] if kind == "users" else ())
        }
        took_in += [f"{label} {path}" for path in sorted(paths)[:50]]
    if old.get("since") != lab.latest("since"):
        took_in.append("the files of this checkout")
    elif old.get("doubt") and not took_in:
        took_in.append("changes to files that git ignores")
    run = None
    if took_in:
        with journal.announced(lab, "measuring the best again"):
            outcome = _measure(lab, status, "best") | {"reason": "took_in"}
            outcome |= lab.total(lab.best, outcome)
            lab.repo.exclude(layout.SESSION_FILES)
            Mirror(lab.repo).follow(lab.config["session"])
            run = _record(lab, head, f"took in {text.listed(took_in, 2000)}", outcome)
    else:
        lab.state["surroundings"] = old.get("surroundings")
        lab.save()
    return took_in, run


def _new_branch(lab: Lab, goal: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", goal.lower()))[:40].strip("-") or "session"
    name = first = f"autoresearch/{words}-{time.strftime('%Y%m%d')}"
    taken = {ref.removeprefix("refs/heads/") for ref, _ in lab.repo.refs("refs/heads/autoresearch")}
    if "autoresearch" in taken:  # git cannot have both that branch and branches below it
        name = first = first.replace("/", "-")
        taken = {ref.removeprefix("refs/heads/") for ref, _ in lab.repo.refs("refs/heads/autoresearch-*")}
    serial = 1
    while name in taken:
        serial += 1
        name = f"{first}-{serial}"
    return name


def _editable(lab: Lab) -> list[str]:
    scope, protected = lab.config["scope"], stock.protected_specs(lab.config)
    tracked = stock.relevant(lab, lab.repo.tracked(scope))
    if outside := [path for path in tracked if path.startswith("../")]:
        raise Refused(f"--scope reaches outside this folder, to {text.plain(outside[0])}.", "Run `init` higher up.")
    if not tracked:
        mend = "Name files that are committed, relative to the session's folder."
        raise Refused(f"--scope {text.listed(scope)} matches no tracked file.", mend)
    editable = tracked - set(lab.repo.tracked(protected) if protected else ())
    if not editable:
        mend = "A file that a command names is editable only if --scope names that very file."
        raise Refused(f"all that --scope matches is protected: {text.listed(sorted(tracked))}.", mend)
    return sorted(editable)


def _measure(lab: Lab, status: Status, name: str) -> dict[str, Any]:
    """Take stock, measure HEAD, and learn which files are outputs."""
    assert status.head
    lab.repo.refresh()
    stock.take(lab, status)
    stamps = {
        path: stock.fingerprint(lab.folder, path) for path in lab.state["users"].keys() | lab.state["guarded"].keys()
    }
    outcome = launch.conduct(lab.job("baseline", []))
    if outcome["status"] != "keep":
        tail = text.tail(outcome["output"])
        problem = f"the {name} cannot be measured: {outcome['detail']}." + f"\n{tail}" * bool(tail)
        raise Refused(problem, _MENDS.get(outcome["reason"], "Mend the command so that it runs here."))
    after = lab.repo.status()
    rewritten = stock.relevant(lab, after.changed - status.changed)
    [editable] = lab.repo.matching(rewritten, status.head, lab.config["scope"])
    if code := sorted(path for path in editable if stock.SOURCE.fullmatch(path) or path in lab.config["scope"]):
        raise Refused(
            f"{text.listed(code)} is in the scope, and was rewritten while the {name} was measured.",
            f"Commit it as it is now; or, if it is generated, add --scope {shlex.quote(':!' + code[0])}.",
            "No session was changed.",
        )
    if after.head != status.head:
        raise Refused(f"HEAD moved while the {name} was measured.", "Try again.")
    created = (after.new - status.new) | (stock.unwatched(lab) - stamps.keys())
    stock.add_outputs(lab, {*rewritten, *created, *stock.differing(lab.folder, stamps)})
    lab.state |= {"ignored": sorted(status.ignored | after.ignored), "surroundings": stock.surroundings(lab, after)}
    return {key: value for key, value in outcome.items() if key != "change"} | {
        "shell_timeout": _longest(lab.config, outcome)
    }


def _longest(config: dict[str, Any], outcome: dict[str, Any]) -> int:
    """The seconds that one experiment may take, going by this baseline."""
    seen = outcome["observed"]
    total = 1.5 * (seen.get("checks", 0) + seen.get("prepare", 0)) * (2 if config.get("no_metric") else 1)
    for what, noise in (("command", "noise"), ("holdout", "holdout_noise")):
        if what in seen:
            each = 1.2 * (seen[what] + seen.get("prepare", 0))
            repeats = config.get("measure_for", trial.DEFAULT_MEASURE_FOR) + 2 * each
            total += max(repeats, verdict.most_executions(outcome[noise]) * each)
    hang = max(trial.time_limit(config, seen, what) or 0 for what in ("command", "checks") if what in seen)
    return 30 * math.ceil((max(total, hang) + 10) / 30)


def _record(
    lab: Lab, head: str, description: str, outcome: dict[str, Any], config: dict[str, Any] | None = None
) -> Run:
    marked = snapshot.commit(lab, head, {}, {}, description)._replace(commit=head)  # its ref keeps HEAD from git's gc
    lab.state["since"] = marked.attempt
    stock.keep_copies(lab)
    lab.save()
    run = journal.append(lab, journal.result(lab, marked, description, outcome | {"since": marked.attempt}), config)
    journal.retain_out(lab)
    return run
