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
from arstate.experiment import guard, job, journal, kinds, launch, named, sides, snapshot, stock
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
    users = stock.users(lab) if ours else None
    lab.state = {"outputs": lab.state.get("outputs", []) if ours else []}
    config["named_files"] = named.protected(lab, status.head)
    editable = _editable(lab)
    guard.require_clean(lab, status, status.head, users)
    with journal.announced(lab, "baseline"):
        if "prepare" in config or stock.relevant(lab, status.new | status.ignored):
            _touch(lab, editable)
        outcome = _measure(lab, status, "baseline")
        for bound in map(Bound.parse, config.get("limit", [])):
            if bound.name not in outcome["metrics"]:
                mend = f"Make it print `METRIC {bound.name}=NUMBER`, beside the primary metric."
                raise Refused(f"--limit names {bound.name}, which is no secondary metric of the benchmark.", mend)
        config["named_files"] = sorted(stock.relevant(lab, config["named_files"]))  # less those that proved outputs
        config["started"] = int(time.time())
        repo.exclude(layout.SESSION_FILES)
        if not stays:
            repo.start_branch(config["branch"], status.head)
        Mirror(repo).follow(config["session"])
        _record(lab, status.head, "baseline", outcome, config)
    return sorted(set(editable) - set(lab.state["outputs"]))


def resume(lab: Lab) -> tuple[list[str], Run | None]:
    """Take stock anew. Returns what was taken in; and, if the code or the yardstick has changed, the best's new run."""
    status, old = lab.repo.status(), lab.state
    head, best = guard.position(lab, status, moved_ok=True), lab.best.record["commit"]
    guard.require_clean(lab, status, head, stock.users(lab))
    stock.take(lab, status)

    def changed(kind: str) -> list[str]:
        now, then = lab.state[kind], old.get(kind, lab.state[kind])
        return sorted({*stock.differing(lab.folder, then), *(now.keys() - then.keys())})

    took_in = [f"protected file {path}" for path in changed("guarded")[:50]]
    if not head.startswith(best):
        took_in += [f"commit {line}" for line in lab.repo.subjects(f"{best}..{head}")] or [f"HEAD moved to {head[:7]}"]
    if old.get("since") != lab.latest("since"):
        took_in.append("the files of this checkout")
    theirs = [f"the user's file {path}" for path in changed("users")[:50] if path not in lab.state["guarded"]]
    if not took_in:
        lab.save()
        return theirs, None
    with journal.announced(lab, "measuring the best again"):
        outcome = _measure(lab, status, "best") | {"reason": "took_in"}
        outcome |= lab.total(lab.best, outcome)
        lab.repo.exclude(layout.SESSION_FILES)
        Mirror(lab.repo).follow(lab.config["session"])
        return took_in + theirs, _record(lab, head, f"took in {text.listed(took_in, 300)}", outcome)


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


def _touch(lab: Lab, editable: list[str]) -> None:
    """A build that is up to date writes nothing, and its products would pass for the user's files."""
    code = [path for path in editable if kinds.SOURCE.search(path) and sides.present(lab.folder, path)]
    for path in code:
        os.utime(os.path.join(lab.folder, path), ns=(time.time_ns(),) * 2, follow_symlinks=False)
    time.sleep(1 if len(code) > 1000 else 0)  # git reads again, at every status, each file as new as its index


def _measure(lab: Lab, status: Status, name: str) -> dict[str, Any]:
    """Take stock, measure HEAD, and learn which files are outputs."""
    assert status.head
    lab.repo.refresh()
    sides.drop_bytecode(lab.folder, lab.repo.tracked(lab.config["scope"]))
    stock.take(lab, status)
    stamps = {path: stock.fingerprint(lab.folder, path) for path in (*lab.state["users"], *lab.state["guarded"])}
    outcome = launch.conduct(lab.job("baseline", []))
    if outcome["status"] != "keep":
        tail = text.tail(outcome["output"])
        problem = f"the {name} cannot be measured: {outcome['detail']}." + f"\n{tail}" * bool(tail)
        raise Refused(problem, _MENDS.get(outcome["reason"], "Mend the command so that it runs here."))
    _learn(lab, status, stamps, name)
    outcome.pop("change", None)
    return outcome | {"shell_timeout": _longest(lab.config, outcome)}


def _learn(lab: Lab, before: Status, stamps: dict[str, stock.Fingerprint], name: str) -> None:
    """What the baseline wrote is output. Editable code and the yardstick's cannot be: no guard would hold for it."""
    after = lab.repo.status()
    if after.head != before.head or not before.head:
        raise Refused(f"HEAD moved while the {name} was measured.", "Try again.")
    tracked, others = stock.relevant(lab, after.changed - before.changed), set(stock.differing(lab.folder, stamps))
    editable, protected = lab.repo.matching(
        tracked, before.head, lab.config["scope"], stock.protected_specs(lab.config)
    )
    guarded = {p: found for p, found in lab.state["guarded"].items() if kinds.SOURCE.search(p)}
    guarded = {p: found for p, found in guarded.items() if p in layout.SCRIPTS or not stock.under(p, before.ignored)}
    code = {p for p in tracked if kinds.SOURCE.search(p) and (p in editable or p in protected or kinds.is_yardstick(p))}
    if code := code | (editable & set(lab.config["scope"])) | set(stock.differing(lab.folder, guarded)):
        raise Refused(
            f"{text.listed(sorted(code))} was rewritten while the {name} was measured.",
            f"Commit it as it is now, and try again; if it is generated, add --scope {shlex.quote(':!' + min(code))}.",
            "No session was changed.",
        )
    created = (after.new - before.new) | (stock.unwatched(lab) - stamps.keys())
    stock.add_outputs(lab, ((tracked | others) - after.nested - guarded.keys()) | created)
    lab.state |= {"ignored": sorted(before.ignored | after.ignored), "surroundings": stock.surroundings(lab, after)}


def _longest(config: dict[str, Any], outcome: dict[str, Any]) -> int:
    """The seconds that one experiment may take, going by this baseline."""
    seen = outcome["observed"]
    total = 1.5 * (seen.get("checks", 0) + seen.get("prepare", 0)) * (2 if config.get("no_metric") else 1)
    for what, noise in (("command", "noise"), ("holdout", "holdout_noise")):
        if what in seen:
            each = 1.2 * (seen[what] + seen.get("prepare", 0))
            repeats = config.get("measure_for", job.DEFAULT_MEASURE_FOR) + 2 * each
            total += max(repeats, verdict.most_executions(outcome[noise]) * each)
    hang = max(job.time_limit(config, seen, what) or 0 for what in ("command", "checks") if what in seen)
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
