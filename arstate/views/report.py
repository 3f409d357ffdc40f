"""The report of a whole study, in Markdown that can be pasted as the text of a pull request.

It says "run 7" and not "#7", which would link to an issue there.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from arstate import layout, text
from arstate.log import config
from arstate.log.model import Final, History, Run, Segment
from arstate.views import result

MAX_LISTED = 30
MAX_TEST_LINES = 300

_OUTCOMES = {"better": ": a gain", "worse": ": A LOSS", "": ""}  # there is no reason if the checks failed
_EVIDENCE = {
    "better": "proven",
    "likely": "likely, not proven",
    "no_worse": "a simplification that is no worse",
    "passed": "the checks pass",
}
_PROOFS = {
    "checkout": "Built and checked from the commit alone, in a fresh checkout",
    "in place": "Checked only in the working folder, where files that are in no commit may have helped",
}


@dataclass(frozen=True)
class Review:
    """What git knows of the study."""

    start: str  # the commit at which it began
    keeps: dict[int, str]  # each keep's commit on the branch now, by run; a keep that is not here is gone from it
    other_commits: list[str]  # "hash subject" of the user's and upstream's commits on the branch
    test_changes: list[str]  # the changed lines of tests that no guard can judge
    skipped_hook: bool  # whether the repository has a pre-commit hook
    diff: str


def render(history: History, review: Review, escape: Callable[[str], str]) -> str:
    """Without the diff. `escape` makes a line safe: `text.markdown` for a file, `text.plain` for a terminal."""
    segment = history.study[-1]
    final = history.finals()[-1]
    keeps = [run for part in history.study for run in result.kept(part)]
    present = [run for run in keeps if run.number in review.keeps]
    near, dead = result.not_kept(history.study)
    notes = history.notes()

    def entries(runs: list[Run]) -> list[str]:
        return [_entry(history, run, review, notes.get(run.number, [])) for run in runs]

    lines = [f"# {escape(text.plain(segment.goal, 200))}", "", escape(_total(segment, final, len(present)))]
    lines += ["", escape(_overview(history, review, final, present))]
    if review.test_changes:
        lines += ["", "## Changed tests", "", "No guard can tell whether these lines weaken the tests. Read them.", ""]
        lines.append(_fence("text", [text.plain(line, 200) for line in _first(review.test_changes, MAX_TEST_LINES)]))
    sections = {
        "For the reviewer": list(_cautions(review, keeps)),
        "Kept": entries(present) or ["Nothing."],
        "Where it was checked": list(_proofs(present)),
        "Near misses": _first(entries(near)),
        "Dead ends": _first(entries(dead)),
        "Changes along the way": list(_changes(history)),
    }
    for title, items in sections.items():
        if items:
            lines += ["", f"## {title}", "", *(f"- {escape(item)}" for item in items)]
    return "\n".join([*lines, "", "## How to reproduce it", "", *_reproduction(segment, review, escape)]) + "\n"


def fenced(diff: str) -> str:
    return "\n## Diff\n\n" + _fence("diff", [diff.removesuffix("\n")]) + "\n"


def _fence(language: str, lines: list[str]) -> str:
    """A code block that no backticks inside it can end."""
    content = "\n".join(lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"


def _first(items: list[str], most: int = MAX_LISTED) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"... and {len(items) - most} more."]


def _total(segment: Segment, final: Final, kept: int) -> str:
    sentences = [f"Total: {text.count(kept, 'change')} kept."]
    if final.change is not None:
        change = text.change(final.change, final.interval, final.relative)
        start = f"the code before run {final.since} (older keeps could not be undone)" if final.since else "the start"
        how = "95% interval, " if len(set(final.interval)) == 2 else ""
        how += text.count(final.pairs, "fresh pair")
        undecided = ": no gain shown" if final.interval else ": too few pairs to prove it"
        outcome = _OUTCOMES.get(final.reason, undecided)
        sentences = [f"Total: {text.plain(segment.metric, 60)} {change} against {start} ({how}){outcome}."]
    if final.checks is None:
        sentences.append("Not measured: a later commit has rewritten the lines of the last keep.")
    elif not segment.config.checks:
        sentences.append("No checks.")
    elif kept:  # with nothing kept, nothing is run
        sentences.append("Checks passed." if final.checks else "CHECKS FAILED.")
    if final.holdout:
        sentences.append("The holdout gained too." if final.holdout == "better" else "NO GAIN ON THE HOLDOUT.")
    return " ".join(sentences)


def _overview(history: History, review: Review, final: Final, present: list[Run]) -> str:
    segment = history.study[-1]
    experiments = sum(run.is_experiment for part in history.study for run in part.runs)
    said = f"{text.count(experiments, 'experiment')}, {len(present)} kept, "
    said += f"on branch {segment.config.branch} from commit {review.start[:7]}."
    if final.values:
        start, best = (text.number(value, segment.unit) for value in final.values)
        return f"{start} without the keeps and {best} with them, both measured afresh. {said}"
    return said


def _entry(history: History, run: Run, review: Review, lessons: list[str]) -> str:
    commit = f" ({review.keeps[run.number][:7]})" if run.number in review.keeps else ""
    evidence = result.status(run)
    if run.status == "keep":
        evidence = _EVIDENCE.get(run.reason, run.reason)
    if run.reason == "proven":
        evidence = f"proven by the test {text.plain(run.record.get('proves'), 100)}"
    if change := result.change(run):
        evidence = f"{history.segments[run.segment].metric} {change}, {evidence}"
    sentences = [f"Run {run.number}{commit}: {text.plain(run.description, 200).rstrip('.')}. Result: {evidence}."]
    for verb, key in (("Built on", "retries"), ("Undoes", "undoes")):
        for earlier in filter(None, map(history.find, run.cited(key))):
            sentences.append(f"{verb} run {earlier.number} ({text.plain(earlier.description, 100)}).")
    return " ".join([*sentences, *(f"Lesson: {text.plain(lesson, 300)}" for lesson in lessons)])


def _runs(runs: list[Run]) -> str:
    noun = "run" if len(runs) == 1 else "runs"
    return f"{noun} {text.listed((run.number for run in runs), 600)}"


def _cautions(review: Review, keeps: list[Run]) -> Iterator[str]:
    if likely := [run for run in keeps if run.reason == "likely" and run.number in review.keeps]:
        yield f"Kept as likely, without proof of a gain of its own: {_runs(likely)}. The total measures all together."
    if review.skipped_hook and review.keeps:
        yield "This repository's pre-commit hook did not run on the kept commits. Run it before you merge."
    for run in keeps:
        if run.number not in review.keeps:
            yield f"No longer on the branch, and not counted: run {run.number}, {text.plain(run.description, 100)}."
    if review.other_commits:
        yield f"Also on the branch, and not credited to this study: {text.listed(review.other_commits, 1500)}."


def _proofs(keeps: list[Run]) -> Iterator[str]:
    for proof, words in _PROOFS.items():
        if runs := [run for run in keeps if run.record.get("proof", "in place") == proof]:
            yield f"{words}: {_runs(runs)}."


def _changes(history: History) -> Iterator[str]:
    """Of the settings, and of the files around the code."""
    before = history.study[0].config
    for segment in history.study[1:]:
        if segment.runs and (names := segment.config.differences(before)):
            now = [" ".join(segment.config.as_flags([name])) or f"no {config.flag(name)}" for name in names]
            yield f"From run {segment.runs[0].number} on: {text.listed(now, 600)}."
        before = segment.config
    for event in history.events_of("resume"):
        if event["took_in"] and event["segment"] >= history.study[0].index:
            yield f"On resuming, the study took in {text.listed(event['took_in'], 600)}."


def _reproduction(segment: Segment, review: Review, escape: Callable[[str], str]) -> list[str]:
    settings = segment.config
    steps = {
        "install": settings.install,
        "build": settings.prepare,
        "benchmark": settings.command,
        "the same on other inputs": settings.holdout,
        "results that must not differ": settings.same,
        "checks": settings.checks,
    }
    commands = [f"# {name}\n{text.block(command)}" for name, command in steps.items() if command]
    before = "with the kept commits reverted" if review.other_commits else f"at commit {review.start[:7]}"
    advice = f"Run this on the branch, and {before}."
    if settings.clock:
        advice += f" The metric is the benchmark's {settings.clock} time."
    if settings.command:
        advice += " Give both the same number in AUTORESEARCH_SEED, and an empty folder in AUTORESEARCH_OUT."
        advice += " If the value varies, measure the two in turns."
    for script in layout.SCRIPTS:
        if script in settings.command + settings.checks:
            advice += f" The study does not commit {script}: take it from the study's folder."
    return [escape(advice), "", _fence("sh", commands)]
