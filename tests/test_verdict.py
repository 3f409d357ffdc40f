"""The verdict's rates of error, on seeded noise. The limits are the promises of docs/verdicts.md."""

import json
import math
import random
from functools import partial
from itertools import chain, cycle, islice, repeat

import pytest
from baselines import FixedTest
from machines import drifting, gaussian, quiet, recorded, speeding_up, spiky
from sessions import FAST, SLOW, Arstate, Rig, Tally, coverage, edits, play, simulate

from arstate import verdict

SD = 0.03
# For each noisy method: the executions that fit, and the share of no-ops it may keep.
NOISY = pytest.mark.parametrize(("capacity", "allowed"), [(FAST, 0.02), (SLOW, 0.03)], ids=["paired", "slow"])
BOTH = pytest.mark.parametrize("capacity", [FAST, SLOW], ids=["paired", "slow"])


@pytest.fixture
def rng():
    return random.Random(11)


def stream(machine, capacity, gain, length=40, experiments=4000, method=Arstate):
    return simulate(method, machine, capacity, gain, sessions=experiments // length, length=length, seed=11)


def attempt(judge, value, **flags):
    judge.rig.propose(value)
    found = judge.judge(**flags)
    if found.keep and found.reason == "better":
        judge.rig.accept()
    return found


def share_kept(judge, factor, times):
    return sum(attempt(judge, judge.rig.truth["best"] * factor).keep for _ in range(times)) / times


class Additive(Rig):
    """The machine's disturbance is added, so it stays the same at any value."""

    def observe(self, side, seed):
        return self.truth[side] + next(self.factors) - 1


def test_an_exact_metric_keeps_every_gain_and_nothing_else():
    tally = stream(quiet, FAST, 0.001, experiments=1000)
    assert (tally.rate("no-op"), tally.rate("regression"), tally.rate("gain")) == (0, 0, 1)
    assert tally.cost <= 1.3


@pytest.mark.parametrize("length", [5, 100], ids=["early", "late"])
@pytest.mark.parametrize(
    ("machine", "capacity", "gain", "no_ops", "gains", "cost"),
    [
        pytest.param(gaussian(SD), FAST, 2 * SD, 0.02, 0.95, 9, id="paired"),
        pytest.param(spiky(SD, rate=0.05), FAST, 2 * SD, 0.02, 0.85, 9, id="paired-spiky"),
        pytest.param(spiky(SD, rate=0.1), FAST, 2 * SD, 0.02, 0.85, 9, id="paired-very-spiky"),
        pytest.param(drifting(SD), FAST, 2 * SD, 0.02, 0.95, 9, id="paired-drift"),
        pytest.param(gaussian(SD), SLOW, 3 * SD, 0.03, 0.85, 2.2, id="slow"),
        pytest.param(drifting(SD), SLOW, 3 * SD, 0.03, 0.80, 2.2, id="slow-drift"),
    ],
)
def test_noisy_verdicts_meet_their_stated_rates(machine, capacity, gain, no_ops, gains, cost, length):
    tally = stream(machine, capacity, gain, length, experiments=3000)
    assert tally.rate("no-op") <= no_ops
    assert tally.rate("gain") >= gains
    assert tally.cost <= cost


def test_a_fixed_test_at_twice_the_cost_finds_no_more_gains():
    ours = stream(gaussian(SD), FAST, 2 * SD, experiments=2000)
    fixed = partial(FixedTest, pairs=math.ceil(ours.cost), alpha=0.02)
    assert stream(gaussian(SD), FAST, 2 * SD, experiments=2000, method=fixed).rate("gain") <= ours.rate("gain")


@BOTH
@pytest.mark.parametrize("trace", ["proc_20ms", "sqlparse_100ms"])
def test_no_ops_are_rarely_kept_on_recorded_timings(trace, capacity):
    assert stream(recorded(trace), capacity, 0.2, experiments=2000).rate("no-op") <= 0.03


@NOISY
@pytest.mark.parametrize("sd", [0, 0.01])
def test_a_machine_that_keeps_getting_faster_is_no_gain(capacity, allowed, sd, rng):
    judges = (Arstate(Rig(speeding_up(sd)(rng), capacity), rng) for _ in range(20))
    assert sum(share_kept(judge, 1, 30) for judge in judges) / 20 <= allowed
    assert share_kept(Arstate(Rig(speeding_up(sd)(rng), capacity), rng), 0.85, 20) >= 0.85


@NOISY
@pytest.mark.parametrize("best_uses_seed", [True, False])
def test_an_edit_that_only_changes_the_seed_is_no_gain(capacity, allowed, best_uses_seed, rng):
    class Seeded(Rig):
        def observe(self, side, seed):
            luck = math.sin(seed * (1.7 if side == "best" else 2.3))
            return 100 + (3 * luck if best_uses_seed or side == "candidate" else 0)

    judges = (Arstate(Seeded(quiet(rng), capacity), rng) for _ in range(50))
    assert sum(share_kept(judge, 1, 20) for judge in judges) / 50 <= allowed


def test_a_pair_shares_a_fresh_seed_and_either_side_may_go_first(rng):
    calls = []

    class Watched(Rig):
        def observe(self, side, seed):
            calls.append((side, seed))
            return super().observe(side, seed)

    judge = Arstate(Watched(gaussian(SD)(rng), FAST), rng)
    calls.clear()
    share_kept(judge, 0.8, 3)
    assert [seed for _, seed in calls[::2]] == [seed for _, seed in calls[1::2]]
    assert len({seed for _, seed in calls}) == len(calls) / 2
    assert {side for side, _ in calls[::2]} == {"best", "candidate"}


@BOTH
def test_a_lucky_baseline_does_not_block_a_real_gain(capacity, rng):
    def kept():
        judge = Arstate(Rig(chain([0.8], gaussian(0.01)(rng)), capacity), rng)
        return attempt(judge, 90).keep

    assert sum(kept() for _ in range(100)) >= 95


def test_a_stored_best_that_the_machine_can_no_longer_reach_is_measured_again(rng):
    judge = Arstate(Rig(gaussian(0.01)(rng), SLOW), rng)
    judge.rig.factors = (1.2 * factor for factor in gaussian(0.01)(rng))
    share_kept(judge, 1, 12)
    assert attempt(judge, 92).keep


@BOTH
def test_a_cold_first_execution_does_not_pass_for_noise(capacity, rng):
    memory = Arstate(Rig(chain([30], gaussian(0.01)(rng)), capacity), rng).memory
    assert memory["detectable"] < 0.08


@pytest.mark.parametrize(
    ("machine", "capacity", "most"), [(quiet, SLOW, 3), (gaussian(SD), SLOW, 5), (gaussian(SD), FAST, 12)]
)
def test_the_baseline_is_cheap(machine, capacity, most, rng):
    assert Arstate(Rig(machine(rng), capacity), rng).rig.executions <= most


@NOISY
@pytest.mark.parametrize("higher", [True, False])
@pytest.mark.parametrize("start", [0, -0.2, 0.2, -50])
def test_zero_and_negative_metrics_are_judged_like_any_other(capacity, allowed, start, higher, rng):
    kept = {0: 0, 4: 0}
    for _ in range(20):
        judge = Arstate(Additive(gaussian(SD)(rng), capacity, start), rng, higher=higher)
        for sds in [0, 0, 0, 0, 0, 0, 0, 0, 0, 4] * 5:
            kept[sds] += attempt(judge, judge.rig.truth["best"] + (sds if higher else -sds) * SD).keep
    assert kept[4] >= 0.85 * 100
    assert kept[0] <= allowed * 900


def test_change_is_a_difference_at_zero_and_follows_the_metric_below_it(rng):
    judge = Arstate(Rig(quiet(rng), FAST, 0), rng)
    assert judge.memory["detectable"] is None
    assert attempt(judge, 0).reason == "tie"
    assert attempt(judge, -2)[:6] == (True, "better", -2, -2, (-2, -2), False)
    assert attempt(judge, -1)[:6] == (False, "worse", -1, 0.5, (0.5, 0.5), True)


@BOTH
def test_noise_seen_in_a_confirmation_ends_exact_mode_for_good(capacity, rng):
    judge = Arstate(Rig(quiet(rng), capacity), rng)
    judge.rig.factors = chain([0.9], repeat(1.0))
    found = attempt(judge, 100)
    assert not found.keep
    assert found.method == found.if_kept["method"] == found.if_dropped["method"] != "exact"
    assert attempt(judge, 100).method != "exact"


@BOTH
def test_a_constant_gain_is_kept_where_no_noise_shows(capacity, rng):
    judge = Arstate(Rig(quiet(rng), capacity, 0.5), rng, higher=True, noisy=True)
    assert [attempt(judge, value).reason for value in (0.5, 0.4, 0.6)] == ["inconclusive", "worse", "better"]


def test_a_gain_kept_among_many_ties_is_reported_as_a_gain(rng):
    class PassRate(Rig):
        def observe(self, side, seed):
            return 0.5 + 0.1 * (self.truth[side] > 100 and next(self.factors))

    judge = Arstate(PassRate(cycle([1, 0, 1, 0, 0]), FAST), rng, higher=True, noisy=True)
    found = attempt(judge, 101)
    assert found.keep
    assert 0 < found.interval[0] <= found.change


@NOISY
@pytest.mark.parametrize("sd", [0.02, 0.05])
def test_a_coarse_timer_is_judged_rightly(capacity, allowed, sd, rng):
    class Ticks(Rig):
        def observe(self, side, seed):
            return round(super().observe(side, seed), -1)

    judges = [Arstate(Ticks(gaussian(sd)(rng), capacity, 102), rng, noisy=True) for _ in range(40)]
    assert sum(share_kept(judge, 1, 20) for judge in judges) / 40 <= allowed
    assert sum(attempt(judge, 80).keep for judge in judges) >= 0.85 * 40


@NOISY
@pytest.mark.parametrize(("jump", "sd"), [(0.01, 0.01), (1, 0.05), (1, 0.002)], ids=["100x", "grows", "shrinks"])
def test_verdicts_follow_noise_that_changes_in_a_session(capacity, allowed, jump, sd, rng):
    tally = Tally()
    for _ in range(25):
        judge = Arstate(Rig(gaussian(0.01)(rng), capacity), rng)
        play(judge.rig, judge, edits(rng, 0.03), 15, Tally())
        assert jump == 1 or share_kept(judge, jump, 1)
        judge.rig.factors = gaussian(sd)(rng)
        play(judge.rig, judge, edits(rng, 4 * sd), 60, tally)
    assert tally.rate("no-op") <= allowed
    assert tally.rate("gain") >= 0.8


def test_the_method_follows_the_speed_of_the_benchmark(rng):
    judge = Arstate(Rig(gaussian(0.01)(rng), SLOW), rng)
    for capacity, method in [(FAST, "paired"), (8, "slow"), (FAST, "paired")]:
        judge.rig.capacity = capacity
        found = attempt(judge, judge.rig.truth["best"] * 0.8)
        assert (found.keep, found.method, judge.memory["method"]) == (True, method, method)


@pytest.mark.parametrize("first", [quiet, gaussian(SD)])
@BOTH
def test_with_no_time_left_a_verdict_stays_within_the_stated_executions(first, capacity, rng):
    for _ in range(100):
        judge = Arstate(Rig(first(rng), capacity), rng)
        judge.rig.factors, judge.rig.capacity, most = gaussian(SD)(rng), 0, verdict.most_executions(judge.memory)
        attempt(judge, 96)
        assert judge.rig.executions <= most


@pytest.mark.parametrize("machine", [quiet, gaussian(0.01)])
@BOTH
def test_no_worse_keeps_simplifications_and_refuses_a_loss_at_the_margin(machine, capacity, rng):
    def reasons(change):
        for _ in range(200):
            judge = Arstate(Rig(machine(rng), capacity), rng)
            yield attempt(judge, 100 * (1 + change(judge.memory["margin"])), no_worse=True).reason

    assert sum(reason in ("no_worse", "better") for reason in reasons(lambda margin: 0)) >= 0.75 * 200
    assert sum(reason in ("no_worse", "better") for reason in reasons(lambda margin: 1.2 * margin)) <= 0.03 * 200
    assert list(reasons(lambda margin: -0.2)).count("better") >= 0.95 * 200


def test_no_worse_keeps_cannot_add_up_on_an_exact_metric(rng):
    judge = Arstate(Rig(quiet(rng), FAST), rng)
    assert attempt(judge, 100.8, no_worse=True).reason == "no_worse"
    assert attempt(judge, 100.7).reason == "better"
    assert attempt(judge, 101.5, no_worse=True).reason == "worse"


@BOTH
def test_no_worse_keeps_cannot_add_up_on_a_noisy_metric(capacity, rng):
    judge, value = Arstate(Rig(gaussian(0.002)(rng), capacity), rng), 100
    for _ in range(20):
        value += 0.4 * attempt(judge, value + 0.4, no_worse=True).keep
    assert 100 < value <= 101


@pytest.mark.parametrize(
    ("machine", "capacity", "most"), [(quiet, FAST, 1), (gaussian(SD), SLOW, 1), (gaussian(SD), FAST, 7)]
)
def test_a_screen_is_cheap_and_loses_almost_no_gain(machine, capacity, most, rng):
    kept = executions = 0
    for _ in range(200):
        judge = Arstate(Rig(machine(rng), capacity), rng)
        kept += attempt(judge, 100 * (1 - 3 * SD), screen=True).keep
        executions += judge.rig.executions
    assert kept >= 0.97 * 200
    assert executions <= most * 200


@BOTH
@pytest.mark.parametrize("higher", [True, False])
def test_every_interval_agrees_with_its_reason_and_memory_stays_small(capacity, higher, rng):
    judge = Arstate(Rig(spiky(SD)(rng), capacity), rng, higher=higher)
    for factor in islice(cycle([1, 0.94, 1.06, 0.8, 1.25]), 500):
        found = attempt(judge, judge.rig.truth["best"] * factor)
        low, high = sorted(end if higher else -end for end in found.interval)
        assert found.reason == ("better" if low > 0 else "worse" if high < 0 else "inconclusive")
        assert found.interval[0] <= found.change <= found.interval[1]
        assert len(json.dumps(judge.memory, allow_nan=False)) < 200


@BOTH
@pytest.mark.parametrize("machine", [gaussian(SD), spiky(SD), speeding_up(0), recorded("proc_20ms")])
def test_the_final_interval_covers_the_true_gain(machine, capacity):
    assert coverage(machine, capacity, -0.3, repeats=400, seed=11) >= 0.95


def test_the_final_measurement_executes_both_sides_of_an_exact_metric(rng):
    judge = Arstate(Rig(quiet(rng), FAST), rng)
    judge.rig.propose(75)
    found = verdict.confirm(judge.rig, rng, judge.memory, higher=False)
    assert (found.reason, found.interval, set(found.samples)) == ("better", (-0.25, -0.25), {"best", "candidate"})
