"""What an agent reads: the verdict's line, the brief of `status`, and the longer brief of `loop`."""

import pytest
from logs import BASELINE, MEASURED, call, event, history, measured, write, write_events

from arstate.log import progress
from arstate.views import brief, result


def missed(run, change, **more):
    return measured(run, 100, "discard", change, reason="inconclusive", **more)


def test_a_line_gives_the_evidence_and_cites_earlier_runs():
    samples = {"best": [100, 101, 99], "candidate": [90, 91, 89]}
    found = history(MEASURED, measured(9, 90, reason="likely", samples=samples, repeats=4, undoes=[2]))
    assert result.line(found.current, found.runs[0]) == (
        "#9 keep (likely)  ms 90 ms, -10.0% [-12.0%, -8.0%], 3 pairs, not proven, the same change as #4, undoes #2,"
        " commit abc1234"
    )


@pytest.mark.parametrize(("direction", "near", "wrong_way"), [("lower", 2, 3), ("higher", 3, 2)])
def test_a_near_miss_is_no_dead_end_and_nor_is_a_run_that_was_never_judged(direction, near, wrong_way):
    runs = [missed(2, -0.01), missed(3, 0.01), measured(4, 99, "discard", reason="void"), measured(5, 0, "crash")]
    found = history({**MEASURED, "bestDirection": direction}, BASELINE, *runs)
    numbers = [[run.number for run in runs] for runs in result.not_kept(found.segments)]
    assert numbers == [[near], [5, wrong_way]]


def test_the_brief_offers_the_near_misses_that_no_keep_has_taken_up(tmp_path):
    runs = [missed(2, -0.01), missed(3, -0.01, retries=[2]), measured(4, 90, retries=[3])]
    write(
        tmp_path,
        MEASURED,
        BASELINE,
        *runs,
        *(missed(n, -0.01) for n in (5, 6)),
        *(missed(n, 0.1) for n in range(7, 12)),
    )
    shown = call(tmp_path, "status")
    assert "`arstate retry 5 6`" in shown
    assert [line for line in shown.splitlines() if line.startswith("dead end")] == ["dead end #7: idea 7"]


def test_after_an_interrupted_step_the_brief_says_what_finishes_it(tmp_path):
    write(tmp_path, MEASURED, BASELINE)
    write_events(tmp_path)
    (tmp_path / ".autoresearch/running.json").write_text("{}")
    assert "`arstate on` finishes it" in call(tmp_path, "status")


def test_the_brief_stays_under_two_kilobytes(tmp_path):
    long = "é" * 900
    many = [f"{long}{n}" for n in range(40)]
    texts = dict.fromkeys(("name", "metricName", "metricUnit", "command", "checks", "holdout", "same"), long)
    header = {**MEASURED, **texts, "scope": many, "protect": many, "limit": many}
    runs = [measured(n, 99, "discard", description=long, reason=long) for n in range(2, 501)]
    write(tmp_path, header, BASELINE, *runs, b"bad\n" * 50)
    write_events(tmp_path, event("note", run=500, text=long))
    (tmp_path / ".autoresearch-off").write_text(long)
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/worklog.md").write_text("".join(f"### Run {n}:\n" for n in range(900)))
    shown = call(tmp_path, "status")
    assert len(shown.encode()) < 2000 and "#500" in shown and "next:" in shown


@pytest.mark.parametrize("keeps", [3, 40])
def test_an_agent_of_loop_learns_of_every_keep_the_near_misses_the_lessons_and_the_dead_ends(tmp_path, keeps):
    words = "hoist the compiled regular expression out of the tokenizer's inner loop, and reuse its buffer"
    kept = [measured(n, 90, description=words, metrics={"mb": n}) for n in range(3, 3 + keeps)]
    worse = [measured(n, 99, "discard", 0.1, reason="worse", description=words) for n in range(100, 400)]
    found = history(MEASURED, BASELINE, missed(2, -0.01), *kept, *worse)
    found.events += [event("note", run=n, text=words) for n in range(300, 400)]
    shown = brief.for_loop(found, progress.of(tmp_path, found))
    sections = {block.split()[0].rstrip(","): block for block in shown.split("\n\n")}
    assert len(shown.encode()) < 6000
    assert f"other metrics: mb {2 + keeps}" in shown
    assert sections["Kept"].count("\n#") == keeps
    assert "#2 " in sections["Near"] and "#399 " in sections["Recent"]
    assert "#399:" in sections["Lessons"] and "#393 discard (worse)" in sections["Dead"]
