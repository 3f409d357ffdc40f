"""The report of `finalize`, in Markdown."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from arstate import text
from arstate.log.model import History, Run
from arstate.views import verdict

MAX_DEAD_ENDS = 30


def total(history: History, final: dict[str, Any]) -> str:
    segment = history.current
    if "change" not in final:
        said = f"{text.count(sum(run.is_experiment for run in segment.keeps), 'change')} kept"
    else:
        low, high = final["interval"]
        gained, lost = (low > 0, high < 0) if segment.direction == "higher" else (high < 0, low > 0)
        how = ("the same in each of " if low == high else "95% interval, ") + text.count(final["pairs"], "fresh pair")
        change = text.change(final["change"], (low, high), not final.get("absolute"))
        word = "a gain" if gained else "A LOSS" if lost else "no gain shown"
        start = f"run {final['since']}, since the baseline no longer runs" if "since" in final else "the baseline"
        said = f"{text.plain(segment.metric, 60)} {change} against {start} ({how}): {word}"
    checks = "No checks" if "checks" not in segment.config else "Checks passed" if final["checks"] else "CHECKS FAILED"
    holdout = {None: "", "better": " The holdout gained too."}.get(final.get("holdout"), " NO GAIN ON THE HOLDOUT.")
    return f"Total: {said}. {checks}.{holdout}"


def render(history: History, final: dict[str, Any], edited_tests: list[str], show: Callable[[str], str]) -> str:
    """`show` makes a line safe: `text.prose` for a file, `text.plain` for a terminal."""
    segment, notes = history.current, history.notes()
    experiments = [run for run in segment.runs if run.measured and run.is_experiment]

    def entry(run: Run) -> str:
        evidence = " ".join(filter(None, (verdict.label(run), verdict.change(run), run.commit[:7])))
        lessons = "".join(f" Lesson: {text.plain(lesson, 200)}" for lesson in notes.get(run.number, []))
        parts = (f"#{part.number} {text.plain(part.description, 100)}" for part in built_on(run))
        basis = f" Built on {listed}." if (listed := "; ".join(parts)) else ""
        basis += f" Proven by {run.record['proves']}." if run.reason == "proven" else ""
        return f"{evidence}: {text.plain(run.description, 200).rstrip('.')}.{basis}{lessons}"

    def built_on(run: Run) -> list[Run]:
        """The earlier runs that `retry` brought into a keep, directly or through each other."""
        wanted, parts = set(run.record.get("retries", ())) if run.status == "keep" else set(), []
        for earlier in reversed(experiments) if wanted else ():
            if earlier.number in wanted:
                wanted.update(earlier.record.get("retries", ()))
                parts.append(earlier)
        return parts[::-1]

    revived = {part.number for run in segment.keeps for part in built_on(run)}
    dead = [entry(run) for run in experiments if run.status != "keep" and run.number not in revived]
    moved = [
        f"Segment {later.index} began at run {later.runs[0].number}{_differences(earlier.config, later.config)}."
        for earlier, later in zip(history.segments, history.segments[1:], strict=False)
        if later.runs
    ]
    resumes = (event for event in history.events if event["type"] == "resume" and event["took_in"])
    moved += [f"`on` took in {text.listed(event['took_in'], 2000)}." for event in resumes]
    moved += [f"Tests were edited: {text.listed(edited_tests, 600)}."] * bool(edited_tests)
    sections = {
        "Kept": [entry(run) for run in experiments if run.status == "keep"],
        "Dead ends": [f"{len(dead) - MAX_DEAD_ENDS} earlier ones: see the worklog."] * (len(dead) > MAX_DEAD_ENDS)
        + dead[-MAX_DEAD_ENDS:],
        "Changes to the yardstick": moved,
    }
    lines = [f"# {show(text.plain(segment.goal, 200))}", "", show(total(history, final))]
    lines += [show(f"Branch {segment.config['branch']}, {text.count(len(experiments), 'experiment')}.")]
    if (first := segment.baseline) and (best := segment.best) and first.metric is not None and best.metric is not None:
        values = (text.number(value, segment.unit) for value in (first.metric, best.metric))
        lines.append(show("Baseline {} and best {}, as measured at the time.".format(*values)))
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {show(item)}" for item in items or ["None."])]
    return "\n".join(lines) + "\n"


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    keys = sorted(key for key in {*old, *new} - {"started", "session", "branch"} if old.get(key) != new.get(key))
    return f", with another {text.listed(keys)}" if keys else ""


def fenced(diff: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", diff))])
    return f"\n## Diff\n\n{fence}diff\n{diff}{fence}\n"
