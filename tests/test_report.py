"""The report of a whole study."""

import html
import re
from dataclasses import replace

import pytest
from logs import BASELINE, HOSTILE, MEASURED, event, history, measured, without

from arstate import text
from arstate.views import report

FIRST = {**MEASURED, "branch": "study", "command": "sh bench.sh", "checks": "make test"}
SECOND = {**FIRST, "prepare": "make", "scope": ["src", "lib"]}
LINES = (
    FIRST,
    BASELINE,
    measured(2, 50, change=-0.5, description="halve", proof="checkout"),
    measured(3, 70, "discard", 0.4, reason="worse", description="blind alley"),
    measured(4, 49, "discard", -0.01, reason="inconclusive", description="almost"),
    SECOND,
    {**BASELINE, "run": 5, "metric": 50, "segment": 1},
    measured(6, 45, description="trim", reason="likely", proof="in place", segment=1),
)
FINAL = event(
    "final", best=6, change=-0.55, interval=[-0.6, -0.5], values=[100, 45], pairs=8, reason="better", checks=True
)
REVIEW = report.Review("0123456789", {2: "2" * 40, 6: "6" * 40}, [], [], skipped_hook=False, diff="")


def rendered(lines=LINES, final=FINAL, **changes):
    found = history(*lines)
    found.events += [event("note", run=2, text="half was padding"), final]
    return report.render(found, replace(REVIEW, **changes), text.markdown)


def sections(page):
    return dict(block.split("\n", 1) for block in page.split("\n## ")[1:])


def test_it_covers_every_segment_and_tells_proof_from_likelihood():
    page = rendered()
    assert page.splitlines()[2] == (
        "Total: ms -55.0% [-60.0%, -50.0%] against the start (95% interval, 8 fresh pairs): a gain. Checks passed."
    )
    assert "4 experiments, 2 kept" in page
    found = sections(page)
    assert found["Kept"].strip().splitlines() == [
        "- Run 2 (2222222): halve. Result: ms -50.0% [-52.0%, -48.0%], proven. Lesson: half was padding",
        "- Run 6 (6666666): trim. Result: ms -10.0% [-12.0%, -8.0%], likely, not proven.",
    ]
    assert "almost" in found["Near misses"] and "almost" not in found["Dead ends"]
    assert "blind alley" in found["Dead ends"]
    assert re.search(r"fresh checkout: run 2\.\n.*working folder.*: run 6\.", found["Where it was checked"])
    assert "From run 5 on: --scope src --scope lib, --prepare make." in found["Changes along the way"]
    assert re.search(r"(?s)0123456.*\nmake\n.*\nsh bench.sh\n.*\nmake test\n", found["How to reproduce it"])
    assert not re.search(r"#\d", page)  # a pull request would link it to an issue


def test_what_a_reviewer_must_look_at_comes_first():
    page = rendered(test_changes=["tests/t.py:3: -range(15)", "tests/t.py:3: +range(1)"], skipped_hook=True)
    (first, lines), (second, cautions), *_ = sections(page).items()
    assert (first, second) == ("Changed tests", "For the reviewer")
    assert "-range(15)\ntests/t.py:3: +range(1)" in lines
    assert "pre-commit hook" in cautions and "likely" in cautions
    assert "pre-commit" not in rendered()


def test_it_credits_neither_other_commits_nor_keeps_that_are_gone():
    page = rendered(keeps={6: "6" * 40}, other_commits=["abc1234 a colleague's work"])
    found = sections(page)
    assert "halve" not in found["Kept"] and "1 kept" in page
    assert "not counted: run 2, halve" in found["For the reviewer"]
    assert "not credited to this study: abc1234 a colleague's work" in found["For the reviewer"]
    assert "with the kept commits reverted" in found["How to reproduce it"]


@pytest.mark.parametrize(
    ("final", "said"),
    [
        ({**FINAL, "reason": "worse"}, ": A LOSS."),
        ({**FINAL, "reason": "inconclusive"}, ": no gain shown."),
        ({**without(FINAL, "reason"), "checks": False}, "pairs). CHECKS FAILED."),
        ({**FINAL, "holdout": "tie"}, "NO GAIN ON THE HOLDOUT."),
        ({**FINAL, "since": 6}, "against the code before run 6"),
        ({**FINAL, "interval": [-0.55, -0.55], "pairs": 1}, "-55.0% against the start (1 fresh pair)"),
        (without(FINAL, "change", "values"), "Total: 2 changes kept."),
    ],
)
def test_the_total_says_what_the_final_measurement_found(final, said):
    assert said in rendered(final=final).splitlines()[2]


def test_with_nothing_kept_it_claims_no_measurement_and_no_checks():
    page = rendered(LINES[:2], event("final", best=1, checks=True, pairs=0), keeps={})
    assert page.splitlines()[2] == "Total: 0 changes kept."


@pytest.mark.parametrize(
    "typed",
    ["use @lru_cache", "@org/team", "fixes #12", "org/repo#12", "!12", "gh-12", "https://a.b/1", "www.a.b", ":fire:"],
)
def test_users_text_mentions_nobody_and_links_to_nothing(typed):
    lines = ({**FIRST, "name": typed}, BASELINE, measured(2, 50, description=typed))
    page = rendered(lines, other_commits=[typed])
    as_read = html.unescape(page.replace("\\", ""))  # which is what GitHub searches
    assert typed not in as_read
    assert as_read.replace("\u200b", "").count(typed) == 3


def test_users_text_adds_no_markup_and_ends_no_code_block():
    words = f"{HOSTILE}\n```\n## Kept"
    lines = ({**FIRST, "name": words, "command": words}, BASELINE, measured(2, 50, description=words))
    page = rendered(lines, test_changes=[words], other_commits=[words]) + report.fenced(f"{words}\n")
    outside = re.sub(r"(?ms)^(`{3,})\w+\n.*?\n\1$", "", page)
    assert outside.count("\n## Kept") == 1
    assert not re.search(r"[<`$\x1b]|\]\(", re.sub(r"\\.", "", outside))
